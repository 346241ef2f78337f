// Fluid model of continuous batching: every request has the mean lengths, and only the assignment of prompts
// to groups is random. It initialises simulations near steady state and ranks layouts.
#pragma once

#include "workload/serving/iteration.hpp"

namespace fabricast::workload {

/// Returns the number of output tokens that decode steps produce; prefill produces the first token.
double count_decode_steps(PoolRole role, double output_token_count);
/// Returns the KV cache tokens that a request holds, averaged over its lifetime.
double compute_mean_kv_tokens(PoolRole role, double input_token_count, double output_token_count);
/// Returns the maximum number of mean-length requests that one batch of a group can decode.
double compute_max_decodes(const Replica& replica);

/// Returns the mean iteration time when each group decodes `decode_count` requests and admissions balance
/// completions.
Seconds estimate_steady_iteration_time(const Replica& replica, const TransferTimes& times,
                                       double decode_count);
/// Returns the steady-state number of concurrent decodes in a group that receives `rate` requests per second,
/// by Little's law.
double estimate_steady_decodes(const Replica& replica, const TransferTimes& times, double rate);

/// Returns requests per second per GPU within the latency target. If the target is infeasible, returns
/// kInfeasibleCapacity divided by the latency ratio.
double estimate_fluid_capacity(const Replica& replica, const TransferTimes& times);
constexpr double kInfeasibleCapacity = 1e-9;

}  // namespace fabricast::workload
