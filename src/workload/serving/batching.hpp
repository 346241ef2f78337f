// Simulates continuous batching on one replica, iteration by iteration (Yu et al., "Orca", OSDI 2022), with
// chunked prefill (Agrawal et al., "Sarathi-Serve", arXiv:2403.02310).
//
// Requests wait in one queue and are assigned round-robin to groups with free capacity. A request is admitted
// only if its mean KV cache footprint fits, so none is evicted. Each batch of a pipeline has a separate
// queue.
#pragma once

#include <span>
#include <vector>

#include "workload/serving/iteration.hpp"
#include "workload/serving/requests.hpp"

namespace fabricast::workload {

struct BatchingResult {
  /// Latencies of each measured request, in seconds. The first-token time of a decode pool is only the
  /// admission delay; that of a prefill pool includes the KV cache transfer.
  std::vector<double> first_token_times;
  std::vector<double> per_token_times;

  // The following fields are measured over the interval in which the measured requests were admitted.
  /// Throughput of the entire pool, derived from the processed token count.
  double requests_per_second = 0;
  Seconds iteration_time;
  /// Iteration time including idle time between iterations.
  Seconds iteration_period;
  /// Mean request count and token count per iteration of one group.
  double mean_batch_size = 0;
  double mean_token_count = 0;
};

/// Generates kBatchTurnoverCount times the maximum decode batch size of the simulated groups, clamped to
/// [kMinRequestCount, kMaxRequestCount] requests.
std::vector<ServingRequest> generate_replica_requests(const Replica& replica);

/// Simulates `requests` on `replica`. `rate` is the arrival rate of the entire pool in requests per second,
/// and may be infinite.
BatchingResult run_batching(const Replica& replica, const TransferTimes& times,
                            std::span<const ServingRequest> requests, double rate);

}  // namespace fabricast::workload
