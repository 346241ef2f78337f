#include "workload/training/model_shard.hpp"

#include <algorithm>

#include "workload/collective/token_exchange.hpp"

namespace fabricast::workload {
namespace {

// A LoRA adapter has rank x (input width + output width) parameters (Hu et al., arXiv:2106.09685).
// sum_attention_dimensions() and sum_mlp_dimensions() sum both widths over a layer's matrices, with one
// adapter per matrix as in Hugging Face's PEFT.

double sum_attention_dimensions(const Model& model) {
  const double hidden_size = model.hidden_size;
  const double value_width = model.v_head_dim.value_or(model.get_head_dim());
  const double query_width = 1.0 * model.heads * model.get_head_dim();
  const double query_and_output =
      hidden_size + 2 * model.q_rank + query_width + model.heads * value_width + hidden_size;
  if (model.kv_rank == 0)
    return query_and_output + 2 * hidden_size +
           model.get_kv_head_count() * (model.get_head_dim() + value_width);
  return query_and_output + hidden_size + 2 * model.kv_rank +
         model.heads * (model.get_head_dim() - model.rope_dim + value_width) + model.rope_dim;
}

double sum_mlp_dimensions(const Model& model, int width) {
  return width == 0 ? 0 : (model.has_gated_mlp() ? 3.0 : 2.0) * (model.hidden_size + width);
}

}  // namespace

MlpShard::MlpShard(const Model& model, int full_width, int shard_count)
    : width(divide_round_up(full_width, shard_count)),
      projection_width(model.has_gated_mlp() ? 2 * width : width),
      parameter_count(model.hidden_size * (projection_width + width)) {}

ModelShard::ModelShard(const TrainingSpec& spec, const ParallelismConfig& parallelism)
    : hidden_size(spec.model.hidden_size),
      head_count(divide_round_up(spec.model.heads, parallelism.tp)),
      query_width(head_count * spec.model.get_head_dim()),
      key_value_width(
          static_cast<double>(divide_round_up(spec.model.get_kv_head_count(), parallelism.tp)) *
          (spec.model.get_head_dim() + spec.model.v_head_dim.value_or(spec.model.get_head_dim()))),
      context_width(head_count * spec.model.v_head_dim.value_or(spec.model.get_head_dim())),
      latent_width(spec.model.kv_rank == 0 ? 0
                                           : spec.model.q_rank + spec.model.kv_rank + spec.model.rope_dim),
      attention_parameter_count(latent_width == 0
                                    ? hidden_size * (query_width + key_value_width + context_width)
                                    : hidden_size * latent_width +
                                          (static_cast<double>(spec.model.count_attention_parameters()) -
                                           hidden_size * latent_width) /
                                              parallelism.tp),
      dense_mlp(spec.model, spec.model.ffn_size.value_or(0), parallelism.tp),
      shared_mlp(spec.model, spec.model.shared_experts * spec.model.expert_ffn_size, parallelism.tp),
      expert_mlp(spec.model, spec.model.expert_ffn_size, parallelism.etp),
      expert_count(1.0 * spec.model.experts / parallelism.ep),
      vocab_size(divide_round_up(spec.model.vocab_size, parallelism.tp)),
      router_parameter_count_(hidden_size * spec.model.experts),
      position_parameter_count_(hidden_size * spec.model.learned_positions),
      has_tied_head_(spec.model.tied_embeddings && parallelism.pp == 1) {
  const Model& model = spec.model;
  const double max_expert_load =
      parallelism.routing.load_spread > 0
          ? std::ranges::max(compute_member_loads(parallelism.routing, parallelism.ep))
          : 1;
  expert_row_count = parallelism.get_routed_token_count() * model.top_k * parallelism.etp * max_expert_load;
  const auto count_adapter_parameters = [&](int mlp_width) {
    const double mlp = spec.lora_targets == LoraTargets::All ? sum_mlp_dimensions(model, mlp_width) : 0;
    return spec.lora_rank * (sum_attention_dimensions(model) + mlp) / parallelism.tp;
  };
  dense_adapter_parameter_count_ = count_adapter_parameters(model.ffn_size.value_or(0));
  sparse_adapter_parameter_count_ = count_adapter_parameters(model.shared_experts * model.expert_ffn_size);
}

ParameterCount ModelShard::count_parameters(const ModelChunk& chunk) const {
  const double embedding_parameters = vocab_size * hidden_size;
  // Each layer includes the weights of two normalisations.
  const double layer_parameters =
      chunk.layer_count * (attention_parameter_count + 2 * hidden_size) +
      chunk.get_dense_layer_count() * (dense_mlp.parameter_count + dense_adapter_parameter_count_) +
      chunk.sparse_layer_count *
          (shared_mlp.parameter_count + router_parameter_count_ + sparse_adapter_parameter_count_);
  return {layer_parameters + (chunk.has_embedding ? embedding_parameters + position_parameter_count_ : 0) +
              (chunk.has_head ? hidden_size + (has_tied_head_ ? 0 : embedding_parameters) : 0),
          chunk.sparse_layer_count * expert_count * expert_mlp.parameter_count};
}

ParameterCount ModelShard::count_trainable_parameters(const ModelChunk& chunk) const {
  if (dense_adapter_parameter_count_ == 0) return count_parameters(chunk);
  return {chunk.get_dense_layer_count() * dense_adapter_parameter_count_ +
          chunk.sparse_layer_count * sparse_adapter_parameter_count_};
}

}  // namespace fabricast::workload
