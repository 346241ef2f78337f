#include "workload/serving/replica.hpp"

#include <algorithm>

#include "workload/collective/token_exchange.hpp"

namespace fabricast::workload {
namespace {

/// Typical capacity of DeepEP's low-latency buffers, in tokens per GPU.
constexpr double kMaxLowLatencyTokens = 128;

ModelShard make_serving_shard(const ServingSpec& spec, const PoolLayout& pool) {
  ModelShard shard({.model = spec.model},
                   {.tp = pool.tp, .pp = pool.pp, .ep = pool.ep, .etp = pool.ep > 1 ? 1 : pool.tp});
  const int spare_expert_count =
      pool.ep > 1 && pool.role != PoolRole::Prefill ? spec.redundant_expert_count : 0;
  shard.expert_count =
      spec.model.experts > 0 ? divide_round_up(spec.model.experts + spare_expert_count, pool.ep) : 0;
  return shard;
}

double count_kv_elements(const Model& model, const ModelShard& shard) {
  return model.kv_rank > 0 ? model.kv_rank + model.rope_dim : shard.key_value_width;
}

}  // namespace

Replica::Replica(const ServingSpec& serving, const Gpu& gpu, const PoolLayout& pool_layout)
    : spec(&serving),
      layout(pool_layout),
      shard(make_serving_shard(serving, pool_layout)),
      roofline(gpu, serving.stack, pool_layout.get_stage_gpu_count()),
      max_stage_layer_count(divide_round_up(serving.model.layers, pool_layout.pp)),
      uses_two_batch_overlap(
          uses_dispatch() &&
          std::ranges::count(serving.overlap.value_or(serving.stack.overlap), Overlap::Ep) > 0),
      kv_bytes_per_token_layer(count_kv_elements(serving.model, shard) *
                               get_element_bytes(serving.kv_precision)) {
  const Model& model = serving.model;
  if (pool_layout.ep > 1)
    max_expert_load = std::ranges::max(compute_member_loads(get_routing(1), pool_layout.ep));
  const double layer_parameters =
      shard
          .count_parameters({max_stage_layer_count, false, false,
                             std::min(max_stage_layer_count, model.get_sparse_layer_count())})
          .get_total_count();
  const double embedding_parameters =
      shard.count_parameters({0, true, pool_layout.pp == 1}).get_total_count();
  weight_bytes = Bytes::from_double(layer_parameters * get_element_bytes(serving.precision) +
                                    embedding_parameters * kHalfPrecisionBytes);
  kv_capacity = std::max(Bytes(), gpu.memory_capacity * serving.memory_fraction - weight_bytes);
  kv_token_capacity = kv_capacity.to_double() / (kv_bytes_per_token_layer * max_stage_layer_count);
}

TokenRouting Replica::get_routing(double token_count) const {
  const bool low_latency =
      layout.role == PoolRole::Decode ||
      (layout.role == PoolRole::Combined && token_count / layout.tp <= kMaxLowLatencyTokens);
  TokenRouting routing = spec->model.make_token_routing(
      spec->expert_kernel.value_or(low_latency ? ExpertKernel::LowLatency : ExpertKernel::Forwarding));
  routing.load_spread = spec->expert_spread.value_or(spec->stack.expert_spread);
  return routing;
}

Bytes Replica::compute_residual_bytes(double token_count) const {
  return Bytes::from_double(std::max(1.0, token_count) * shard.hidden_size * kHalfPrecisionBytes);
}

Bytes Replica::compute_dispatch_bytes(double token_count) const {
  const bool uses_fp8 = spec->stack.fp8_transfers && spec->precision == Precision::Fp8;
  return compute_combine_bytes(token_count) * (uses_fp8 ? kScaledFp8Bytes / kHalfPrecisionBytes : 1);
}

Bytes Replica::compute_combine_bytes(double token_count) const {
  return compute_residual_bytes(token_count / layout.tp);
}

}  // namespace fabricast::workload
