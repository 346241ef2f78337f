#include "workload/training/sharded_program.hpp"

#include <ranges>
#include <utility>

#include "workload/training/program_builder.hpp"

namespace fabricast::workload {
namespace {

constexpr Semaphore kPrefetchSlotFree{0};
constexpr Semaphore kUnitGathered{1};
constexpr Semaphore kUnitComputed{2};
constexpr Semaphore kUnitScattered{3};
constexpr Semaphore kAllScattered{4};
constexpr Semaphore kAllInterGroupReduced{5};

/// `unit_count` identical model chunks, each gathered and scattered as one FSDP unit.
struct ShardedUnit {
  ModelChunk chunk;
  int unit_count = 1;
  WeightCollectives gathers;
  WeightCollectives scatters;
  WeightCollectives inter_group_reductions;
};

class ShardedProgramBuilder {
 public:
  ShardedProgramBuilder(const TrainingSpec& spec, const ParallelismConfig& parallelism,
                        const PassCosts& costs)
      : spec_(spec),
        parallelism_(parallelism),
        costs_(costs),
        has_dp_overlap_(parallelism.has_overlap(Overlap::Dp)) {
    const Model& model = spec.model;
    // A tied embedding table puts the embedding's and the head's parameters in one unit.
    add_unit({0, true}, 1, {0, true, model.tied_embeddings});
    add_unit({1}, model.layers - model.get_sparse_layer_count(), {1});
    add_unit({1, false, false, 1}, model.get_sparse_layer_count(), {1, false, false, 1});
    add_unit({0, false, true}, 1, {0, false, !model.tied_embeddings});
  }

  Program build() {
    const int prefetch_slot_count = has_dp_overlap_ ? spec_.prefetch_layer_count + 1 : 0;
    compute_stream_.insert(compute_stream_.end(), prefetch_slot_count, op::Signal{kPrefetchSlotFree});
    const int micro_batch_count = parallelism_.get_micro_batch_count();
    append_micro_batches(1, true, micro_batch_count == 1);
    if (micro_batch_count > 2) append_micro_batches(micro_batch_count - 2, false, false);
    if (micro_batch_count > 1) append_micro_batches(1, false, true);
    gather_stream_.insert(gather_stream_.end(), prefetch_slot_count, op::Wait{kPrefetchSlotFree});
    if (!inter_group_stream_.empty())
      add_stream_dependency(inter_group_stream_, kAllInterGroupReduced, compute_stream_);
    append_compute_work(
        {costs_.compute_optimizer_time(get_stage_layers(spec_.model, parallelism_, 0), parallelism_)});

    Program program{"all ranks",
                    {std::move(compute_stream_), std::move(gather_stream_), std::move(scatter_stream_),
                     std::move(inter_group_stream_)}};
    std::erase_if(program.streams, [](const Stream& stream) { return stream.empty(); });
    return program;
  }

 private:
  void add_unit(const ModelChunk& chunk, int count, const ModelChunk& parameter_chunk) {
    if (count == 0) return;
    const WeightTraffic traffic(spec_, parallelism_);
    const ParameterCount trainable = costs_.get_shard().count_trainable_parameters(parameter_chunk);
    const ParameterCount gathered =
        parallelism_.has_sharded_weights() ? costs_.get_shard().count_parameters(parameter_chunk) : trainable;
    units_.push_back(
        {chunk, count,
         traffic.make_gathers({gathered}, chunk.layer_count > 0 ? traffic.get_gathered_bytes_per_weight()
                                                                : kHalfPrecisionBytes),
         traffic.make_reductions({trainable}), traffic.make_inter_group_reductions({trainable})});
  }

  /// Repeats the operations that `body` appends to any stream `repeat_count` times.
  template <class Body>
  void append_repeated_operations(int repeat_count, Body body) {
    const std::array<RepeatScope, 4> scopes{{{compute_stream_, repeat_count},
                                             {gather_stream_, repeat_count},
                                             {scatter_stream_, repeat_count},
                                             {inter_group_stream_, repeat_count}}};
    body();
  }

  void append_micro_batches(int repeat_count, bool is_first, bool is_last) {
    append_repeated_operations(repeat_count, [&] {
      for (const ShardedUnit& unit : units_)
        append_repeated_operations(unit.unit_count, [&] {
          append_pass(unit, PassKind::Forward, is_first || parallelism_.has_sharded_weights());
        });
      for (const ShardedUnit& unit : std::views::reverse(units_)) {
        append_repeated_operations(unit.unit_count, [&] {
          append_pass(unit, PassKind::Backward,
                      parallelism_.has_sharded_weights() && unit.chunk.layer_count > 0);
          append_dependent_collectives(compute_stream_, kUnitComputed, scatter_stream_, unit.scatters);
          if (is_last)
            append_dependent_collectives(unit.scatters.empty() ? compute_stream_ : scatter_stream_,
                                         kUnitScattered, inter_group_stream_, unit.inter_group_reductions);
        });
      }
      if (has_dp_overlap_) add_stream_dependency(scatter_stream_, kAllScattered, compute_stream_);
    });
  }

  void append_pass(const ShardedUnit& unit, PassKind pass_kind, bool needs_gather) {
    const bool is_prefetched = needs_gather && has_dp_overlap_ && !unit.gathers.empty();
    if (is_prefetched) {
      gather_stream_.emplace_back(op::Wait{kPrefetchSlotFree});
      append_weight_collectives(gather_stream_, unit.gathers);
      add_stream_dependency(gather_stream_, kUnitGathered, compute_stream_);
      append_compute_work({compute_overlap_penalty(unit.gathers, costs_.get_roofline())});
    } else if (needs_gather) {
      append_weight_collectives(compute_stream_, unit.gathers);
    }
    append_compute_work(costs_.compute_pass_work(unit.chunk, pass_kind));
    if (is_prefetched) compute_stream_.emplace_back(op::Signal{kPrefetchSlotFree});
  }

  /// Appends `calls` to `consumer`, to run after the operations already in `producer`. Without dp overlap,
  /// appends them to the compute stream.
  void append_dependent_collectives(Stream& producer, Semaphore semaphore, Stream& consumer,
                                    const WeightCollectives& calls) {
    if (calls.empty() || !has_dp_overlap_) return append_weight_collectives(compute_stream_, calls);
    add_stream_dependency(producer, semaphore, consumer);
    append_weight_collectives(consumer, calls);
    append_compute_work({compute_overlap_penalty(calls, costs_.get_roofline())});
  }

  static void add_stream_dependency(Stream& from, Semaphore semaphore, Stream& to) {
    from.emplace_back(op::Signal{semaphore});
    to.emplace_back(op::Wait{semaphore});
  }

  void append_compute_work(const PassWork& work) {
    append_pass_work(compute_stream_, work, spec_.stack.overlap_slowdown);
  }

  const TrainingSpec& spec_;
  const ParallelismConfig& parallelism_;
  const PassCosts& costs_;
  bool has_dp_overlap_;
  std::vector<ShardedUnit> units_;
  Stream compute_stream_;
  Stream gather_stream_;
  Stream scatter_stream_;
  Stream inter_group_stream_;
};

}  // namespace

Program build_sharded_program(const TrainingSpec& spec, const ParallelismConfig& parallelism,
                              const PassCosts& costs) {
  return ShardedProgramBuilder(spec, parallelism, costs).build();
}

}  // namespace fabricast::workload
