// Attention operator costs. Core attention is causal over the entire sequence and runs in 16 bits. Context
// parallelism uses ring attention (Liu et al., arXiv:2310.01889); MLA follows DeepSeek-V2 (arXiv:2405.04434).
#include <algorithm>

#include "workload/training/operator_cost_model.hpp"

namespace fabricast::workload {
namespace {

constexpr MemoryTrafficPerElement kRotaryTraffic{4, 4};
constexpr MemoryTrafficPerElement kLatentNormTraffic{4, 6};
constexpr MemoryTrafficPerElement kSoftmaxAndDropoutTraffic{4 + 5, 6 + 5};
constexpr double kRingMergeTrafficBytesPerElement = 6;  // Accumulation of partial results.

/// Tile size of fused attention in tokens. Masked tiles are skipped; tiles on the diagonal are computed in
/// full.
constexpr double kAttentionTileSize = 256;
/// Ratio of backward to forward FLOPs in fused attention: the backward pass has four matmuls against the
/// forward pass's two, and recomputes the scores.
constexpr double kFusedBackwardWorkFactor = 2.5;

}  // namespace

OperatorCost OperatorCostModel::compute_core_attention_cost() const {
  return spec_.stack.flash_attention ? compute_fused_attention_cost() : compute_unfused_attention_cost();
}

OperatorCost OperatorCostModel::compute_qkv_projection_cost() const {
  const Model& model = spec_.model;
  OperatorCost sum = compute_elementwise_cost(token_count_ * (shard_.query_width + shard_.key_value_width),
                                              kRotaryTraffic, 2);
  if (shard_.latent_width == 0) {
    sum.add(compute_column_parallel_cost(
        {shard_.hidden_size, shard_.query_width + shard_.key_value_width, true}));
  } else {
    sum.add(compute_column_parallel_cost(
        {model.q_rank > 0 ? model.q_rank : shard_.hidden_size, shard_.query_width, true}));
    sum.add(compute_column_parallel_cost(
        {1.0 * model.kv_rank, shard_.key_value_width - shard_.head_count * model.rope_dim, true}));
  }
  return sum;
}

OperatorCost OperatorCostModel::compute_latent_projection_cost() const {
  if (shard_.latent_width == 0) return {};
  const double row_count = parallelism_.get_residual_token_count();
  OperatorCost sum = to_operator_cost(compute_linear_times(
      row_count, {shard_.hidden_size, shard_.latent_width, true}, parallelism_.precision));
  sum.add(compute_cast_cost(row_count * shard_.hidden_size, row_count * shard_.latent_width));
  sum.add(compute_elementwise_cost(row_count * shard_.latent_width, kLatentNormTraffic, 2));
  return sum;
}

/// Fused attention runs one kernel for each cp rank's keys and values.
OperatorCost OperatorCostModel::compute_fused_attention_cost() const {
  const double key_count = static_cast<double>(parallelism_.seq_len) / parallelism_.cp;
  const double visited_key_count = std::min(key_count, (key_count + kAttentionTileSize) / 2);
  const Flops work(2 * token_count_ * visited_key_count * (shard_.query_width + shard_.context_width));
  const double bytes = kHalfPrecisionBytes * token_count_ *
                       (shard_.query_width + shard_.key_value_width + shard_.context_width);
  return compute_ring_attention_cost(
      roofline_.compute_fused_attention_time(work, bytes),
      roofline_.compute_fused_attention_time(work * kFusedBackwardWorkFactor, 2 * bytes));
}

/// Unfused attention computes and stores every attention score, including the masked ones.
OperatorCost OperatorCostModel::compute_unfused_attention_cost() const {
  const double key_count = static_cast<double>(parallelism_.seq_len) / parallelism_.cp;
  const double batch = parallelism_.micro_batch * shard_.head_count;
  const auto compute_score_matmul_time = [&](double width) {
    return roofline_.compute_matmul_time({key_count, key_count, width / shard_.head_count, batch},
                                         Precision::Bf16);
  };
  const auto compute_value_matmul_time = [&](double width) {
    return roofline_.compute_matmul_time({key_count, width / shard_.head_count, key_count, batch},
                                         Precision::Bf16);
  };
  const OperatorCost softmax =
      compute_elementwise_cost(batch * key_count * key_count, kSoftmaxAndDropoutTraffic, 2);
  return compute_ring_attention_cost(
      compute_score_matmul_time(shard_.query_width) + softmax.forward.compute_time +
          compute_value_matmul_time(shard_.context_width),
      compute_score_matmul_time(shard_.context_width) + compute_value_matmul_time(shard_.context_width) +
          softmax.backward.compute_time + compute_value_matmul_time(shard_.query_width) * 2);
}

/// Models cp attention steps; in each step except the last, keys and values are sent to the next rank. The
/// backward pass also sends their gradients.
OperatorCost OperatorCostModel::compute_ring_attention_cost(Seconds forward_step,
                                                            Seconds backward_step) const {
  const int shift_count = parallelism_.cp - 1;
  const auto make_ring_work = [&](Seconds step, double sent_width, double merged_width) {
    PassWork work{step + roofline_.compute_elementwise_time(token_count_ * merged_width *
                                                            kRingMergeTrafficBytesPerElement) *
                             shift_count};
    const Bytes size = Bytes::from_double(kHalfPrecisionBytes * token_count_ * sent_width);
    add_collective(work, {LayerCollective::Dimension::Cp, Collective::SendRecv, size, shift_count},
                   step * shift_count, true);
    return work;
  };
  return {
      make_ring_work(forward_step, shard_.key_value_width, shard_.context_width),
      make_ring_work(backward_step, 2 * shard_.key_value_width, shard_.query_width + shard_.key_value_width)};
}

}  // namespace fabricast::workload
