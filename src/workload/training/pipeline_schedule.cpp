#include "workload/training/pipeline_schedule.hpp"

#include <algorithm>
#include <array>

#include "workload/training/dual_pipe.hpp"

namespace fabricast::workload {
namespace {

/// The order of the passes of one direction, identical on every stage: by group, then by chunk. The first
/// groups may hold one more micro-batch than the others.
class PassOrder {
 public:
  explicit PassOrder(const ParallelismConfig& parallelism)
      : chunk_count_(parallelism.vpp), pass_count_(chunk_count_ * parallelism.get_micro_batch_count()) {
    const int micro_batch_count = parallelism.get_micro_batch_count();
    const int group_count =
        parallelism.vpp == 1 ? micro_batch_count : std::max(1, micro_batch_count / parallelism.pp);
    small_group_size_ = micro_batch_count / group_count;
    large_group_pass_count_ = (micro_batch_count % group_count) * (small_group_size_ + 1) * chunk_count_;
  }

  std::int64_t get_pass_count() const { return pass_count_; }
  std::int64_t get_group_size(std::int64_t index) const {
    return small_group_size_ + (index < large_group_pass_count_ ? 1 : 0);
  }
  std::int64_t get_period(std::int64_t index) const { return get_group_size(index) * chunk_count_; }
  /// Returns the indices between which the order is periodic.
  std::array<std::int64_t, 5> get_breakpoints() const {
    return {0, get_period(0), large_group_pass_count_, pass_count_ - get_period(pass_count_), pass_count_};
  }

  std::optional<PipelinePass> find_forward_pass(std::int64_t index) const {
    if (index >= pass_count_) return std::nullopt;
    return PipelinePass{get_traversed_chunk_count(index),
                        index < get_period(0) && index % get_group_size(0) == 0};
  }

  std::optional<PipelinePass> find_backward_pass(std::int64_t index) const {
    if (index < 0 || index >= pass_count_) return std::nullopt;
    const std::int64_t remaining_count = pass_count_ - 1 - index;
    return PipelinePass{
        static_cast<int>(chunk_count_) - 1 - get_traversed_chunk_count(index),
        remaining_count < get_period(pass_count_) && remaining_count % small_group_size_ == 0};
  }

 private:
  /// Returns how many chunks of this stage the micro-batch of pass `index` has already traversed.
  int get_traversed_chunk_count(std::int64_t index) const {
    const std::int64_t offset = index < large_group_pass_count_ ? index : index - large_group_pass_count_;
    return static_cast<int>(offset / get_group_size(index) % chunk_count_);
  }

  std::int64_t chunk_count_;
  std::int64_t pass_count_;
  std::int64_t small_group_size_;
  std::int64_t large_group_pass_count_;
};

/// Returns the number of forward passes that `stage` runs before it starts to alternate forward and backward
/// passes.
std::int64_t count_warm_up_passes(const ParallelismConfig& parallelism, const PassOrder& order, int stage) {
  const std::int64_t later_stage_count = parallelism.pp - 1 - stage;
  // With ep overlap, `paired` adds warm-up passes. Paired passes start together, so a gradient takes a full
  // schedule step per stage and cannot belong to the micro-batch of the concurrent forward pass.
  const int paired = parallelism.has_overlap(Overlap::Ep) ? 1 : 0;
  if (parallelism.vpp == 1)
    return std::min(order.get_pass_count(), later_stage_count + paired * (later_stage_count + 1));
  if (parallelism.get_micro_batch_count() < parallelism.pp) return order.get_pass_count();
  return std::min(order.get_pass_count(),
                  2 * later_stage_count + (parallelism.vpp - 1) * order.get_group_size(0) + paired);
}

int get_weight_gradient_delay(const ParallelismConfig& parallelism, int stage) {
  return parallelism.schedule == PipelineScheduleKind::ZeroBubble ? stage : 0;
}

/// Returns schedule steps [`begin`, `end`). Step t runs forward pass t, backward pass t - `lag`, and the
/// weight gradients of backward pass t - `lag` - `delay`.
std::vector<ScheduleStep> build_schedule_steps(const PassOrder& order, std::int64_t lag, int delay,
                                               std::int64_t begin, std::int64_t end) {
  std::vector<ScheduleStep> steps;
  for (std::int64_t index = begin; index < end; ++index) {
    ScheduleStep step{order.find_forward_pass(index), order.find_backward_pass(index - lag)};
    if (delay > 0) step.weight_gradients = order.find_backward_pass(index - lag - delay);
    if (delay > 0 && step.backward)
      step.backward = {.chunk_index = step.backward->chunk_index, .defers_weight_gradients = true};
    if (!steps.empty() && steps.back().forward == step.forward && steps.back().backward == step.backward &&
        steps.back().weight_gradients == step.weight_gradients) {
      ++steps.back().repeat_count;
    } else {
      steps.push_back(step);
    }
  }
  return steps;
}

}  // namespace

std::vector<SchedulePhase> build_pipeline_schedule(const ParallelismConfig& parallelism, int stage) {
  if (parallelism.schedule == PipelineScheduleKind::DualPipe)
    return build_dual_pipe_schedule(parallelism, stage);
  const PassOrder order(parallelism);
  const std::int64_t lag = count_warm_up_passes(parallelism, order, stage);
  const int delay = get_weight_gradient_delay(parallelism, stage);
  std::vector<std::int64_t> breakpoints;
  for (const std::int64_t index : order.get_breakpoints())
    breakpoints.insert(breakpoints.end(), {index, index + lag, index + lag + delay});
  std::ranges::sort(breakpoints);

  std::vector<SchedulePhase> phases;
  for (std::size_t next = 1; next < breakpoints.size(); ++next) {
    std::int64_t begin = breakpoints[next - 1];
    const std::int64_t end = breakpoints[next];
    const std::int64_t period = order.get_period(begin);
    const std::int64_t repeat_count = (end - begin) / period;
    if (repeat_count > 1 && period == order.get_period(begin - lag) &&
        period == order.get_period(begin - lag - delay)) {
      phases.push_back(
          {build_schedule_steps(order, lag, delay, begin, begin + period), static_cast<int>(repeat_count)});
      begin += repeat_count * period;
    }
    if (begin < end) phases.push_back({build_schedule_steps(order, lag, delay, begin, end)});
  }
  return phases;
}

std::int64_t count_passes_in_flight(const ParallelismConfig& parallelism, int stage) {
  if (parallelism.schedule == PipelineScheduleKind::DualPipe) return parallelism.pp + 1;
  const PassOrder order(parallelism);
  return std::min(order.get_pass_count(), count_warm_up_passes(parallelism, order, stage) +
                                              get_weight_gradient_delay(parallelism, stage) + 1);
}

}  // namespace fabricast::workload
