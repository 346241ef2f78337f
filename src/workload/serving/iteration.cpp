#include "workload/serving/iteration.hpp"

#include <algorithm>
#include <cmath>

namespace fabricast::workload {
namespace {

// Bytes that element-wise kernels read and write for each element.
constexpr double kFusedNormTrafficBytesPerElement = 8;  // Includes the residual add.
constexpr double kRotaryAndCacheTrafficBytesPerElement = 4;
constexpr double kQuantizationTrafficBytesPerElement = 3;
constexpr double kTokenPermutationTrafficBytesPerElement = 8;  // Token copy to and from its expert.
constexpr double kSamplingTrafficBytesPerElement = 10;
/// Maximum batch size, in tokens, for which vLLM captures CUDA graphs. For a larger batch with prompts, the
/// host launches each kernel separately.
constexpr double kMaxCudaGraphTokens = 512;

ServingBatch make_half_batch(const ServingBatch& batch) {
  return {batch.prompt_token_count / 2, batch.prompt_pair_count / 2, batch.prompt_key_count / 2,
          batch.decode_count / 2,       batch.decode_key_count / 2,  batch.token_count / 2};
}

/// Computes the kernel times of a layer on one GPU.
class ServingKernels {
 public:
  ServingKernels(const Replica& replica, const ServingBatch& batch)
      : replica_(replica),
        model_(replica.spec->model),
        shard_(replica.shard),
        roofline_(replica.roofline),
        batch_(batch) {}

  /// Returns the attention time of one layer, including its normalisations.
  Seconds compute_attention_time() const {
    return roofline_.compute_elementwise_time(
               2 * batch_.token_count * shard_.hidden_size * kFusedNormTrafficBytesPerElement, 2) +
           (shard_.latent_width > 0 ? compute_mla_time() : compute_standard_attention_time()) +
           compute_linear_time(batch_.token_count, shard_.context_width, shard_.hidden_size);
  }

  Seconds compute_dense_mlp_time() const { return compute_mlp_time(batch_.token_count, shard_.dense_mlp, 1); }

  Seconds compute_router_and_shared_expert_time() const {
    return roofline_.compute_matmul_time({batch_.token_count, 1.0 * model_.experts, shard_.hidden_size},
                                         Precision::Bf16) +
           roofline_.compute_elementwise_time(batch_.token_count * model_.experts *
                                              kSamplingTrafficBytesPerElement) +
           (shard_.shared_mlp.width > 0 ? compute_mlp_time(batch_.token_count, shard_.shared_mlp, 1)
                                        : Seconds());
  }

  /// Returns the routed experts' time on the most loaded GPU, for `mean_token_count` tokens per group. Only
  /// experts that receive a token are read from memory.
  Seconds compute_expert_time(double mean_token_count) const {
    const PoolLayout& layout = replica_.layout;
    const double expected_row_count =
        mean_token_count * layout.get_group_count() * model_.top_k / layout.ep * replica_.max_expert_load;
    // The maximum of n Poisson counts is about sqrt(2 ln n) standard deviations above their mean.
    const double row_count =
        std::max(1.0, expected_row_count + std::sqrt(2 * std::log(layout.ep) * expected_row_count));
    const double active_expert_count =
        std::max(1.0, -shard_.expert_count * std::expm1(-row_count / shard_.expert_count));
    return compute_mlp_time(row_count, shard_.expert_mlp, active_expert_count) /
               replica_.spec->stack.expert_efficiency +
           roofline_.compute_elementwise_time(
               row_count * shard_.hidden_size * kTokenPermutationTrafficBytesPerElement, 2);
  }

  Seconds compute_head_time() const {
    const double row_count = batch_.decode_count + 1;
    return roofline_.compute_matmul_time({row_count, shard_.vocab_size, shard_.hidden_size},
                                         Precision::Bf16) +
           roofline_.compute_elementwise_time(row_count * model_.vocab_size * kSamplingTrafficBytesPerElement,
                                              3);
  }

