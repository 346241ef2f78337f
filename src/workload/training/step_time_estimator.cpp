#include "workload/training/step_time_estimator.hpp"

#include <algorithm>

#include "workload/training/analytic_comm_model.hpp"
#include "workload/training/pipeline_schedule.hpp"

namespace fabricast::workload {

StepTimeEstimator::StepTimeEstimator(const TrainingSpec& spec, const Cluster& cluster,
                                     const ParallelismConfig& parallelism)
    : spec_(spec),
      cluster_(cluster),
      costs_(spec, cluster.gpu, parallelism),
      dense_layer_times_(estimate_component_times({1}, parallelism)),
      sparse_layer_times_(estimate_component_times({1, false, false, 1}, parallelism)),
      embedding_times_(estimate_component_times({0, true, false}, parallelism)),
      head_times_(estimate_component_times({0, false, true}, parallelism)) {}

Seconds StepTimeEstimator::estimate_group_collective_time(Collective kind, double bytes, int member_count,
                                                          int stride) const {
  return estimate_collective_time(cluster_.server, kind, bytes, member_count, stride);
}

Seconds StepTimeEstimator::estimate_expert_exchange_time(double bytes,
                                                         const ParallelismConfig& parallelism) const {
  const double max_expert_load = costs_.get_shard().expert_row_count /
                                 (parallelism.get_routed_token_count() * spec_.model.top_k * parallelism.etp);
  return estimate_token_exchange_time(cluster_.server, parallelism.routing, bytes * max_expert_load,
                                      parallelism.ep, parallelism.etp);
}

Seconds StepTimeEstimator::estimate_weight_collective_time(const WeightCollectives& calls) const {
  Seconds sum;
  for (const auto& [operation, member_count, rank_stride] : calls)
    sum += estimate_group_collective_time(operation.collective, operation.size.to_double(), member_count,
                                          rank_stride) *
           operation.repeat_count;
  return sum;
}

Seconds StepTimeEstimator::compute_overlapped_time(Seconds compute, Seconds transfer) const {
  return std::max(transfer, compute + std::min(compute, transfer) * spec_.stack.overlap_slowdown);
}

StepTimeEstimator::PassTimes StepTimeEstimator::estimate_component_times(
    const ModelChunk& model_chunk, const ParallelismConfig& parallelism) const {
  Seconds token_exchange_time;
  const auto estimate_pass_time = [&](PassKind pass_kind) {
    const PassWork work = costs_.compute_pass_work(model_chunk, pass_kind);
    Seconds sum = work.compute_time;
    for (const LayerCollective& layer_collective : work.collectives) {
      const bool is_tp = layer_collective.dimension == LayerCollective::Dimension::Tp;
      const bool is_ep = layer_collective.dimension == LayerCollective::Dimension::Ep;
      const Seconds call_time =
          is_ep ? estimate_expert_exchange_time(layer_collective.size.to_double(), parallelism)
                : estimate_group_collective_time(
                      layer_collective.collective, layer_collective.size.to_double(),
                      is_tp ? parallelism.tp : parallelism.cp, is_tp ? 1 : parallelism.tp);
      if (is_ep) token_exchange_time += call_time * layer_collective.repeat_count;
      sum += compute_overlapped_time(layer_collective.overlapped_compute,
                                     call_time * layer_collective.repeat_count);
    }
    return sum;
  };
  return {estimate_pass_time(PassKind::Forward), estimate_pass_time(PassKind::Backward),
          estimate_pass_time(PassKind::WeightGradients), token_exchange_time};
}

StepTimeEstimator::PassTimes StepTimeEstimator::sum_pass_times(const ModelChunk& model_chunk) const {
  const auto sum_components = [&](Seconds PassTimes::* time_member) {
    return dense_layer_times_.*time_member * model_chunk.get_dense_layer_count() +
           sparse_layer_times_.*time_member * model_chunk.sparse_layer_count +
           (model_chunk.has_embedding ? embedding_times_.*time_member : Seconds()) +
           (model_chunk.has_head ? head_times_.*time_member : Seconds());
  };
  return {sum_components(&PassTimes::forward), sum_components(&PassTimes::backward),
          sum_components(&PassTimes::weight_gradients), sum_components(&PassTimes::token_exchange_time)};
}

/// Returns the non-overlapped data-parallel communication time of stage 0, which starts first and ends last.
Seconds StepTimeEstimator::estimate_exposed_dp_time(const ParallelismConfig& parallelism) const {
  const ModelChunk stage = get_resident_layers(spec_.model, parallelism, 0);
  const ParameterBuckets all_buckets{costs_.get_shard().count_trainable_parameters(stage)};
  const WeightTraffic traffic(spec_, parallelism);
  const Seconds gather_time = estimate_weight_collective_time(traffic.make_gathers(all_buckets));
  const Seconds reduce_time =
      estimate_weight_collective_time(traffic.make_reductions(all_buckets)) +
      estimate_weight_collective_time(traffic.make_inter_group_reductions(all_buckets));
  if (!parallelism.has_overlap(Overlap::Dp)) return gather_time + reduce_time;

  // With interleaving, `group_size` micro-batches pass through a chunk before the next chunk is needed, which
  // raises `overlap_factor`, the compute available to overlap transfers.
  const double group_size = std::min(parallelism.pp, parallelism.get_micro_batch_count());
  const double overlap_factor = (1 + group_size * (parallelism.vpp - 1)) / parallelism.vpp;
  const double first_bucket_fraction =
      costs_.get_shard().count_trainable_parameters({1, true}).get_total_count() /
      all_buckets.parameters.get_total_count();
  const PassTimes times = sum_pass_times(stage);
  const auto compute_exposed_time = [&](Seconds transfer, Seconds compute) {
    return std::max(transfer * first_bucket_fraction,
                    compute_overlapped_time(compute * overlap_factor, transfer) - compute * overlap_factor);
  };
  return compute_exposed_time(gather_time, times.forward) + compute_exposed_time(reduce_time, times.backward);
}

Seconds StepTimeEstimator::estimate_pipeline_time(const ParallelismConfig& parallelism) const {
  const bool is_dual_pipe = parallelism.schedule == PipelineScheduleKind::DualPipe;
  PassTimes slowest;
  for (const int stage : get_bottleneck_stages(parallelism)) {
    const PassTimes times = sum_pass_times(get_resident_layers(spec_.model, parallelism, stage));
    if (times.forward + times.backward > slowest.forward + slowest.backward) slowest = times;
  }
  const int chunk_count = parallelism.get_chunk_count();
  const Seconds chunk_time = (slowest.forward + slowest.backward) / chunk_count;
  const Seconds token_exchange_time = slowest.token_exchange_time / chunk_count;
  const Seconds paired_time =
      parallelism.has_overlap(Overlap::Ep)
          ? compute_overlapped_time(chunk_time - token_exchange_time, token_exchange_time)
          : chunk_time;
  Seconds hop_time;
  if (parallelism.pp > 1) {
    const int stride =
        parallelism.get_gpu_count() <= cluster_.server.scaleup_domain ? 1 : cluster_.server.scaleup_domain;
    hop_time = estimate_group_collective_time(Collective::SendRecv, costs_.get_boundary_size().to_double(), 2,
                                              stride) *
               2;
  }
  // A pipeline transfer is overlapped only with interleaving, DualPipe or ep overlap; non-interleaved 1F1B
  // has no independent compute to run during it.
  const bool is_hop_overlapped =
      parallelism.has_overlap(Overlap::Pp) && (chunk_count > 1 || parallelism.has_overlap(Overlap::Ep));
  const Seconds schedule_step_time =
      is_hop_overlapped ? std::max(paired_time, hop_time) : paired_time + hop_time;

  const int micro_batch_count = parallelism.get_micro_batch_count();
  const double schedule_step_count = static_cast<double>(micro_batch_count) * parallelism.vpp;
  // Warm-up and cool-down passes are unpaired, so each takes `chunk_time` instead of `paired_time`.
  const Seconds unpaired_time =
      (chunk_time - paired_time) *
      std::min(schedule_step_count, static_cast<double>(count_passes_in_flight(parallelism, 0)));
  const Seconds weight_gradient_time = slowest.weight_gradients / chunk_count;
  const Seconds deferred_time =
      parallelism.schedule == PipelineScheduleKind::ZeroBubble ? weight_gradient_time * 2 : Seconds();
  const Seconds bubble_time =
      is_dual_pipe ? (paired_time + hop_time + slowest.backward / chunk_count - weight_gradient_time * 3) *
                         (parallelism.pp / 2 - 1)
                   : (chunk_time + hop_time - deferred_time) * (parallelism.pp - 1);
  const Seconds traversal_time =
      (chunk_time + hop_time - deferred_time / 2) * (parallelism.pp * parallelism.vpp) +
      schedule_step_time * (micro_batch_count - 1);
  return std::max(schedule_step_time * schedule_step_count + unpaired_time + bubble_time,
                  is_dual_pipe ? Seconds() : traversal_time) +
         estimate_exposed_dp_time(parallelism);
}

Seconds StepTimeEstimator::estimate_sharded_time(const ParallelismConfig& parallelism) const {
  const WeightTraffic traffic(spec_, parallelism);
  const ModelChunk model = get_stage_layers(spec_.model, parallelism, 0);
  const ParameterCount trainable = costs_.get_shard().count_trainable_parameters(model);
  const ParameterCount gathered =
      parallelism.has_sharded_weights() ? costs_.get_shard().count_parameters(model) : trainable;
  // Approximates the model as layers of equal size.
  const double layer_fraction = 1.0 / model.layer_count;
  const Seconds gather_time = estimate_weight_collective_time(traffic.make_gathers(
                                  {gathered * layer_fraction}, traffic.get_gathered_bytes_per_weight())) *
                              model.layer_count;
  const Seconds scatter_time =
      estimate_weight_collective_time(traffic.make_reductions({trainable * layer_fraction})) *
      model.layer_count;
  const Seconds inter_group_time =
      estimate_weight_collective_time(traffic.make_inter_group_reductions({trainable * layer_fraction})) *
      model.layer_count;

  const PassTimes times = sum_pass_times(model);
  const auto compute_pass_time = [&](Seconds compute, Seconds transfer) {
    return parallelism.has_overlap(Overlap::Dp)
               ? compute_overlapped_time(compute, transfer) + transfer * layer_fraction
               : compute + transfer;
  };
  const Seconds regather_time = parallelism.has_sharded_weights() ? gather_time : Seconds();
  return compute_pass_time(times.forward, gather_time) +
         compute_pass_time(times.backward, regather_time + scatter_time + inter_group_time) +
         (compute_pass_time(times.forward, regather_time) +
          compute_pass_time(times.backward, regather_time + scatter_time)) *
             (parallelism.get_micro_batch_count() - 1);
}

Seconds StepTimeEstimator::estimate_step_time(const ParallelismConfig& parallelism) const {
  return (parallelism.has_sharded_gradients() ? estimate_sharded_time(parallelism)
                                              : estimate_pipeline_time(parallelism)) +
         costs_.compute_optimizer_time(get_resident_layers(spec_.model, parallelism, 0), parallelism);
}

}  // namespace fabricast::workload
