// The shard of a model that one GPU holds under tensor and expert parallelism.
#pragma once

#include "scenario/training.hpp"
#include "workload/training/parallelism_config.hpp"

namespace fabricast::workload {

/// Bytes of an activation or a weight in 16 bits.
constexpr double kHalfPrecisionBytes = 2;
/// Bytes per FP8 element, including a 32-bit scale per 128 elements.
constexpr double kScaledFp8Bytes = 1 + 4.0 / 128;

struct ParameterCount {
  double common_parameter_count = 0;
  double expert_parameter_count = 0;

  double get_total_count() const { return common_parameter_count + expert_parameter_count; }
  double get_count(WeightKind weight_kind) const {
    return weight_kind == WeightKind::Common ? common_parameter_count : expert_parameter_count;
  }
  /// Returns the parameters per GPU when they are sharded.
  double get_sharded_count(const ParallelismConfig& parallelism) const {
    return common_parameter_count / parallelism.get_shard_count(WeightKind::Common) +
           expert_parameter_count / parallelism.get_shard_count(WeightKind::Experts);
  }
  ParameterCount operator+(const ParameterCount& other) const {
    return {common_parameter_count + other.common_parameter_count,
            expert_parameter_count + other.expert_parameter_count};
  }
  ParameterCount operator*(double factor) const {
    return {common_parameter_count * factor, expert_parameter_count * factor};
  }
};

/// An MLP's widths, in elements per token.
struct MlpShard {
  MlpShard(const Model& model, int full_width, int shard_count);

  double width;
  /// Output width of the first matmul: twice `width` for a gated MLP.
  double projection_width;
  double parameter_count;
};

/// The dimensions and parameter counts of one GPU's shard of a model. Widths are in elements per token.
struct ModelShard {
  ModelShard(const TrainingSpec& spec, const ParallelismConfig& parallelism);

  /// Returns the number of parameters of `chunk` on one GPU, including any LoRA adapters.
  ParameterCount count_parameters(const ModelChunk& chunk) const;
  /// Counts the parameters that have gradients: the adapters with LoRA, and otherwise all.
  ParameterCount count_trainable_parameters(const ModelChunk& chunk) const;

  double hidden_size;
  double head_count;
  double query_width;
  /// Combined key and value width. With fewer key-value heads than tp ranks, each rank holds a copy of one
  /// head.
  double key_value_width;
  /// Output width of core attention.
  double context_width;
  /// Width of the MLA latent projections, which are replicated on each tp rank.
  double latent_width;
  double attention_parameter_count;
  MlpShard dense_mlp;
  /// All shared experts, combined into one MLP.
  MlpShard shared_mlp;
  MlpShard expert_mlp;
  double expert_count;
  /// Tokens that the experts of the most loaded GPU process per pass.
  double expert_row_count = 0;
  double vocab_size;

 private:
  double router_parameter_count_;
  double position_parameter_count_;
  /// True if the embedding table is tied to the head and both are on the same GPU, so that it is stored once.
  bool has_tied_head_;
  /// Adapter parameters per layer; 0 without LoRA.
  double dense_adapter_parameter_count_ = 0;
  double sparse_adapter_parameter_count_ = 0;
};

}  // namespace fabricast::workload
