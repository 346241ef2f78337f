// Specifications of a training job and its software stack.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/model.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

/// Zero1 shards the optimizer state, Zero2 also the gradients, and Zero3 also the weights.
enum class Sharding { None, Zero1, Zero2, Zero3, Hybrid };
constexpr auto get_enum_names(Sharding /*unused*/) {
  using enum Sharding;
  return make_enum_names<Sharding>(
      {{None, "none"}, {Zero1, "zero1"}, {Zero2, "zero2"}, {Zero3, "zero3"}, {Hybrid, "hybrid"}});
}

enum class PipelineScheduleKind { OneForwardOneBackward, ZeroBubble, DualPipe };
constexpr auto get_enum_names(PipelineScheduleKind /*unused*/) {
  using enum PipelineScheduleKind;
  return make_enum_names<PipelineScheduleKind>(
      {{OneForwardOneBackward, "1f1b"}, {ZeroBubble, "zero-bubble"}, {DualPipe, "dualpipe"}});
}

enum class LoraTargets { Attention, All };
constexpr auto get_enum_names(LoraTargets /*unused*/) {
  using enum LoraTargets;
  return make_enum_names<LoraTargets>({{Attention, "attention"}, {All, "all"}});
}

enum class Recompute { None, Selective, Full };
constexpr auto get_enum_names(Recompute /*unused*/) {
  using enum Recompute;
  return make_enum_names<Recompute>({{None, "none"}, {Selective, "selective"}, {Full, "full"}});
}

enum class Precision { Fp16, Bf16, Fp8 };
constexpr auto get_enum_names(Precision /*unused*/) {
  using enum Precision;
  return make_enum_names<Precision>({{Fp16, "fp16"}, {Bf16, "bf16"}, {Fp8, "fp8"}});
}

enum class Overlap { Dp, Tp, Pp, Ep };
constexpr auto get_enum_names(Overlap /*unused*/) {
  using enum Overlap;
  return make_enum_names<Overlap>({{Dp, "dp"}, {Tp, "tp"}, {Pp, "pp"}, {Ep, "ep"}});
}

/// Features and GPU efficiencies of a software stack.
struct SoftwareStack : CatalogEntry {
  bool flash_attention = true;
  bool scatter_pipeline_sends = false;
  Bytes gradient_element_size{2};
  int min_parameters_per_bucket = 40'000'000;
  std::vector<Sharding> sharding{Sharding::Zero1};
  std::vector<PipelineScheduleKind> schedule{PipelineScheduleKind::OneForwardOneBackward};
  std::vector<Overlap> overlap;
  ExpertKernel expert_kernel = ExpertKernel::Forwarding;
  bool fp8_transfers = false;
  double selective_recompute_fraction = 0;

  double matmul_efficiency = 1;
  double fp8_efficiency = 1;
  double attention_efficiency = 1;
  double memory_efficiency = 1;
  double expert_efficiency = 1;
  double overlap_memory_traffic_ratio = 0;
  double overlap_slowdown = 0;
  double gpu_speed_variation = 0;
  double expert_spread = 0;
  Duration kernel_gap;
  Duration routing_overhead;
  Duration expert_overhead;
  Duration step_overhead;
};
void declare_params(Params& params, SoftwareStack& stack);

struct TrainingSpec {
  std::string model_name;
  std::string stack_name = "megatron-core";
  std::optional<int> seq_len;
  std::optional<int> global_batch;
  std::optional<int> micro_batch;
  std::optional<int> tp;
  std::optional<int> pp;
  std::optional<int> vpp;
  std::optional<int> cp;
  std::optional<int> ep;
  std::optional<int> etp;
  std::optional<PipelineScheduleKind> schedule;
  std::optional<Sharding> sharding;
  std::optional<int> shard_gpus;
  int prefetch_layer_count = 1;
  std::optional<Recompute> recompute;
  std::optional<double> recompute_fraction;
  std::optional<bool> sequence_parallel;
  Precision precision = Precision::Bf16;
  std::optional<std::vector<Overlap>> overlap;
  std::optional<ExpertKernel> expert_kernel;
  double expert_spread = 0;
  int lora_rank = 0;
  LoraTargets lora_targets = LoraTargets::All;

  // Catalog entries resolved from `model_name` and `stack_name`.
  Model model;
  SoftwareStack stack;
};
void declare_params(Params& params, TrainingSpec& training);

}  // namespace fabricast::inline scenario
