// Analytic step time for ranking parallelism configurations. It models the servers' links but not the fabric,
// and only builds the shortlist that is then simulated on each fabric.
#pragma once

#include "scenario/cluster.hpp"
#include "workload/training/parallelism_config.hpp"
#include "workload/training/pass_costs.hpp"
#include "workload/training/weight_traffic.hpp"

namespace fabricast::workload {

class StepTimeEstimator {
 public:
  /// The estimator is valid for every configuration that differs from `parallelism` only in pp, vpp, dp,
  /// global_batch and sharding.
  StepTimeEstimator(const TrainingSpec& spec, const Cluster& cluster, const ParallelismConfig& parallelism);

  Seconds estimate_step_time(const ParallelismConfig& parallelism) const;

 private:
  struct PassTimes {
    Seconds forward;
    Seconds backward;
    /// The part of `backward` that the schedule can defer.
    Seconds weight_gradients;
    /// Dispatch and combine time of both passes.
    Seconds token_exchange_time;
  };

  /// Estimates a collective among `member_count` ranks spaced `stride` apart.
  Seconds estimate_group_collective_time(Collective kind, double bytes, int member_count, int stride) const;
  Seconds estimate_expert_exchange_time(double bytes, const ParallelismConfig& parallelism) const;
  Seconds estimate_weight_collective_time(const WeightCollectives& calls) const;
  /// Returns the combined time of `compute` and `transfer` when they start together.
  Seconds compute_overlapped_time(Seconds compute, Seconds transfer) const;
  PassTimes estimate_component_times(const ModelChunk& model_chunk,
                                     const ParallelismConfig& parallelism) const;
  PassTimes sum_pass_times(const ModelChunk& model_chunk) const;
  Seconds estimate_exposed_dp_time(const ParallelismConfig& parallelism) const;
  Seconds estimate_pipeline_time(const ParallelismConfig& parallelism) const;
  Seconds estimate_sharded_time(const ParallelismConfig& parallelism) const;

  const TrainingSpec& spec_;
  const Cluster& cluster_;
  PassCosts costs_;
  PassTimes dense_layer_times_;
  PassTimes sparse_layer_times_;
  PassTimes embedding_times_;
  PassTimes head_times_;
};

}  // namespace fabricast::workload
