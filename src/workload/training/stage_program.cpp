#include "workload/training/stage_program.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "workload/training/pipeline_schedule.hpp"
#include "workload/training/program_builder.hpp"
#include "workload/training/training_communicators.hpp"

namespace fabricast::workload {
namespace {

constexpr Semaphore kWeightsGathered{0};
constexpr Semaphore kGradientsReady{1};
constexpr Semaphore kGradientsReduced{2};
constexpr Semaphore get_receive_semaphore(int port) { return Semaphore(3 + 2 * port); }
constexpr Semaphore get_send_semaphore(int port) { return Semaphore(4 + 2 * port); }

/// Minimum bucket size in parameters per data-parallel replica. As in Megatron-Core, the bucket size grows
/// with the ring size so that each ring step stays large.
constexpr double kBucketParametersPerReplica = 1e6;

/// A part of a chunk's first forward or last backward pass, with its parameter buckets.
struct BucketedPart {
  ModelChunk model_chunk;
  ParameterBuckets buckets;
};

class StageProgramBuilder {
 public:
  StageProgramBuilder(const TrainingSpec& spec, const ParallelismConfig& parallelism, const PassCosts& costs,
                      int stage)
      : spec_(spec),
        parallelism_(parallelism),
        costs_(costs),
        weight_traffic_(spec, parallelism),
        stage_(stage) {
    for (int chunk = 0; chunk < parallelism.get_chunk_count(); ++chunk)
      model_chunks_.push_back(get_model_chunk(spec.model, parallelism, stage, chunk));
  }

  Program build() {
    for (const SchedulePhase& phase : build_pipeline_schedule(parallelism_, stage_)) {
      const RepeatScope phase_scope(compute_stream_, phase.repeat_count);
      for (const ScheduleStep& step : phase.steps) {
        const RepeatScope step_scope(compute_stream_, step.repeat_count);
        append_schedule_step(step);
      }
    }
    append_step_epilogue();

    Program program{std::format("stage {}", stage_), {std::move(compute_stream_)}};
    for (int port = 0; port < training_slot::kPortCount; ++port) add_pipeline_streams(program, port);
    if (parallelism_.has_overlap(Overlap::Dp)) {
      gather_stream_.insert(gather_stream_.end(), reduction_stream_.begin(), reduction_stream_.end());
      gather_stream_.emplace_back(op::Signal{kGradientsReduced});
      program.streams.push_back(std::move(gather_stream_));
    }
    return program;
  }

 private:
  static PassKind get_backward_kind(const PipelinePass& pass) {
    return pass.defers_weight_gradients ? PassKind::InputGradients : PassKind::Backward;
  }

  void append_schedule_step(const ScheduleStep& step) {
    if (parallelism_.has_overlap(Overlap::Ep) && step.forward && step.backward &&
        !step.forward->is_step_boundary && !step.backward->is_step_boundary) {
      append_paired_passes(*step.forward, *step.backward);
    } else {
      if (step.forward) append_forward_pass(*step.forward);
      if (step.backward) append_backward_pass(*step.backward);
    }
    if (step.weight_gradients) append_gradient_pass(*step.weight_gradients, PassKind::WeightGradients);
  }

  void append_paired_passes(const PipelinePass& forward_pass, const PipelinePass& backward_pass) {
    append_receive(forward_pass.chunk_index, false);
    append_receive(backward_pass.chunk_index, true);
    const PairedWork work = costs_.compute_paired_work(model_chunks_[forward_pass.chunk_index],
                                                       model_chunks_[backward_pass.chunk_index],
                                                       get_backward_kind(backward_pass));
    append_compute_work(work.work_before_sends);
    append_send(forward_pass.chunk_index, false);
    append_send(backward_pass.chunk_index, true);
    append_compute_work({work.compute_time_after_sends});
  }

  void append_forward_pass(const PipelinePass& pass) {
    const ModelChunk& model_chunk = model_chunks_[pass.chunk_index];
    append_receive(pass.chunk_index, false);
    if (pass.is_step_boundary && parallelism_.has_overlap(Overlap::Dp) &&
        parallelism_.sharding != Sharding::None) {
      for (const BucketedPart& part : split_into_buckets(model_chunk)) {
        append_weight_collectives(gather_stream_, weight_traffic_.make_gathers(part.buckets));
        gather_stream_.emplace_back(op::Signal{kWeightsGathered});
        compute_stream_.emplace_back(op::Wait{kWeightsGathered});
        append_compute_work(costs_.compute_pass_work(part.model_chunk, PassKind::Forward));
      }
      append_compute_work({compute_overlap_penalty(
          weight_traffic_.make_gathers({costs_.get_shard().count_trainable_parameters(model_chunk)}),
          costs_.get_roofline())});
    } else {
      append_compute_work(costs_.compute_pass_work(model_chunk, PassKind::Forward));
    }
    append_send(pass.chunk_index, false);
  }

