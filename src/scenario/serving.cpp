#include "scenario/serving.hpp"

#include "scenario/cluster.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, ServingSpec& serving) {
  constexpr Range kDegreeRange(1, 4096);
  constexpr Range kTargetRange(microseconds(100), seconds(3600));
  params.add_required(
      "model", serving.model_name,
      "A catalog model name, the path of a Hugging Face config.json, or a table of [model] keys");
  params.add("stack", serving.stack_name, "Software stack, by catalog name");
  params.add("request_rate", serving.request_rate,
             "Mean arrival rate in requests per second (Poisson); default: the highest rate that meets the "
             "latency targets",
             {1e-3, 1e8});
  params.add("input_tokens", serving.input_tokens, "Mean prompt length, in tokens", {1, 1 << 22});
  params.add("output_tokens", serving.output_tokens, "Mean response length, in tokens", {1, 1 << 17});
  params.add("input_spread", serving.input_length_variation,
             "Standard deviation of the prompt length over its mean; lengths are log-normal", {0, 4});
  params.add("output_spread", serving.output_length_variation,
             "Standard deviation of the response length over its mean", {0, 4});
  params.add("cached_share", serving.prefix_cache_hit_rate,
             "Prefix cache hit rate: the fraction of each prompt that needs no prefill", {0, 0.99});
  params.add("ttft_target", serving.ttft_target, "Latency target for time to first token (TTFT)",
             kTargetRange);
  params.add("tpot_target", serving.tpot_target,
             "Latency target for a request's mean time per output token (TPOT)", kTargetRange);
  params.add("target_percentile", serving.target_percentile,
             "Percentile of requests that must meet each latency target", {50, 99.9});
  params.add("tp", serving.parallelism.tp, "Tensor-parallel (TP) degree; default: automatic", kDegreeRange);
  params.add("pp", serving.parallelism.pp, "Pipeline-parallel (PP) degree; default: automatic", kDegreeRange);
  params.add(
      "ep", serving.parallelism.ep,
      "Expert-parallel (EP) degree: 1, or a multiple of tp with data-parallel attention; default: automatic",
      kDegreeRange);
  params.add("prefill_gpus", serving.prefill_gpus,
             "Disaggregated serving: GPUs that run only prefill and send the KV cache to the decode GPUs; "
             "default: 0 if tp, pp or ep is set, otherwise automatic",
             {0, kMaxGpus});
  params.add("prefill_tp", serving.prefill_parallelism.tp,
             "TP degree of the prefill GPUs; default: automatic", kDegreeRange);
  params.add("prefill_pp", serving.prefill_parallelism.pp,
             "PP degree of the prefill GPUs; default: automatic", kDegreeRange);
  params.add("prefill_ep", serving.prefill_parallelism.ep,
             "EP degree of the prefill GPUs; default: automatic", kDegreeRange);
  params.add("max_batch", serving.max_batch_size, "Maximum concurrent requests per tensor-parallel group",
             {1, 1 << 14});
  params.add("batch_tokens", serving.batch_tokens,
             "Maximum tokens per iteration of a tensor-parallel group; longer prompts use chunked prefill; "
             "default: automatic",
             {16, 1 << 20});
  params.add("precision", serving.precision, "Number format of the layers' weights and matmuls");
  params.add("kv_precision", serving.kv_precision, "Number format of the KV cache");
  params.add("memory_share", serving.memory_fraction,
             "Fraction of GPU memory for weights and KV cache; the rest is workspace", {0.05, 1});
  params.add("overlap", serving.overlap,
             "\"ep\" enables two-batch overlap: one half of a batch computes while the other half's tokens "
             "are dispatched or combined; default: the stack's");
  params.add("expert_kernel", serving.expert_kernel,
             "MoE dispatch and combine kernel; default: deepep for prefill, otherwise deepep-low-latency");
  params.add("expert_spread", serving.expert_spread,
             "Expert load imbalance, as standard deviation over mean; default: the stack's", {0, 4});
  params.add("spare_experts", serving.redundant_expert_count,
             "Redundant replicas of the most loaded experts in each layer of the decode GPUs", {0, 4096});
}

}  // namespace fabricast::inline scenario
