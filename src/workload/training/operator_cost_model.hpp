// Computes the kernel-level cost of a transformer's operators for one parallelism configuration, including
// tensor-parallel collectives (Shoeybi et al., arXiv:1909.08053; Korthikanti et al., arXiv:2205.05198).
#pragma once

#include "workload/training/model_shard.hpp"
#include "workload/training/pass_work.hpp"

namespace fabricast::workload {

/// Bytes that element-wise kernels read and write for each element.
struct MemoryTrafficPerElement {
  double forward_bytes;
  double backward_bytes;
};

class OperatorCostModel {
 public:
  /// With `split_backward`, weight gradients are computed in a separate pass.
  OperatorCostModel(const TrainingSpec& spec, const ParallelismConfig& parallelism, const ModelShard& shard,
                    const Roofline& roofline, bool split_backward)
      : spec_(spec),
        parallelism_(parallelism),
        shard_(shard),
        roofline_(roofline),
        split_backward_(split_backward),
        token_count_(parallelism.get_local_token_count()) {}

  /// Returns the cost of one dense or sparse layer. The backward cost includes recomputation.
  OperatorCost compute_layer_cost(bool is_sparse) const;
  OperatorCost compute_embedding_cost() const;
  OperatorCost compute_head_cost() const;

  /// Returns a tensor-parallel collective over one micro-batch's residual stream.
  LayerCollective make_tp_collective(Collective collective) const {
    return make_tp_collective(collective, shard_.hidden_size * kHalfPrecisionBytes);
  }

 private:
  struct MatrixShape {
    double input_width = 0;
    double output_width = 0;
    /// True if the matrix has an adapter in a LoRA job.
    bool has_adapter = false;
  };
  struct LinearTimes {
    Seconds forward;
    Seconds input_gradient;
    Seconds weight_gradient;
  };

  bool has_frozen_weights() const { return spec_.lora_rank > 0; }
  PassWork& get_weight_gradient_work(OperatorCost& costs) const {
    return split_backward_ ? costs.weight_gradients : costs.backward;
  }
  LayerCollective make_tp_collective(Collective collective, double token_bytes) const;

  LinearTimes compute_linear_times(double row_count, const MatrixShape& matrix, Precision precision,
                                   double batch = 1) const;
  OperatorCost to_operator_cost(const LinearTimes& times) const;
  OperatorCost compute_elementwise_cost(double element_count, MemoryTrafficPerElement traffic,
                                        int kernel_count) const;
  /// Returns the cost of casting a matmul's inputs and output gradients to FP8.
  OperatorCost compute_cast_cost(double input_count, double output_count) const;
  OperatorCost compute_activation_cost(double row_count, const MlpShard& mlp) const;
  /// Adds `layer_collective` and its adjacent `compute` to `work`; they run concurrently if `overlapped`.
  void add_collective(PassWork& work, LayerCollective layer_collective, Seconds compute,
                      bool overlapped) const;
  /// Returns the cost of a column-parallel matmul, in which each rank takes all inputs and computes a subset
  /// of the outputs.
  OperatorCost compute_column_parallel_cost(const MatrixShape& matrix, Precision precision,
                                            bool overlapped) const;
  OperatorCost compute_column_parallel_cost(const MatrixShape& matrix) const;
  /// Returns the cost of a row-parallel matmul, in which each rank takes a subset of the inputs and computes
  /// a partial sum of the residual stream.
  OperatorCost compute_row_parallel_cost(const MatrixShape& matrix) const;
  OperatorCost compute_mlp_matmul_cost(const MlpShard& mlp) const;

  // Attention operator costs, defined in attention_operators.cpp.
  OperatorCost compute_latent_projection_cost() const;
  OperatorCost compute_qkv_projection_cost() const;
  OperatorCost compute_core_attention_cost() const;
  OperatorCost compute_fused_attention_cost() const;
  OperatorCost compute_unfused_attention_cost() const;
  OperatorCost compute_ring_attention_cost(Seconds forward_step, Seconds backward_step) const;

  // Mixture-of-experts operator costs, defined in expert_operators.cpp.
  OperatorCost compute_routing_cost() const;
  OperatorCost compute_expert_matmul_cost() const;

  const TrainingSpec& spec_;
  const ParallelismConfig& parallelism_;
  const ModelShard& shard_;
  const Roofline& roofline_;
  bool split_backward_;
  double token_count_;
};

}  // namespace fabricast::workload