  void append_backward_pass(const PipelinePass& pass) {
    append_receive(pass.chunk_index, true);
    append_gradient_pass(pass, get_backward_kind(pass));
    append_send(pass.chunk_index, true);
  }

  void append_gradient_pass(const PipelinePass& pass, PassKind pass_kind) {
    const ModelChunk& model_chunk = model_chunks_[pass.chunk_index];
    if (!pass.is_step_boundary || !parallelism_.has_overlap(Overlap::Dp))
      return append_compute_work(costs_.compute_pass_work(model_chunk, pass_kind));
    append_compute_work({compute_overlap_penalty(
        weight_traffic_.make_reductions({costs_.get_shard().count_trainable_parameters(model_chunk)}),
        costs_.get_roofline())});
    const std::vector<BucketedPart> parts = split_into_buckets(model_chunk);
    for (std::size_t index = parts.size(); index-- > 0;) {
      append_compute_work(costs_.compute_pass_work(parts[index].model_chunk, pass_kind));
      compute_stream_.emplace_back(op::Signal{kGradientsReady});
      reduction_stream_.emplace_back(op::Wait{kGradientsReady});
      append_reductions(reduction_stream_, parts[index].buckets);
    }
  }

  void append_reductions(Stream& stream, const ParameterBuckets& buckets) const {
    append_weight_collectives(stream, weight_traffic_.make_reductions(buckets));
    append_weight_collectives(stream, weight_traffic_.make_inter_group_reductions(buckets));
  }

  void append_step_epilogue() {
    const ModelChunk resident_layers = get_resident_layers(spec_.model, parallelism_, stage_);
    const ParameterBuckets all_buckets{costs_.get_shard().count_trainable_parameters(resident_layers)};
    const bool blocking = !parallelism_.has_overlap(Overlap::Dp);
    if (blocking) {
      append_reductions(compute_stream_, all_buckets);
    } else {
      compute_stream_.emplace_back(op::Wait{kGradientsReduced});
    }
    const auto append_all_reduce = [&](CommunicatorIndex communicator_index, double parameter_count) {
      compute_stream_.emplace_back(
          op::Communicate{communicator_index, Collective::AllReduce,
                          spec_.stack.gradient_element_size * std::max(1.0, parameter_count)});
    };
    if (parallelism_.schedule == PipelineScheduleKind::DualPipe) {
      append_all_reduce(training_slot::kMirror, all_buckets.parameters.get_sharded_count(parallelism_));
    } else if (spec_.model.tied_embeddings && spec_.lora_rank == 0 &&
               resident_layers.has_embedding != resident_layers.has_head) {
      append_all_reduce(training_slot::kEmbedding,
                        costs_.get_shard().vocab_size * costs_.get_shard().hidden_size);
    }
    append_compute_work({costs_.compute_optimizer_time(resident_layers, parallelism_)});
    if (blocking) append_weight_collectives(compute_stream_, weight_traffic_.make_gathers(all_buckets));
  }

  void append_compute_work(const PassWork& work) {
    append_pass_work(compute_stream_, work, spec_.stack.overlap_slowdown);
  }

  int get_port(int chunk, bool is_backward) const {
    return (parallelism_.schedule == PipelineScheduleKind::DualPipe ? 2 * chunk : 0) + (is_backward ? 1 : 0);
  }
  bool needs_receive(int chunk, bool is_backward) const {
    return !(is_backward ? model_chunks_[chunk].has_head : model_chunks_[chunk].has_embedding);
  }
  bool needs_send(int chunk, bool is_backward) const { return needs_receive(chunk, !is_backward); }

  void append_receive(int chunk, bool is_backward) {
    if (!needs_receive(chunk, is_backward)) return;
    compute_stream_.emplace_back(op::Wait{get_receive_semaphore(get_port(chunk, is_backward))});
    append_compute_work(costs_.get_receive_work());
  }

