// One replica of a served model: the memory contents of each GPU and the sizes of its transfers.
#pragma once

#include "scenario/cluster.hpp"
#include "scenario/serving.hpp"
#include "workload/serving/serving_result.hpp"
#include "workload/training/model_shard.hpp"
#include "workload/training/roofline.hpp"

namespace fabricast::workload {

constexpr double get_element_bytes(Precision precision) {
  return precision == Precision::Fp8 ? 1 : kHalfPrecisionBytes;
}

/// One model replica. All token counts are per tensor-parallel group.
struct Replica {
  /// `serving` must outlive the replica.
  Replica(const ServingSpec& serving, const Gpu& gpu, const PoolLayout& pool_layout);

  /// Returns true if tokens are dispatched to experts. With one group, each GPU has all tokens and the
  /// all-reduce sums the experts' outputs.
  bool uses_dispatch() const { return layout.get_group_count() > 1; }
  TokenRouting get_routing(double token_count) const;
  Bytes compute_residual_bytes(double token_count) const;
  /// Returns the dispatch size per GPU. Each GPU routes 1 / tp of the group's `token_count` tokens.
  Bytes compute_dispatch_bytes(double token_count) const;
  Bytes compute_combine_bytes(double token_count) const;
  /// Returns the KV cache size of `token_count` tokens over all GPUs of a group, including replicated copies.
  double compute_kv_bytes(double token_count) const {
    return token_count * kv_bytes_per_token_layer * spec->model.layers * layout.tp;
  }

  /// Returns the KV cache capacity of one batch, in tokens. A pipeline has one batch per stage; the batches
  /// share `kv_token_capacity` and `spec->max_batch_size`.
  double get_kv_tokens_per_batch() const { return kv_token_capacity / layout.pp; }
  int get_max_request_count() const { return std::max(1, spec->max_batch_size / layout.pp); }

  const ServingSpec* spec;
  PoolLayout layout;
  ModelShard shard;
  Roofline roofline;
  int max_stage_layer_count;
  /// True if one half of a batch may compute while the other half's tokens are transferred.
  bool uses_two_batch_overlap;
  /// Long-run expert load of the most loaded GPU, relative to the mean.
  double max_expert_load = 1;

  // The remaining members are per-GPU values.
  /// KV cache bytes per token and layer.
  double kv_bytes_per_token_layer;
  Bytes weight_bytes;
  Bytes kv_capacity;
  double kv_token_capacity = 0;
};

}  // namespace fabricast::workload
