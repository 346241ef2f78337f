// The collectives that synchronise a stage's data-parallel replicas (Rajbhandari et al., "ZeRO",
// arXiv:1910.02054).
#pragma once

#include <limits>
#include <vector>

#include "workload/job/program.hpp"
#include "workload/training/model_shard.hpp"
#include "workload/training/roofline.hpp"

namespace fabricast::workload {

struct WeightCollective {
  op::Communicate operation;
  /// Size and rank stride of the collective's communicator.
  int member_count = 1;
  int rank_stride = 1;
};
using WeightCollectives = std::vector<WeightCollective>;

/// Parameters that are gathered or reduced back to back.
struct ParameterBuckets {
  ParameterCount parameters;
  /// Approximate number of parameters per bucket.
  double bucket_size = std::numeric_limits<double>::infinity();
};

/// Builds the data-parallel collectives of a stage. Each make_ function returns up to two: one for the common
/// weights and one for the experts.
class WeightTraffic {
 public:
  WeightTraffic(const TrainingSpec& spec, const ParallelismConfig& parallelism)
      : spec_(spec), parallelism_(parallelism) {}

  /// Returns the all-gathers of sharded weights, or of weights that other replicas have updated.
  WeightCollectives make_gathers(const ParameterBuckets& buckets,
                                 double element_bytes = kHalfPrecisionBytes) const;
  /// Returns the gradient reductions within a shard group.
  WeightCollectives make_reductions(const ParameterBuckets& buckets) const;
  /// Returns the all-reduces of the resulting gradient shards between shard groups.
  WeightCollectives make_inter_group_reductions(const ParameterBuckets& buckets) const;
  /// Returns the bytes per layer weight in a pass's all-gather: 1 for sharded weights with FP8 transfers,
  /// otherwise kHalfPrecisionBytes.
  double get_gathered_bytes_per_weight() const;

 private:
  void add_collective(WeightCollectives& calls, WeightCollective call, double parameter_count,
                      double element_bytes, double bucket_size) const;

  const TrainingSpec& spec_;
  const ParallelismConfig& parallelism_;
};

/// Returns the compute time lost to the memory traffic of the concurrent `calls`.
Seconds compute_overlap_penalty(const WeightCollectives& calls, const Roofline& roofline);

}  // namespace fabricast::workload
