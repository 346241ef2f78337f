#include "workload/serving/deployment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/statistics.hpp"
#include "workload/serving/fluid_batching.hpp"

namespace fabricast::workload {
namespace {

constexpr double kRelativeRateTolerance = 0.02;
constexpr int kRateRefinementCount = 6;
/// Maximum utilization that the rate search tries. At 100% a queue has no steady state, although a finite run
/// may appear stable.
constexpr double kMaxPoolUtilization = 0.98;
/// Utilization at which a replica is considered idle.
constexpr double kIdlePoolUtilization = 1e-4;

/// Returns the TTFT of each request in seconds. Pools are simulated separately, and a request's delays in the
/// two pools are assumed independent.
std::vector<double> compute_first_token_times(const LoadResult& load) {
  std::vector<double> times = load.pool_results.back().first_token_times;
  if (load.pool_results.size() == 1) return times;
  const std::vector<double>& prefill = load.pool_results.front().first_token_times;
  for (std::size_t i = 0; i < times.size(); ++i) times[i] += prefill[i % prefill.size()];
  return times;
}

double compute_quantile_or_zero(const std::vector<double>& samples, double probability) {
  return samples.empty() ? 0 : compute_quantile(samples, probability);
}

LatencyPercentiles compute_latency_percentiles(const std::vector<double>& samples) {
  return {seconds(compute_quantile_or_zero(samples, 0.5)), seconds(compute_quantile_or_zero(samples, 0.99))};
}

/// Returns the maximum KV cache transfers per second, given that each group sends or receives one at a time.
double compute_max_kv_transfer_rate(const Deployment& pools, const TransferTimes& times) {
  const double transfer_time =
      times[ServingTransfer::Kv].interpolate(pools.front().replica.spec->input_tokens).count();
  double min_group_count = std::numeric_limits<double>::infinity();
  if (transfer_time == 0) return min_group_count;
  for (const ServingPool& pool : pools)
    min_group_count = std::min(
        min_group_count, 1.0 * pool.replica.layout.replica_count * pool.replica.layout.get_group_count());
  return min_group_count / transfer_time;
}

/// Returns the request rate at which utilization is about kIdlePoolUtilization, so that queueing delay is
/// negligible.
double compute_idle_rate(const Deployment& pools, std::span<const TransferTimes> times, double peak_rate) {
  const Replica& last_replica = pools.back().replica;
  const double request_lifetime =
      count_decode_steps(last_replica.layout.role, last_replica.spec->output_tokens) *
      estimate_steady_iteration_time(last_replica, times.back(), 0).count();
  return kIdlePoolUtilization / (1 / peak_rate + request_lifetime / last_replica.layout.replica_count);
}

ServingLimit get_serving_limit(const LoadResult& load) {
  return load.ttft_ratio > load.tpot_ratio ? ServingLimit::FirstToken : ServingLimit::OutputToken;
}

/// Returns the rate at which the latency ratio is 1, interpolated between `low` and `high`. Sampling noise in
/// the percentiles can exceed the differences between fabrics, so `refinement_count` further runs are
/// averaged (Robbins and Monro, 1951). Updates `low` with each run that meets the target.
double estimate_target_rate(const Deployment& pools, std::span<const TransferTimes> times, LoadResult& low,
                            const LoadResult& high, int refinement_count) {
  const double width = high.request_rate - low.request_rate;
  const double slope = std::log(high.get_latency_ratio() / low.get_latency_ratio()) / width;
  double rate = low.request_rate - std::log(low.get_latency_ratio()) / slope;
  for (int iteration = 0; iteration < refinement_count; ++iteration) {
    LoadResult load = simulate_load(pools, times, rate);
    rate -= std::clamp(std::log(load.get_latency_ratio()) / slope, -width / 2, width / 2) / (iteration + 2);
    if (load.get_latency_ratio() <= 1) low = std::move(load);
  }
  return rate;
}

}  // namespace

int count_deployment_gpus(const Deployment& pools) {
  int gpu_count = 0;
  for (const ServingPool& pool : pools) gpu_count += pool.replica.layout.get_gpu_count();
  return gpu_count;
}

LoadResult simulate_load(const Deployment& pools, std::span<const TransferTimes> times, double rate) {
  const ServingSpec& spec = *pools.front().replica.spec;
  LoadResult load{rate};
  load.pool_results.reserve(pools.size());
  for (std::size_t i = 0; i < pools.size(); ++i)
    load.pool_results.push_back(run_batching(pools[i].replica, times[i], pools[i].requests, rate));
  const double probability = spec.target_percentile / 100;
  load.ttft_ratio =
      compute_quantile(compute_first_token_times(load), probability) / to_seconds(spec.ttft_target);
  load.tpot_ratio = compute_quantile_or_zero(load.pool_results.back().per_token_times, probability) /
                    to_seconds(spec.tpot_target);
  return load;
}

ServingCapacity find_serving_capacity(const Deployment& pools, std::span<const TransferTimes> times,
                                      double tolerance, int refinement_count) {
  ServingCapacity capacity{.peak_rate = compute_max_kv_transfer_rate(pools, times.front())};
  for (const BatchingResult& pool_result :
       simulate_load(pools, times, std::numeric_limits<double>::infinity()).pool_results)
    capacity.peak_rate =
        std::min(capacity.peak_rate, capacity.pool_peak_rates.emplace_back(pool_result.requests_per_second));

  LoadResult high = simulate_load(pools, times, capacity.peak_rate * kMaxPoolUtilization);
  if (high.get_latency_ratio() <= 1) {
    capacity.max_rate_within_target = high.request_rate;
    capacity.load_result = std::move(high);
    return capacity;
  }
  const double idle_rate = compute_idle_rate(pools, times, capacity.peak_rate);
  LoadResult& low = capacity.load_result;
  while (high.request_rate - low.request_rate > tolerance * high.request_rate) {
    // Feasibility at the idle rate is tested only once the upper bound is below a third of the peak rate.
    const bool tests_idle_rate = low.request_rate == 0 && high.request_rate < capacity.peak_rate / 3;
    LoadResult middle =
        simulate_load(pools, times, tests_idle_rate ? idle_rate : (low.request_rate + high.request_rate) / 2);
    if (tests_idle_rate && middle.get_latency_ratio() > 1) {
      capacity.limit = get_serving_limit(middle);
      low = std::move(middle);
      return capacity;
    }
    (middle.get_latency_ratio() <= 1 ? low : high) = std::move(middle);
  }
  capacity.limit = get_serving_limit(high);
  capacity.max_rate_within_target = estimate_target_rate(pools, times, low, high, refinement_count);
  return capacity;
}

ServingResult compute_serving_result(const Deployment& pools, std::span<const TransferTimes> times) {
  const ServingSpec& spec = *pools.front().replica.spec;
  const ServingCapacity capacity =
      find_serving_capacity(pools, times, kRelativeRateTolerance, kRateRefinementCount);
  const LoadResult load =
      spec.request_rate ? simulate_load(pools, times, *spec.request_rate) : capacity.load_result;

  ServingResult result{capacity.max_rate_within_target * spec.output_tokens, capacity.max_rate_within_target,
                       capacity.limit, capacity.peak_rate * spec.output_tokens};
  result.requests_per_second = spec.request_rate.value_or(capacity.max_rate_within_target);
  result.tokens_per_second = std::min(result.requests_per_second, capacity.peak_rate) * spec.output_tokens;
  result.ttft = compute_latency_percentiles(compute_first_token_times(load));
  result.tpot = compute_latency_percentiles(load.pool_results.back().per_token_times);
  result.overloaded = result.requests_per_second > capacity.peak_rate;
  result.meets_target = !result.overloaded && load.get_latency_ratio() <= 1;
  result.pools.reserve(pools.size());
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const Replica& replica = pools[i].replica;
    const int token_count = replica.layout.role == PoolRole::Prefill ? spec.input_tokens : spec.output_tokens;
    result.pools.push_back({replica.layout, capacity.pool_peak_rates[i] * token_count,
                            load.pool_results[i].mean_batch_size * replica.layout.pp,
                            seconds(load.pool_results[i].iteration_time.count()), replica.weight_bytes,
                            replica.kv_capacity});
  }
  if (pools.size() > 1) {
    result.kv_transfer_size = Bytes::from_double(pools.back().replica.compute_kv_bytes(spec.input_tokens));
    result.kv_transfer_time =
        seconds(times.front()[ServingTransfer::Kv].interpolate(spec.input_tokens).count());
  }
  return result;
}

}  // namespace fabricast::workload