 private:
  /// Returns the time of a linear layer whose `row_count` rows are distributed over `matrix_count` matrices
  /// of `input_width` x `output_width`.
  Seconds compute_linear_time(double row_count, double input_width, double output_width,
                              double matrix_count = 1) const {
    const Precision precision = replica_.spec->precision;
    return roofline_.compute_matmul_time({row_count / matrix_count, output_width, input_width, matrix_count},
                                         precision) +
           (precision == Precision::Fp8 ? roofline_.compute_elementwise_time(
                                              row_count * input_width * kQuantizationTrafficBytesPerElement)
                                        : Seconds());
  }

  Seconds compute_mlp_time(double row_count, const MlpShard& widths, double matrix_count) const {
    return compute_linear_time(row_count, shard_.hidden_size, widths.projection_width, matrix_count) +
           roofline_.compute_elementwise_time(row_count * kHalfPrecisionBytes *
                                              (widths.projection_width + widths.width)) +
           compute_linear_time(row_count, widths.width, shard_.hidden_size, matrix_count);
  }

  Seconds compute_prompt_attention_time() const {
    if (batch_.prompt_token_count == 0) return {};
    const double width = shard_.query_width + shard_.context_width;
    return roofline_.compute_fused_attention_time(
        Flops(2 * batch_.prompt_pair_count * width),
        kHalfPrecisionBytes *
            (batch_.prompt_token_count * width + batch_.prompt_key_count * shard_.key_value_width));
  }

  /// Returns the attention time of the batch's decodes. `width` is the combined query and output width over
  /// all heads.
  Seconds compute_decode_attention_time(double width) const {
    if (batch_.decode_count == 0) return {};
    return roofline_.compute_fused_attention_time(
        Flops(2 * batch_.decode_key_count * width),
        batch_.decode_key_count * replica_.kv_bytes_per_token_layer +
            batch_.decode_count * width * kHalfPrecisionBytes);
  }

  Seconds compute_standard_attention_time() const {
    const double projection_width = shard_.query_width + shard_.key_value_width;
    return compute_linear_time(batch_.token_count, shard_.hidden_size, projection_width) +
           roofline_.compute_elementwise_time(batch_.token_count * projection_width *
                                              kRotaryAndCacheTrafficBytesPerElement) +
           compute_prompt_attention_time() +
           compute_decode_attention_time(shard_.query_width + shard_.context_width);
  }

  Seconds compute_mla_time() const {
    const double kv_rank = model_.kv_rank;
    const double rotary_width = shard_.head_count * model_.rope_dim;
    const double expanded_width = shard_.key_value_width - rotary_width;
    Seconds time =
        compute_linear_time(batch_.token_count, shard_.hidden_size, shard_.latent_width) +
        compute_linear_time(batch_.token_count, model_.q_rank > 0 ? model_.q_rank : shard_.hidden_size,
                            shard_.query_width) +
        roofline_.compute_elementwise_time(
            batch_.token_count * (shard_.latent_width + rotary_width) * kRotaryAndCacheTrafficBytesPerElement,
            3);
    if (batch_.prompt_token_count > 0) {
      time += compute_linear_time(batch_.prompt_key_count, kv_rank, expanded_width) +
              roofline_.compute_elementwise_time(batch_.prompt_key_count * shard_.query_width *
                                                 kRotaryAndCacheTrafficBytesPerElement) +
              compute_prompt_attention_time();
    }
    if (batch_.decode_count > 0) {
      // Queries are projected into the latent space, and outputs are projected back.
      const double head_width = expanded_width / shard_.head_count / 2;
      time += roofline_.compute_matmul_time({batch_.decode_count, kv_rank, head_width, shard_.head_count},
                                            Precision::Bf16) +
              compute_decode_attention_time(2 * shard_.head_count * kv_rank + rotary_width) +
              roofline_.compute_matmul_time({batch_.decode_count, head_width, kv_rank, shard_.head_count},
                                            Precision::Bf16);
    }
    return time;
  }

