// Generates the requests of one replica. Every fabric and rate uses the same requests (common random
// numbers), which removes sampling noise from comparisons.
#pragma once

#include <vector>

#include "scenario/serving.hpp"

namespace fabricast::workload {

struct ServingRequest {
  int input_token_count = 1;
  int output_token_count = 1;
  /// Time since the previous request, relative to the mean.
  double interarrival_time = 1;
};

/// Samples log-normal lengths with the means in `spec`. Poisson arrivals are distributed round-robin over
/// `queue_count` queues, so each queue's interarrival times are Erlang distributed.
std::vector<ServingRequest> sample_requests(const ServingSpec& spec, int count, int queue_count);

/// Returns the log-normal length at `z_score` standard deviations of the underlying normal distribution.
double compute_length_quantile(double mean, double spread, double z_score);
/// Z-score at which sampled lengths are clamped: the 99.9th percentile.
constexpr double kMaxLengthZScore = 3.09;
double compute_max_request_length(const ServingSpec& spec);

}  // namespace fabricast::workload
