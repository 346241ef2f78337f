// A serving job's pools, and the search for the highest rate at which they meet the latency target.
#pragma once

#include <span>
#include <vector>

#include "workload/serving/batching.hpp"

namespace fabricast::workload {

struct ServingPool {
  explicit ServingPool(const Replica& pool_replica)
      : replica(pool_replica), requests(generate_replica_requests(pool_replica)) {}

  Replica replica;
  std::vector<ServingRequest> requests;
};

/// One combined pool, or a prefill pool followed by a decode pool. Pools occupy the job's ranks in that
/// order.
using Deployment = std::vector<ServingPool>;
int count_deployment_gpus(const Deployment& pools);

/// The result of simulating a deployment at one request rate.
struct LoadResult {
  double request_rate = 0;
  std::vector<BatchingResult> pool_results;
  /// TTFT and TPOT at the target percentile, each divided by its target.
  double ttft_ratio = 0;
  double tpot_ratio = 0;

  double get_latency_ratio() const { return std::max(ttft_ratio, tpot_ratio); }
};

/// All rates are in requests per second.
struct ServingCapacity {
  /// Saturation throughput of each pool and of the deployment.
  std::vector<double> pool_peak_rates;
  double peak_rate = 0;
  /// Maximum rate that meets the latency target; zero if no rate does.
  double max_rate_within_target = 0;
  ServingLimit limit = ServingLimit::Throughput;
  /// The result at about `max_rate_within_target`, or at near-zero load if no rate meets the target.
  LoadResult load_result;
};

/// Simulates `pools` at `rate` requests per second. `times` has one entry per pool.
LoadResult simulate_load(const Deployment& pools, std::span<const TransferTimes> times, double rate);
/// Searches for the maximum request rate within the latency target, to the relative `tolerance`, then runs
/// `refinement_count` additional simulations to reduce the sampling noise of that rate.
ServingCapacity find_serving_capacity(const Deployment& pools, std::span<const TransferTimes> times,
                                      double tolerance, int refinement_count = 0);
ServingResult compute_serving_result(const Deployment& pools, std::span<const TransferTimes> times);

}  // namespace fabricast::workload
