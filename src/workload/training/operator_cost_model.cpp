#include "workload/training/operator_cost_model.hpp"

namespace fabricast::workload {
namespace {

constexpr MemoryTrafficPerElement kNormAndResidualTraffic{4 + 6, 6 + 6};
constexpr MemoryTrafficPerElement kCrossEntropyTraffic{6 + 12, 8 + 6};  // Computed in 32 bits.
constexpr MemoryTrafficPerElement kEmbeddingTraffic{4, 6};
constexpr double kFp8CastTrafficBytesPerElement = 2 + 1 + 1;  // One read; row-major and transposed writes.
constexpr double kAdditionTrafficBytesPerElement = 6;

double get_matmul_input_bytes(Precision precision) {
  return precision == Precision::Fp8 ? 1 : kHalfPrecisionBytes;
}

}  // namespace

OperatorCost OperatorCostModel::compute_layer_cost(bool is_sparse) const {
  const OperatorCost qkv_cost = compute_qkv_projection_cost();
  const OperatorCost core_cost = compute_core_attention_cost();
  OperatorCost pointwise_cost = compute_elementwise_cost(
      2 * parallelism_.get_residual_token_count() * shard_.hidden_size, kNormAndResidualTraffic, 4);
  OperatorCost sum = compute_latent_projection_cost();
  sum.add(qkv_cost);
  sum.add(compute_row_parallel_cost({shard_.context_width, shard_.hidden_size, true}));
  if (const MlpShard& mlp = is_sparse ? shard_.shared_mlp : shard_.dense_mlp; mlp.width > 0) {
    sum.add(compute_mlp_matmul_cost(mlp));
    pointwise_cost.add(compute_activation_cost(token_count_, mlp));
  }
  if (is_sparse) {
    sum.add(compute_routing_cost());
    sum.add(compute_expert_matmul_cost());
    pointwise_cost.add(compute_activation_cost(shard_.expert_row_count, shard_.expert_mlp));
  }
  sum.add(pointwise_cost);
  const Seconds non_core_time = sum.forward.get_total_compute_time();
  sum.add(core_cost);

  if (parallelism_.recompute == Recompute::Full)
    sum.backward.add(sum.forward.make_scaled_copy(parallelism_.recompute_share));
  if (parallelism_.recompute != Recompute::Selective) return sum;
  if (spec_.stack.selective_recompute_fraction > 0) {
    sum.backward.compute_time += non_core_time * spec_.stack.selective_recompute_fraction;
  } else if (shard_.latent_width > 0) {
    // Recompute the same operators as DeepSeek-V3 (arXiv:2412.19437, sections 3.2.3 and 3.3.3).
    sum.backward.add(qkv_cost.forward);
    sum.backward.add(pointwise_cost.forward);
  } else {
    sum.backward.add(core_cost.forward);
  }
  return sum;
}

OperatorCost OperatorCostModel::compute_embedding_cost() const {
  OperatorCost sum = compute_elementwise_cost(token_count_ * shard_.hidden_size, kEmbeddingTraffic, 2);
  if (parallelism_.sequence_parallel) {
    add_collective(sum.forward, make_tp_collective(Collective::ReduceScatter), {}, false);
    add_collective(sum.backward, make_tp_collective(Collective::AllGather), {}, false);
  } else {
    add_collective(sum.forward, make_tp_collective(Collective::AllReduce), {}, false);
  }
  if (has_frozen_weights()) sum.backward = {};
  return sum;
}

OperatorCost OperatorCostModel::compute_head_cost() const {
  OperatorCost sum =
      compute_column_parallel_cost({shard_.hidden_size, shard_.vocab_size}, Precision::Bf16, false);
  sum.add(compute_elementwise_cost(token_count_ * shard_.vocab_size, kCrossEntropyTraffic, 4));
  return sum;
}

LayerCollective OperatorCostModel::make_tp_collective(Collective collective, double token_bytes) const {
  return {LayerCollective::Dimension::Tp, collective, Bytes::from_double(token_count_ * token_bytes)};
}

OperatorCostModel::LinearTimes OperatorCostModel::compute_linear_times(double row_count,
                                                                       const MatrixShape& matrix,
                                                                       Precision precision,
                                                                       double batch) const {
  const auto compute_matmul_times = [&](double input_width, double output_width,
                                        Precision format) -> LinearTimes {
    const Seconds accumulation_time = roofline_.compute_elementwise_time(
        batch * input_width * output_width * spec_.stack.gradient_element_size.to_double(), 0);
    return {roofline_.compute_matmul_time({row_count, output_width, input_width, batch}, format),
            roofline_.compute_matmul_time({row_count, input_width, output_width, batch}, format),
            roofline_.compute_matmul_time({input_width, output_width, row_count, batch}, format) +
                accumulation_time};
  };
  LinearTimes times = compute_matmul_times(matrix.input_width, matrix.output_width, precision);
  if (has_frozen_weights()) times.weight_gradient = {};
  if (!has_frozen_weights() || !matrix.has_adapter) return times;
  const LinearTimes down = compute_matmul_times(matrix.input_width, spec_.lora_rank, Precision::Bf16);
  const LinearTimes up = compute_matmul_times(spec_.lora_rank, matrix.output_width, Precision::Bf16);
  return {times.forward + down.forward + up.forward +
              roofline_.compute_elementwise_time(row_count * matrix.output_width *
                                                 kAdditionTrafficBytesPerElement),
          times.input_gradient + down.input_gradient + up.input_gradient +
              roofline_.compute_elementwise_time(row_count * matrix.input_width *
                                                 kAdditionTrafficBytesPerElement),
          down.weight_gradient + up.weight_gradient};
}

OperatorCost OperatorCostModel::to_operator_cost(const LinearTimes& times) const {
  OperatorCost sum{{times.forward}, {times.input_gradient}};
  get_weight_gradient_work(sum).compute_time += times.weight_gradient;
  return sum;
}

OperatorCost OperatorCostModel::compute_elementwise_cost(double element_count,
                                                         MemoryTrafficPerElement traffic,
                                                         int kernel_count) const {
  return {{roofline_.compute_elementwise_time(element_count * traffic.forward_bytes, kernel_count)},
          {roofline_.compute_elementwise_time(element_count * traffic.backward_bytes, kernel_count)}};
}

OperatorCost OperatorCostModel::compute_cast_cost(double input_count, double output_count) const {
  if (parallelism_.precision != Precision::Fp8) return {};
  return {{roofline_.compute_elementwise_time(input_count * kFp8CastTrafficBytesPerElement)},
          {roofline_.compute_elementwise_time(output_count * kFp8CastTrafficBytesPerElement)}};
}

OperatorCost OperatorCostModel::compute_activation_cost(double row_count, const MlpShard& mlp) const {
  return compute_elementwise_cost(row_count,
                                  {kHalfPrecisionBytes * (mlp.projection_width + mlp.width),
                                   kHalfPrecisionBytes * (2 * mlp.projection_width + mlp.width)},
                                  1);
}

void OperatorCostModel::add_collective(PassWork& work, LayerCollective layer_collective, Seconds compute,
                                       bool overlapped) const {
  const int member_count = std::array{parallelism_.tp, parallelism_.cp,
                                      parallelism_.ep}[static_cast<std::size_t>(layer_collective.dimension)];
  if (member_count > 1 && overlapped) {
    const double sent_bytes = layer_collective.size.to_double() * layer_collective.repeat_count *
                              compute_ring_send_fraction(layer_collective.collective, member_count);
    layer_collective.overlapped_compute = compute;
    work.compute_time += roofline_.compute_overlap_penalty(sent_bytes);
  } else {
    work.compute_time += compute;
  }
  if (member_count > 1) work.add(layer_collective);
}

OperatorCost OperatorCostModel::compute_column_parallel_cost(const MatrixShape& matrix, Precision precision,
                                                             bool overlapped) const {
  const LinearTimes times = compute_linear_times(token_count_, matrix, precision);
  if (!parallelism_.sequence_parallel) {
    OperatorCost sum = to_operator_cost(times);
    add_collective(sum.backward,
                   make_tp_collective(Collective::AllReduce, matrix.input_width * kHalfPrecisionBytes), {},
                   false);
    return sum;
  }
  const LayerCollective gather =
      make_tp_collective(Collective::AllGather, matrix.input_width * get_matmul_input_bytes(precision));
  const LayerCollective scatter =
      make_tp_collective(Collective::ReduceScatter, matrix.input_width * kHalfPrecisionBytes);
  OperatorCost sum;
  add_collective(sum.forward, gather, times.forward, overlapped);
  // The input is stored sharded, so the backward pass repeats `gather` for the weight gradient.
  if (split_backward_ || has_frozen_weights()) {
    add_collective(sum.backward, scatter, times.input_gradient, overlapped);
    if (times.weight_gradient > Seconds())
      add_collective(get_weight_gradient_work(sum), gather, times.weight_gradient, overlapped);
  } else {
    // `gather` is independent of the input-gradient matmul and `scatter` of the weight-gradient matmul, so
    // both overlap regardless of `overlapped`.
    add_collective(sum.backward, gather, times.input_gradient, true);
    add_collective(sum.backward, scatter, times.weight_gradient, true);
  }
  return sum;
}

OperatorCost OperatorCostModel::compute_column_parallel_cost(const MatrixShape& matrix) const {
  OperatorCost sum =
      compute_column_parallel_cost(matrix, parallelism_.precision, parallelism_.has_overlap(Overlap::Tp));
  sum.add(compute_cast_cost(parallelism_.get_residual_token_count() * matrix.input_width,
                            token_count_ * matrix.output_width));
  return sum;
}

OperatorCost OperatorCostModel::compute_row_parallel_cost(const MatrixShape& matrix) const {
  const bool overlapped = parallelism_.has_overlap(Overlap::Tp);
  const LinearTimes times = compute_linear_times(token_count_, matrix, parallelism_.precision);
  OperatorCost sum = compute_cast_cost(token_count_ * matrix.input_width,
                                       parallelism_.get_residual_token_count() * matrix.output_width);
  get_weight_gradient_work(sum).compute_time += times.weight_gradient;
  if (parallelism_.sequence_parallel) {
    add_collective(sum.forward, make_tp_collective(Collective::ReduceScatter), times.forward, overlapped);
    add_collective(sum.backward,
                   make_tp_collective(Collective::AllGather,
                                      shard_.hidden_size * get_matmul_input_bytes(parallelism_.precision)),
                   times.input_gradient, overlapped);
  } else {
    add_collective(sum.forward, make_tp_collective(Collective::AllReduce), times.forward, false);
    sum.backward.compute_time += times.input_gradient;
  }
  return sum;
}

OperatorCost OperatorCostModel::compute_mlp_matmul_cost(const MlpShard& mlp) const {
  const bool has_adapter = spec_.lora_targets == LoraTargets::All;
  OperatorCost sum = compute_column_parallel_cost({shard_.hidden_size, mlp.projection_width, has_adapter});
  sum.add(compute_row_parallel_cost({mlp.width, shard_.hidden_size, has_adapter}));
  return sum;
}

}  // namespace fabricast::workload
