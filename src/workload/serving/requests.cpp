#include "workload/serving/requests.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace fabricast::workload {
namespace {

/// Returns `count` samples from `sampler`, rescaled so that their mean equals `mean` exactly.
std::vector<double> sample_with_exact_mean(int count, double mean, auto sampler) {
  std::vector<double> values(count);
  std::ranges::generate(values, sampler);
  const double factor = mean * count / std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value *= factor;
  return values;
}

/// Samples an Erlang variate with mean 1. For `shape` > 1, uses the cube-root approximation of Wilson and
/// Hilferty (1931).
double sample_erlang(Random& random, int shape) {
  if (shape == 1) return -std::log(1 - random.sample_uniform());
  const double variance = 1 / (9.0 * shape);
  return std::pow(std::max(0.0, 1 - variance + std::sqrt(variance) * random.sample_normal()), 3);
}

}  // namespace

double compute_length_quantile(double mean, double spread, double z_score) {
  const double variance = std::log1p(spread * spread);
  return mean * std::exp(std::sqrt(variance) * z_score - variance / 2);
}

double compute_max_request_length(const ServingSpec& spec) {
  return compute_length_quantile(spec.input_tokens, spec.input_length_variation, kMaxLengthZScore) +
         compute_length_quantile(spec.output_tokens, spec.output_length_variation, kMaxLengthZScore);
}

std::vector<ServingRequest> sample_requests(const ServingSpec& spec, int count, int queue_count) {
  Random random(0, "requests");
  const auto sample_lengths = [&](int mean, double spread) {
    return sample_with_exact_mean(count, mean, [&] {
      return compute_length_quantile(1, spread, std::min(random.sample_normal(), kMaxLengthZScore));
    });
  };
  const std::vector<double> input_lengths = sample_lengths(spec.input_tokens, spec.input_length_variation);
  const std::vector<double> output_lengths = sample_lengths(spec.output_tokens, spec.output_length_variation);
  const std::vector<double> interarrival_times =
      sample_with_exact_mean(count, 1, [&] { return sample_erlang(random, queue_count); });
  const auto to_token_count = [](double length) {
    return static_cast<int>(std::max(1.0, std::round(length)));
  };
  std::vector<ServingRequest> requests(count);
  for (int i = 0; i < count; ++i)
    requests[i] = {to_token_count(input_lengths[i]), to_token_count(output_lengths[i]),
                   interarrival_times[i]};
  return requests;
}

}  // namespace fabricast::workload
