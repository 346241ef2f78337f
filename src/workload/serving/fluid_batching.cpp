#include "workload/serving/fluid_batching.hpp"

#include <algorithm>
#include <cmath>

#include "base/numerics.hpp"
#include "workload/serving/requests.hpp"

namespace fabricast::workload {
namespace {

// Assumed fraction of the fluid capacity that is usable with queueing. It and kP99ZScore affect only
// estimate_fluid_capacity().
constexpr double kUsableCapacityFraction = 0.85;
constexpr double kP99ZScore = 2.33;
constexpr int kFluidBisectionSteps = 16;

double count_uncached_tokens(const ServingSpec& spec, double input_token_count) {
  return std::max(1.0, input_token_count * (1 - spec.prefix_cache_hit_rate));
}

ServingBatch make_decode_batch(const Replica& replica, double decode_count) {
  ServingBatch batch;
  const ServingSpec& spec = *replica.spec;
  batch.add_decodes(decode_count, decode_count * compute_mean_kv_tokens(PoolRole::Decode, spec.input_tokens,
                                                                        spec.output_tokens));
  return batch;
}

/// Returns `batch` plus `token_count` tokens in chunks of mean-length prompts.
ServingBatch add_mean_length_prompts(const ServingSpec& spec, ServingBatch batch, double token_count) {
  const double prompt_length = count_uncached_tokens(spec, spec.input_tokens);
  const double chunk_size = std::min(token_count, prompt_length);
  ServingBatch chunk_batch;
  chunk_batch.add_prompt(chunk_size, spec.input_tokens - (prompt_length + chunk_size) / 2);
  for (double ServingBatch::* field : {&ServingBatch::prompt_token_count, &ServingBatch::prompt_pair_count,
                                       &ServingBatch::prompt_key_count, &ServingBatch::token_count})
    batch.*field += chunk_batch.*field * token_count / chunk_size;
  return batch;
}

/// Returns the prompt tokens per iteration that sustain `decode_count` concurrent decodes.
double compute_steady_prompt_tokens(const Replica& replica, double decode_count) {
  const ServingSpec& spec = *replica.spec;
  if (replica.layout.role != PoolRole::Combined) return 0;
  return decode_count * count_uncached_tokens(spec, spec.input_tokens) /
         std::max(1.0, spec.output_tokens - 1.0);
}

/// Returns the TTFT of a 99th-percentile prompt divided by `ttft_target`, when each prefill iteration also
/// runs `decode_count` decodes.
double estimate_ttft_ratio(const Replica& replica, const TransferTimes& times, double decode_count) {
  const ServingSpec& spec = *replica.spec;
  if (replica.layout.role == PoolRole::Decode) return 0;
  const double token_budget = std::max(1.0, replica.layout.batch_tokens - decode_count);
  const double token_count = count_uncached_tokens(
      spec, compute_length_quantile(spec.input_tokens, spec.input_length_variation, kP99ZScore));
  const ServingBatch batch = add_mean_length_prompts(spec, make_decode_batch(replica, decode_count),
                                                     std::min(token_budget, token_count));
  return compute_iteration_time(replica, times, batch, batch.token_count).count() *
         (std::ceil(token_count / token_budget) + 0.5) / to_seconds(spec.ttft_target);
}

/// Returns the largest value up to `high` that satisfies `is_feasible`.
double find_max_feasible_value(double high, auto is_feasible) {
  return is_feasible(high) ? high : bisect_lower_bound(0, high, kFluidBisectionSteps, is_feasible);
}

}  // namespace

double count_decode_steps(PoolRole role, double output_token_count) {
  if (role == PoolRole::Prefill) return 0;
  return std::max(role == PoolRole::Decode ? 1.0 : 0.0, output_token_count - 1);
}

double compute_mean_kv_tokens(PoolRole role, double input_token_count, double output_token_count) {
  return role == PoolRole::Prefill ? input_token_count : input_token_count + output_token_count / 2;
}

double compute_max_decodes(const Replica& replica) {
  const ServingSpec& spec = *replica.spec;
  const PoolRole role = replica.layout.role;
  if (count_decode_steps(role, spec.output_tokens) == 0) return 0;
  const double memory_limit =
      replica.get_kv_tokens_per_batch() / compute_mean_kv_tokens(role, spec.input_tokens, spec.output_tokens);
  return std::min({1.0 * replica.get_max_request_count(), std::max(1.0, memory_limit),
                   replica.layout.batch_tokens / (1 + compute_steady_prompt_tokens(replica, 1))});
}

Seconds estimate_steady_iteration_time(const Replica& replica, const TransferTimes& times,
                                       double decode_count) {
  const ServingSpec& spec = *replica.spec;
  const ServingBatch decode_batch = make_decode_batch(replica, std::max(1.0, decode_count));
  const Seconds decode_only_time = compute_iteration_time(
      replica, times, decode_batch, std::max(decode_count, 1.0 / replica.layout.get_group_count()));
  const double prompt_token_count = compute_steady_prompt_tokens(replica, decode_count);
  if (prompt_token_count == 0) return decode_only_time;
  // Prompts arrive in chunks of `chunk_size` tokens, and a chunk in any group delays all groups.
  // `prefill_probability` is the probability that an iteration has at least one chunk.
  const double chunk_size = std::max(
      prompt_token_count,
      std::min(count_uncached_tokens(spec, spec.input_tokens), replica.layout.batch_tokens - decode_count));
  const double prefill_probability =
      1 - std::pow(1 - prompt_token_count / chunk_size, replica.layout.get_group_count());
  if (prefill_probability <= 0) return decode_only_time;
  const Seconds mixed_time =
      compute_iteration_time(replica, times, add_mean_length_prompts(spec, decode_batch, chunk_size),
                             decode_count + prompt_token_count / prefill_probability);
  return mixed_time * prefill_probability + decode_only_time * (1 - prefill_probability);
}

double estimate_steady_decodes(const Replica& replica, const TransferTimes& times, double rate) {
  const double step_count = count_decode_steps(replica.layout.role, replica.spec->output_tokens);
  if (step_count == 0) return 0;
  return find_max_feasible_value(compute_max_decodes(replica), [&](double decode_count) {
    return decode_count <=
           rate * step_count * estimate_steady_iteration_time(replica, times, decode_count).count();
  });
}

double estimate_fluid_capacity(const Replica& replica, const TransferTimes& times) {
  const ServingSpec& spec = *replica.spec;
  const PoolLayout& layout = replica.layout;
  const double step_count = count_decode_steps(layout.role, spec.output_tokens);
  const auto compute_latency_ratio = [&](double decode_count) {
    const double time_per_token =
        step_count > 0 ? estimate_steady_iteration_time(replica, times, decode_count).count() : 0;
    return std::max(time_per_token / kUsableCapacityFraction / to_seconds(spec.tpot_target),
                    estimate_ttft_ratio(replica, times, decode_count));
  };
  if (const double idle_latency_ratio = compute_latency_ratio(0); idle_latency_ratio > 1)
    return kInfeasibleCapacity / idle_latency_ratio;
  // Request rate of one group, limited by its iteration time and by sequential KV cache transfers.
  double rate = 0;
  if (step_count == 0) {
    const ServingBatch full_batch = add_mean_length_prompts(spec, {}, layout.batch_tokens);
    rate = kUsableCapacityFraction * full_batch.token_count / count_uncached_tokens(spec, spec.input_tokens) /
           compute_iteration_time(replica, times, full_batch, full_batch.token_count).count();
  } else {
    const double decode_count =
        find_max_feasible_value(compute_max_decodes(replica) * kUsableCapacityFraction,
                                [&](double count) { return compute_latency_ratio(count) <= 1; });
    rate = decode_count / step_count / estimate_steady_iteration_time(replica, times, decode_count).count();
  }
  if (const double transfer_time = times[ServingTransfer::Kv].interpolate(spec.input_tokens).count();
      transfer_time > 0)
    rate = std::min(rate, kUsableCapacityFraction / transfer_time / layout.pp);
  return std::max(kInfeasibleCapacity, rate / layout.tp);
}

}  // namespace fabricast::workload
