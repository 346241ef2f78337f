#include "workload/training/dual_pipe.hpp"

#include <algorithm>
#include <array>
#include <deque>

namespace fabricast::workload {
namespace {

class DualPipeScheduleBuilder {
 public:
  DualPipeScheduleBuilder(const ParallelismConfig& parallelism, int stage)
      : near_chunk_(stage < parallelism.pp / 2 ? 0 : 1),
        far_chunk_(1 - near_chunk_),
        outer_stage_count_(std::min(stage, parallelism.pp - 1 - stage) + 1),
        inner_stage_count_(parallelism.pp / 2 - outer_stage_count_),
        steady_step_count_(parallelism.get_micro_batch_count() / 2 - parallelism.pp + outer_stage_count_) {}

  std::vector<SchedulePhase> build() {
    phases_.emplace_back();
    add_warm_up_steps();
    phases_.push_back({{}, steady_step_count_ - 1});
    add_paired_step(near_chunk_, far_chunk_);
    add_paired_step(far_chunk_, near_chunk_);
    phases_.emplace_back();
    add_cool_down_steps();
    mark_boundary_passes();
    return std::move(phases_);
  }

 private:
  void add_warm_up_steps() {
    for (int i = 0; i < 2 * inner_stage_count_; ++i) add_forward_pass(near_chunk_);
    for (int i = 0; i < outer_stage_count_; ++i) {
      add_forward_pass(near_chunk_);
      add_forward_pass(far_chunk_);
    }
    for (int i = 0; i < inner_stage_count_; ++i) {
      add_backward_pass(far_chunk_, true);
      add_weight_gradients();
      add_forward_pass(far_chunk_);
    }
    // The middle stages (`inner_stage_count_` == 0) run the first forward and backward passes unpaired,
    // because the wait for both inputs would exceed the time saved by overlap.
    if (inner_stage_count_ == 0) {
      add_forward_pass(near_chunk_);
      add_backward_pass(far_chunk_, false);
    } else {
      add_paired_step(near_chunk_, far_chunk_);
    }
    add_paired_step(far_chunk_, near_chunk_);
  }

  void add_cool_down_steps() {
    for (int i = 0; i < inner_stage_count_; ++i) {
      add_backward_pass(far_chunk_, false);
      add_paired_step(far_chunk_, near_chunk_);
    }
    for (int i = 0; i < 2 * outer_stage_count_; ++i)
      add_backward_pass(i % 2 == 0 ? far_chunk_ : near_chunk_, i >= outer_stage_count_);
    for (int i = 0; i < inner_stage_count_; ++i) {
      add_weight_gradients();
      add_backward_pass(near_chunk_, true);
    }
    while (!deferred_chunks_.empty()) add_weight_gradients();
  }

  void mark_boundary_passes() {
    for (const int chunk : {0, 1}) {
      PipelinePass* first = nullptr;
      PipelinePass* last = nullptr;
      for (ScheduleStep& step : phases_.front().steps) {
        if (first == nullptr && step.forward && step.forward->chunk_index == chunk) first = &*step.forward;
      }
      for (ScheduleStep& step : phases_.back().steps) {
        std::optional<PipelinePass>& pass = step.weight_gradients ? step.weight_gradients : step.backward;
        if (pass && pass->chunk_index == chunk && !pass->defers_weight_gradients) last = &*pass;
      }
      ensure(first != nullptr && last != nullptr,
             "each chunk starts in the filling and ends in the draining");
      first->is_step_boundary = last->is_step_boundary = true;
    }
  }

  void add_forward_pass(int chunk) { phases_.back().steps.push_back({.forward = PipelinePass{chunk}}); }
  void add_paired_step(int forward_chunk, int backward_chunk) {
    phases_.back().steps.push_back({PipelinePass{forward_chunk}, PipelinePass{backward_chunk}});
  }

  void add_backward_pass(int chunk, bool defers_weights) {
    phases_.back().steps.push_back(
        {.backward = PipelinePass{.chunk_index = chunk, .defers_weight_gradients = defers_weights}});
    if (defers_weights) deferred_chunks_.push_back(chunk);
  }

  void add_weight_gradients() {
    phases_.back().steps.push_back({.weight_gradients = PipelinePass{deferred_chunks_.front()}});
    deferred_chunks_.pop_front();
  }

  /// `near_chunk_` is the chunk whose pipeline starts at the end nearer to this stage; `far_chunk_` is the
  /// chunk of the opposite direction.
  int near_chunk_;
  int far_chunk_;
  /// `outer_stage_count_` counts the stages from the nearer pipeline end through this stage;
  /// `inner_stage_count_` counts those between this stage and the middle.
  int outer_stage_count_;
  int inner_stage_count_;
  int steady_step_count_;
  std::vector<SchedulePhase> phases_;
  std::deque<int> deferred_chunks_;
};

}  // namespace

std::vector<SchedulePhase> build_dual_pipe_schedule(const ParallelismConfig& parallelism, int stage) {
  return DualPipeScheduleBuilder(parallelism, stage).build();
}

}  // namespace fabricast::workload
