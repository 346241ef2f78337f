// The performance of a serving job on one fabric. Token counts are output tokens unless stated otherwise.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.hpp"
#include "base/units.hpp"

namespace fabricast::workload {

/// Tokens per GPU that define a serving job's time, which is the time to generate this many tokens on each
/// GPU at the maximum rate within the latency target.
constexpr double kServedTokensPerGpu = 1000;

enum class PoolRole { Combined, Prefill, Decode };
constexpr auto get_enum_names(PoolRole /*unused*/) {
  using enum PoolRole;
  return make_enum_names<PoolRole>(
      {{Combined, "prefill and decode"}, {Prefill, "prefill"}, {Decode, "decode"}});
}

/// A pool of identical model replicas. Each replica has `pp` stages of max(tp, ep) GPUs.
struct PoolLayout {
  PoolRole role = PoolRole::Combined;
  int replica_count = 1;
  int tp = 1;
  int pp = 1;
  int ep = 1;
  /// Maximum tokens per iteration of a tensor-parallel group.
  int batch_tokens = 0;

  int get_stage_gpu_count() const { return ep > tp ? ep : tp; }
  int get_replica_gpu_count() const { return pp * get_stage_gpu_count(); }
  int get_gpu_count() const { return replica_count * get_replica_gpu_count(); }
  /// Returns the number of tensor-parallel groups per stage. Groups serve separate requests and run in
  /// lockstep.
  int get_group_count() const { return get_stage_gpu_count() / tp; }
};

struct PoolResult {
  PoolLayout layout;
  /// Saturation throughput. For a prefill pool it counts prompt tokens.
  double peak_tokens_per_second = 0;
  /// Mean batch size (requests per tensor-parallel group) and mean iteration time at the reported load.
  double mean_batch_size = 0;
  Duration iteration_time;
  /// Memory per GPU for weights and for the KV cache.
  Bytes weight_bytes;
  Bytes kv_capacity;
};

struct LatencyPercentiles {
  Duration p50;
  Duration p99;
};

/// The constraint that limits the request rate.
enum class ServingLimit { FirstToken, OutputToken, Throughput };
constexpr auto get_enum_names(ServingLimit /*unused*/) {
  using enum ServingLimit;
  return make_enum_names<ServingLimit>(
      {{FirstToken, "ttft"}, {OutputToken, "tpot"}, {Throughput, "throughput"}});
}

struct ServingResult {
  /// Maximum throughput that meets the latency target; 0 if no rate does.
  double tokens_per_second_within_target = 0;
  double requests_per_second_within_target = 0;
  ServingLimit limit = ServingLimit::Throughput;
  /// Saturation throughput, regardless of latency.
  double peak_tokens_per_second = 0;

  /// The remaining fields apply at the job's request_rate. If request_rate is unset, they apply at the
  /// maximum rate within the target, or at near-zero load if no rate meets the target.
  double requests_per_second = 0;
  double tokens_per_second = 0;
  /// Time to first token, and per output token.
  LatencyPercentiles ttft;
  LatencyPercentiles tpot;
  bool meets_target = false;
  /// True if the request rate exceeds the saturation throughput, so that latencies grow without bound.
  bool overloaded = false;

  std::vector<PoolResult> pools;
  /// KV cache transfer of a mean-length request; zero unless prefill is disaggregated.
  Bytes kv_transfer_size;
  Duration kv_transfer_time;
  /// True if replicas are confined to scale-up domains, because that gives higher throughput on the simulated
  /// fabric.
  bool avoids_fabric = false;
  /// Number of straggler replicas whose removal raises throughput. `pools` excludes them.
  int drained_replica_count = 0;

  bool has_capacity() const { return tokens_per_second_within_target > 0; }
};

}  // namespace fabricast::workload
