#include "workload/training/memory_usage.hpp"

#include <algorithm>
#include <cmath>

#include "workload/training/model_shard.hpp"
#include "workload/training/pipeline_schedule.hpp"

namespace fabricast::workload {
namespace {

constexpr double kOptimizerStateBytesPerParameter = 3 * 4;   // FP32 Adam moments and master weight.
constexpr double kStoredBytesPerAttentionScore = 2 + 1 + 2;  // Softmax, dropout mask and output.
constexpr double kStoredBytesPerLogit = 2 + 4;

/// The activations of one micro-batch that one layer saves for its backward pass.
struct SavedActivations {
  double total_bytes = 0;
  /// The part of `total_bytes` that is still stored with recomputation.
  double retained_bytes = 0;
};

SavedActivations compute_saved_activations(const TrainingSpec& spec, const ModelShard& shard,
                                           const ParallelismConfig& parallelism, bool is_sparse) {
  const double matmul_input_bytes = parallelism.precision == Precision::Fp8 ? 1 : kHalfPrecisionBytes;
  const double token_count = parallelism.get_local_token_count();
  const double residual_elements = parallelism.get_residual_token_count() * shard.hidden_size;
  const double expert_row_count = is_sparse ? shard.expert_row_count : 0;
  const MlpShard& mlp = is_sparse ? shard.shared_mlp : shard.dense_mlp;

  const double score_bytes = spec.stack.flash_attention ? 0
                                                        : kStoredBytesPerAttentionScore * shard.head_count *
                                                              token_count * parallelism.seq_len;
  // Outputs of normalisations, activation functions and attention projections, which have a low recomputation
  // cost per byte.
  const double recomputable_bytes =
      matmul_input_bytes *
          (2 * residual_elements + token_count * mlp.width + expert_row_count * shard.expert_mlp.width) +
      kHalfPrecisionBytes * token_count * (shard.query_width + shard.key_value_width);
  const double other_bytes =
      kHalfPrecisionBytes *
          (2 * residual_elements + parallelism.get_residual_token_count() * shard.latent_width +
           token_count * (shard.context_width + mlp.projection_width) +
           expert_row_count * shard.expert_mlp.projection_width) +
      matmul_input_bytes * expert_row_count * shard.hidden_size;
  const double total_bytes = score_bytes + recomputable_bytes + other_bytes;
  if (parallelism.recompute == Recompute::None) return {total_bytes, total_bytes};
  if (parallelism.recompute == Recompute::Full)
    return {total_bytes,
            std::lerp(total_bytes, kHalfPrecisionBytes * residual_elements, parallelism.recompute_share)};
  if (const double fraction = spec.stack.selective_recompute_fraction; fraction > 0)
    return {total_bytes, std::max(kHalfPrecisionBytes * residual_elements,
                                  score_bytes + (recomputable_bytes + other_bytes) * (1 - fraction))};
  return {total_bytes, total_bytes - (shard.latent_width > 0 ? recomputable_bytes : score_bytes)};
}

double compute_activation_bytes(const TrainingSpec& spec, const ModelShard& shard,
                                const ParallelismConfig& parallelism, int stage) {
  const ModelChunk chunk = get_resident_layers(spec.model, parallelism, stage);
  const SavedActivations dense = compute_saved_activations(spec, shard, parallelism, false);
  const SavedActivations sparse =
      chunk.sparse_layer_count > 0 ? compute_saved_activations(spec, shard, parallelism, true) : dense;
  const double in_flight_pass_count =
      static_cast<double>(count_passes_in_flight(parallelism, stage)) / parallelism.get_chunk_count();
  const double logit_bytes =
      chunk.has_head ? kStoredBytesPerLogit * parallelism.get_local_token_count() * shard.vocab_size : 0;
  // Add `total_bytes` - `retained_bytes` once, for the recomputed activations of the layer that is in its
  // backward pass.
  return in_flight_pass_count * (chunk.get_dense_layer_count() * dense.retained_bytes +
                                 chunk.sparse_layer_count * sparse.retained_bytes) +
         (sparse.total_bytes - sparse.retained_bytes) + logit_bytes;
}

double compute_state_bytes(const TrainingSpec& spec, const ModelShard& shard,
                           const ParallelismConfig& parallelism, const ModelChunk& chunk) {
  const auto count_resident = [&](const ParameterCount& count, bool sharded) {
    return sharded ? count.get_sharded_count(parallelism) : count.get_total_count();
  };
  const ParameterCount trainable = shard.count_trainable_parameters(chunk);
  return kHalfPrecisionBytes *
             count_resident(shard.count_parameters(chunk), parallelism.has_sharded_weights()) +
         spec.stack.gradient_element_size.to_double() *
             count_resident(trainable, parallelism.has_sharded_gradients()) +
         kOptimizerStateBytesPerParameter * trainable.get_sharded_count(parallelism);
}

/// Returns the bytes of unsharded copies: the embedding and head, the current layer and the prefetched
/// layers.
double compute_gathered_bytes(const TrainingSpec& spec, const ModelShard& shard,
                              const ParallelismConfig& parallelism) {
  if (!parallelism.has_sharded_gradients()) return 0;
  const ModelChunk layer{1, false, false, spec.model.get_sparse_layer_count() > 0 ? 1 : 0};
  const double gradient_bytes = spec.stack.gradient_element_size.to_double() *
                                shard.count_trainable_parameters(layer).get_total_count();
  if (!parallelism.has_sharded_weights()) return gradient_bytes;
  const int layer_count =
      std::min(spec.model.layers, 1 + (parallelism.has_overlap(Overlap::Dp) ? spec.prefetch_layer_count : 0));
  return gradient_bytes + kHalfPrecisionBytes * (shard.count_parameters({0, true, true}) +
                                                 shard.count_parameters(layer) * layer_count)
                                                    .get_total_count();
}

}  // namespace

MemoryUsage estimate_memory_usage(const TrainingSpec& spec, const ParallelismConfig& parallelism) {
  const ModelShard shard(spec, parallelism);
  MemoryUsage peak;
  for (const int stage : get_bottleneck_stages(parallelism)) {
    const double state =
        compute_state_bytes(spec, shard, parallelism, get_resident_layers(spec.model, parallelism, stage));
    const double transient_bytes = compute_gathered_bytes(spec, shard, parallelism) +
                                   compute_activation_bytes(spec, shard, parallelism, stage);
    peak.model_state_bytes = std::max(peak.model_state_bytes, Bytes::from_double(state));
    peak.total_bytes = std::max(peak.total_bytes, Bytes::from_double(state + transient_bytes));
  }
  return peak;
}

}  // namespace fabricast::workload
