// Inference serving job: request distribution, latency targets and parallelism.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenario/training.hpp"

namespace fabricast::inline scenario {

/// Parallelism degrees of one model replica. Unset degrees are selected automatically.
struct ReplicaParallelism {
  std::optional<int> tp;
  std::optional<int> pp;
  std::optional<int> ep;

  bool has_any_degree() const { return tp || pp || ep; }
};

struct ServingSpec {
  std::string model_name;
  std::string stack_name = "sglang";

  /// Mean arrival rate, in requests per second.
  std::optional<double> request_rate;
  int input_tokens = 2048;
  int output_tokens = 256;
  double input_length_variation = 0.5;
  double output_length_variation = 0.5;
  double prefix_cache_hit_rate = 0;

  Duration ttft_target = seconds(2);
  Duration tpot_target = microseconds(50'000);
  double target_percentile = 99;

  ReplicaParallelism parallelism;
  std::optional<int> prefill_gpus;
  ReplicaParallelism prefill_parallelism;
  int max_batch_size = 512;
  std::optional<int> batch_tokens;
  Precision precision = Precision::Bf16;
  Precision kv_precision = Precision::Bf16;
  double memory_fraction = 0.9;
  std::optional<std::vector<Overlap>> overlap;
  std::optional<ExpertKernel> expert_kernel;
  std::optional<double> expert_spread;
  int redundant_expert_count = 0;

  // Catalog entries resolved from `model_name` and `stack_name`.
  Model model;
  SoftwareStack stack;
};
void declare_params(Params& params, ServingSpec& serving);

}  // namespace fabricast::inline scenario
