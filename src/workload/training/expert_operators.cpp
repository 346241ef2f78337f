// Costs of the routed part of a sparse layer, on the GPU with the highest expert load, since the combine
// waits for it. No token is dropped. The backward pass of a combine is a dispatch, and vice versa.
#include <algorithm>

#include "workload/training/operator_cost_model.hpp"

namespace fabricast::workload {
namespace {

/// Memory traffic per token copy for permuting it to its expert and back. The backward pass also reads the
/// outputs for the router's gradients.
constexpr MemoryTrafficPerElement kPermutationTraffic{4 + 4, 4 + 6};

}  // namespace

OperatorCost OperatorCostModel::compute_routing_cost() const {
  const double routed_token_count = parallelism_.get_routed_token_count();
  OperatorCost sum = to_operator_cost(compute_linear_times(
      routed_token_count, {shard_.hidden_size, 1.0 * spec_.model.experts}, Precision::Bf16));
  sum.add(compute_elementwise_cost(shard_.expert_row_count * shard_.hidden_size, kPermutationTraffic, 2));

  const bool uses_fp8 = spec_.stack.fp8_transfers && parallelism_.precision == Precision::Fp8;
  const auto add_to_both_passes = [&](LayerCollective::Dimension group, Collective collective,
                                      double row_count, double element_bytes) {
    for (PassWork* pass : {&sum.forward, &sum.backward})
      add_collective(*pass,
                     {group, collective,
                      Bytes::from_double(std::max(1.0, row_count * shard_.hidden_size * element_bytes))},
                     {}, false);
  };
  add_to_both_passes(LayerCollective::Dimension::Ep, Collective::Dispatch, routed_token_count,
                     uses_fp8 ? kScaledFp8Bytes : kHalfPrecisionBytes);
  add_to_both_passes(LayerCollective::Dimension::Ep, Collective::Combine, routed_token_count,
                     kHalfPrecisionBytes);
  if (parallelism_.etp > 1) {
    add_to_both_passes(LayerCollective::Dimension::Tp, Collective::AllGather, shard_.expert_row_count,
                       kHalfPrecisionBytes);
    add_to_both_passes(LayerCollective::Dimension::Tp, Collective::ReduceScatter, shard_.expert_row_count,
                       kHalfPrecisionBytes);
  }
  // Without sequence parallelism, all-gather the outputs, because each tp rank has routed only 1 / tp of the
  // tokens.
  if (!parallelism_.sequence_parallel)
    add_to_both_passes(LayerCollective::Dimension::Tp, Collective::AllGather, token_count_,
                       kHalfPrecisionBytes);
  const Seconds host_overhead(
      to_seconds(spec_.stack.routing_overhead + spec_.stack.expert_overhead * shard_.expert_count));
  sum.add({{host_overhead}, {host_overhead}});
  return sum;
}

OperatorCost OperatorCostModel::compute_expert_matmul_cost() const {
  const double row_count = shard_.expert_row_count;
  const double efficiency = spec_.stack.expert_efficiency;
  OperatorCost sum;
  for (const MatrixShape& matrix : {MatrixShape{shard_.hidden_size, shard_.expert_mlp.projection_width},
                                    MatrixShape{shard_.expert_mlp.width, shard_.hidden_size}}) {
    const LinearTimes times = compute_linear_times(row_count / shard_.expert_count, matrix,
                                                   parallelism_.precision, shard_.expert_count);
    sum.add(to_operator_cost(
        {times.forward / efficiency, times.input_gradient / efficiency, times.weight_gradient / efficiency}));
    sum.add(compute_cast_cost(row_count * matrix.input_width, row_count * matrix.output_width));
  }
  return sum;
}

}  // namespace fabricast::workload