  void append_send(int chunk, bool is_backward) {
    if (!needs_send(chunk, is_backward)) return;
    const int port = get_port(chunk, is_backward);
    if (parallelism_.has_overlap(Overlap::Pp)) {
      compute_stream_.emplace_back(op::Signal{get_send_semaphore(port)});
    } else {
      compute_stream_.emplace_back(op::Send{training_slot::get_send_index(port), costs_.get_boundary_size()});
    }
  }

  void add_pipeline_streams(Program& program, int port) const {
    const bool is_backward = port % 2 == 1;
    const int pass_count = parallelism_.get_micro_batch_count() /
                           (parallelism_.schedule == PipelineScheduleKind::DualPipe ? 2 : 1);
    int receive_count = 0;
    int send_count = 0;
    for (int chunk = 0; chunk < parallelism_.get_chunk_count(); ++chunk) {
      if (get_port(chunk, is_backward) != port) continue;
      receive_count += needs_receive(chunk, is_backward) ? pass_count : 0;
      send_count += needs_send(chunk, is_backward) ? pass_count : 0;
    }
    if (receive_count > 0) {
      program.streams.push_back(
          {op::Repeat{receive_count, 2},
           op::Receive{training_slot::get_receive_index(port), costs_.get_boundary_size()},
           op::Signal{get_receive_semaphore(port)}});
    }
    if (send_count > 0 && parallelism_.has_overlap(Overlap::Pp)) {
      program.streams.push_back({op::Repeat{send_count, 2}, op::Wait{get_send_semaphore(port)},
                                 op::Send{training_slot::get_send_index(port), costs_.get_boundary_size()}});
    }
  }

  /// Returns the parts in forward order. As in Megatron-Core, only the model's first chunk is split into
  /// buckets; any other chunk is one bucket, which the pipeline overlaps. Buckets of equal cost need not be
  /// simulated individually, since only the first and the last can be exposed:
  ///
  ///   gather    [ first ][ all other buckets       ]
  ///   forward            [ all but the last part       ][ last ]
  ///
  /// The backward pass and its reductions run in the reverse order.
  std::vector<BucketedPart> split_into_buckets(const ModelChunk& model_chunk) const {
    const ModelShard& shard = costs_.get_shard();
    if (!model_chunk.has_embedding || model_chunk.layer_count < 2)
      return {{model_chunk, {shard.count_trainable_parameters(model_chunk)}}};
    const ModelChunk last_layer{1, false, false, std::min(1, model_chunk.sparse_layer_count)};
    const ModelChunk earlier_layers{model_chunk.layer_count - 1, false, false,
                                    model_chunk.sparse_layer_count - last_layer.sparse_layer_count};
    const ModelChunk last = model_chunk.has_head ? ModelChunk{0, false, true} : last_layer;

    const double min_bucket_size = std::max<double>(
        spec_.stack.min_parameters_per_bucket,
        kBucketParametersPerReplica * parallelism_.get_replication(WeightKind::Common).group_size);
    // A bucket holds complete matrices, so it exceeds the minimum size by about half of the largest matrix.
    const double bucket_size = min_bucket_size + shard.hidden_size * shard.dense_mlp.projection_width / 2;
    // `first_bucket` merges the embedding's bucket with the first layer's, because no compute separates them.
    const ParameterCount earlier_parameters = shard.count_trainable_parameters(earlier_layers);
    const double first_bucket_fraction = std::min(1.0, bucket_size / earlier_parameters.get_total_count());
    const ParameterCount first_bucket =
        shard.count_trainable_parameters({0, true}) + earlier_parameters * first_bucket_fraction;
    const ParameterCount remaining_parameters =
        earlier_parameters * (1 - first_bucket_fraction) +
        shard.count_trainable_parameters({1, false, model_chunk.has_head, last_layer.sparse_layer_count});
    return {{{model_chunk.layer_count - last.layer_count, true, false,
              model_chunk.sparse_layer_count - last.sparse_layer_count},
             {first_bucket}},
            {last, {remaining_parameters, bucket_size}}};
  }

  const TrainingSpec& spec_;
  const ParallelismConfig& parallelism_;
  const PassCosts& costs_;
  WeightTraffic weight_traffic_;
  int stage_;
  std::vector<ModelChunk> model_chunks_;
  Stream compute_stream_;
  /// The two parts of the data-parallel stream, concatenated in build().
  Stream gather_stream_;
  Stream reduction_stream_;
};

}  // namespace

Program build_stage_program(const TrainingSpec& spec, const ParallelismConfig& parallelism,
                            const PassCosts& costs, int stage) {
  return StageProgramBuilder(spec, parallelism, costs, stage).build();
}

}  // namespace fabricast::workload