  const Replica& replica_;
  const Model& model_;
  const ModelShard& shard_;
  const Roofline& roofline_;
  ServingBatch batch_;
};

/// Returns the time of a sparse layer with two-batch overlap.
Seconds compute_overlapped_layer_time(const Replica& replica, const TransferTimes& times,
                                      const ServingBatch& batch, double mean_token_count) {
  const ServingKernels half_kernels(replica, make_half_batch(batch));
  const double token_count = batch.token_count / 2;
  const Seconds non_expert_time =
      (half_kernels.compute_attention_time() + half_kernels.compute_router_and_shared_expert_time()) *
          times.compute_slowdown +
      times[ServingTransfer::Tp].interpolate(token_count);
  const Seconds expert_time = half_kernels.compute_expert_time(mean_token_count / 2) * times.compute_slowdown;
  const Seconds transfer_time = times[ServingTransfer::Ep].interpolate(token_count);
  if (replica.get_routing(token_count).kernel == ExpertKernel::LowLatency)
    return (expert_time + std::max(non_expert_time, transfer_time)) * 2;
  return std::max((non_expert_time + expert_time) * (1 + replica.spec->stack.overlap_slowdown),
                  transfer_time) *
         2;
}

}  // namespace

void ServingBatch::add_prompt(double chunk_size, double cached_token_count) {
  prompt_token_count += chunk_size;
  prompt_pair_count += chunk_size * (cached_token_count + chunk_size / 2);
  prompt_key_count += cached_token_count + chunk_size;
  token_count += chunk_size;
}

void ServingBatch::add_decodes(double request_count, double key_count) {
  decode_count += request_count;
  decode_key_count += key_count;
  token_count += request_count;
}

void ServingBatch::merge_fieldwise_max(const ServingBatch& other) {
  for (double ServingBatch::* field :
       {&ServingBatch::prompt_token_count, &ServingBatch::prompt_pair_count, &ServingBatch::prompt_key_count,
        &ServingBatch::decode_count, &ServingBatch::decode_key_count, &ServingBatch::token_count})
    this->*field = std::max(this->*field, other.*field);
}

Seconds compute_iteration_time(const Replica& replica, const TransferTimes& times, const ServingBatch& batch,
                               double mean_token_count) {
  const Model& model = replica.spec->model;
  const ServingKernels kernels(replica, batch);
  const Seconds attention_time = kernels.compute_attention_time();
  const Seconds all_reduce_time = times[ServingTransfer::Tp].interpolate(batch.token_count);

  Seconds total_layer_time;
  if (const int dense_layer_count = model.layers - model.get_sparse_layer_count(); dense_layer_count > 0)
    total_layer_time +=
        ((attention_time + kernels.compute_dense_mlp_time()) * times.compute_slowdown + all_reduce_time * 2) *
        dense_layer_count;
  if (model.get_sparse_layer_count() > 0) {
    // With a dispatch, a reduce-scatter and an all-gather replace the two all-reduces.
    Seconds layer_time = (attention_time + kernels.compute_router_and_shared_expert_time() +
                          kernels.compute_expert_time(mean_token_count)) *
                             times.compute_slowdown +
                         all_reduce_time +
                         (replica.uses_dispatch() ? times[ServingTransfer::Ep].interpolate(batch.token_count)
                                                  : all_reduce_time);
    if (batch.prompt_token_count > 0 && batch.token_count > kMaxCudaGraphTokens)
      layer_time += Seconds(to_seconds(replica.spec->stack.routing_overhead));
    if (replica.uses_two_batch_overlap)
      layer_time =
          std::min(layer_time, compute_overlapped_layer_time(replica, times, batch, mean_token_count));
    total_layer_time += layer_time * model.get_sparse_layer_count();
  }
  // Scale the layer time to `max_stage_layer_count` layers per stage, because the largest stage determines
  // the pipeline's throughput.
  const int stage_count = replica.layout.pp;
  return total_layer_time * (1.0 * stage_count * replica.max_stage_layer_count / model.layers) +
         kernels.compute_head_time() * times.compute_slowdown +
         times[ServingTransfer::Pp].interpolate(batch.token_count) * (stage_count - 1) +
         Seconds(to_seconds(replica.spec->stack.step_overhead)) * stage_count;
}

}  // namespace fabricast::workload
