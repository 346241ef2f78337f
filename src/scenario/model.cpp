#include "scenario/model.hpp"

#include <format>

namespace fabricast::inline scenario {

std::int64_t Model::count_attention_parameters() const {
  const std::int64_t width = hidden_size;
  const std::int64_t query_width = std::int64_t{heads} * get_head_dim();
  const std::int64_t value_width = v_head_dim.value_or(get_head_dim());
  const std::int64_t output = heads * value_width * width;
  if (kv_rank == 0) {
    const std::int64_t projected_width = query_width + get_kv_head_count() * (get_head_dim() + value_width);
    return width * projected_width + output + (has_biases ? projected_width + width : 0);
  }
  // Multi-head latent attention (DeepSeek-V2, arXiv:2405.04434): each projection passes through a normalized
  // low-rank bottleneck.
  const std::int64_t query = q_rank > 0 ? q_rank * (width + 1 + query_width) : width * query_width;
  const std::int64_t key_value =
      width * (kv_rank + rope_dim) + kv_rank * (1 + heads * (get_head_dim() - rope_dim + value_width));
  return query + key_value + output;
}

std::int64_t Model::count_mlp_parameters(int width) const {
  const std::int64_t inner_width = std::int64_t{width} * (has_gated_mlp() ? 2 : 1);
  return (inner_width + width) * hidden_size + (has_biases ? inner_width + hidden_size : 0);
}

std::int64_t Model::count_embedding_parameters() const { return std::int64_t{vocab_size} * hidden_size; }

std::int64_t Model::count_parameters() const {
  const std::int64_t router = std::int64_t{experts} * hidden_size;
  const std::int64_t norms = (2 * std::int64_t{layers} + 1) * hidden_size * (has_biases ? 2 : 1);
  return layers * count_attention_parameters() +
         (layers - get_sparse_layer_count()) * count_mlp_parameters(ffn_size.value_or(0)) +
         get_sparse_layer_count() *
             ((experts + shared_experts) * count_mlp_parameters(expert_ffn_size) + router) +
         norms + count_embedding_parameters() * (tied_embeddings ? 1 : 2) +
         std::int64_t{learned_positions} * hidden_size;
}

std::int64_t Model::count_active_parameters() const {
  return count_parameters() -
         std::int64_t{layers - dense_layers} * (experts - top_k) * count_mlp_parameters(expert_ffn_size);
}

void declare_params(Params& params, Model& model) {
  constexpr Range kWidthRange(1, 1 << 18);
  constexpr Range kOptionalWidthRange(0, 1 << 18);
  params.add_required("layers", model.layers, "Number of transformer layers", {1, 2048});
  params.add_required("hidden", model.hidden_size, "Hidden size (model dimension)", kWidthRange);
  params.add("ffn", model.ffn_size,
             "Intermediate size of a dense layer's MLP; required if any layer is dense", {1, 1 << 20});
  params.add_required("heads", model.heads, "Number of attention heads", {1, 4096});
  params.add("kv_heads", model.kv_heads,
             "Number of key-value heads, for grouped-query attention (GQA); default: heads", {1, 4096});
  params.add("head_dim", model.head_dim, "Dimension of a query or key head; default: hidden / heads",
             {1, 8192});
  params.add_required("vocab", model.vocab_size, "Vocabulary size, in tokens", {1, 1 << 24});
  params.add("mlp", model.mlp, "MLP activation function; swiglu and geglu add a gate matrix");
  params.add("tied_embeddings", model.tied_embeddings,
             "The input embedding and the output layer share their weights");
  params.add("biases", model.has_biases, "Linear and normalization layers have bias terms");
  params.add("learned_positions", model.learned_positions,
             "Number of learned position embeddings; 0 if there are none", {0, 1 << 24});
  params.add("max_seq_len", model.max_seq_len,
             "Maximum sequence length, in tokens; it limits the default seq_len", {1, 1 << 30});
  params.add("experts", model.experts,
             "Routed experts per mixture-of-experts (MoE) layer; 0 for a dense model", {0, 4096});
  params.add("top_k", model.top_k, "Number of experts that each token is routed to", {0, 4096});
  params.add("expert_ffn", model.expert_ffn_size, "Intermediate size of one expert's MLP",
             kOptionalWidthRange);
  params.add("shared_experts", model.shared_experts, "Number of shared experts, which process every token",
             {0, 256});
  params.add("dense_layers", model.dense_layers, "Number of dense (non-MoE) layers in an MoE model",
             {0, 2048});
  params.add("expert_groups", model.expert_groups,
             "Node-limited routing: number of equal-sized expert groups", {1, 256});
  params.add("top_groups", model.top_groups,
             "Node-limited routing: maximum number of expert groups per token; default: all", {1, 256});
  params.add("q_rank", model.q_rank,
             "Multi-head latent attention (MLA): rank of the query compression (q_lora_rank)",
             kOptionalWidthRange);
  params.add("kv_rank", model.kv_rank,
             "MLA: rank of the key-value compression (kv_lora_rank); 0 disables MLA", kOptionalWidthRange);
  params.add("rope_dim", model.rope_dim,
             "MLA: the part of head_dim that has rotary position embedding (qk_rope_head_dim)", {0, 8192});
  params.add("v_head_dim", model.v_head_dim, "Dimension of a value head; default: head_dim", {1, 8192});
}

void validate_model(const Model& model) {
  const auto require_condition = [&](bool condition, std::string_view key, const std::string& cause,
                                     const char* fix) {
    if (!condition) throw InputError(model.origins.get_location(key), cause, fix);
  };
  require_condition(model.head_dim || model.hidden_size % model.heads == 0, "heads",
                    std::format("hidden = {} is not divisible by heads = {}", model.hidden_size, model.heads),
                    "give head_dim");
  require_condition(
      model.heads % model.get_kv_head_count() == 0, "kv_heads",
      std::format("heads = {} is not divisible by kv_heads = {}", model.heads, model.get_kv_head_count()),
      "make kv_heads a divisor of heads");
  require_condition(model.ffn_size || (model.experts > 0 && model.dense_layers == 0), "ffn",
                    "the model has dense layers but no ffn", "give ffn, the intermediate size of the MLP");
  require_condition(model.dense_layers <= model.layers, "dense_layers", "dense_layers is more than layers",
                    "lower dense_layers");
  require_condition(model.experts == 0 || (model.top_k > 0 && model.expert_ffn_size > 0), "experts",
                    "a model with experts needs top_k and expert_ffn", "give both");
  validate_token_routing(model.make_token_routing({}), model.origins);
  require_condition(model.rope_dim <= model.get_head_dim(), "rope_dim", "rope_dim is more than head_dim",
                    "lower rope_dim");
}

}  // namespace fabricast::inline scenario
