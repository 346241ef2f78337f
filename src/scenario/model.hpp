// Transformer architecture and parameter counts.
#pragma once

#include <cstdint>
#include <optional>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"
#include "scenario/token_routing.hpp"

namespace fabricast::inline scenario {

enum class Mlp { Gelu, Swiglu, Geglu, SquaredRelu };
constexpr auto get_enum_names(Mlp /*unused*/) {
  using enum Mlp;
  return make_enum_names<Mlp>(
      {{Gelu, "gelu"}, {Swiglu, "swiglu"}, {Geglu, "geglu"}, {SquaredRelu, "squared-relu"}});
}

struct Model : CatalogEntry {
  int layers = 0;
  int hidden_size = 0;
  std::optional<int> ffn_size;
  int heads = 0;
  std::optional<int> kv_heads;
  std::optional<int> head_dim;
  int vocab_size = 0;
  Mlp mlp = Mlp::Swiglu;
  bool tied_embeddings = false;
  bool has_biases = false;
  int learned_positions = 0;
  std::optional<int> max_seq_len;

  int experts = 0;
  int top_k = 0;
  int expert_ffn_size = 0;
  int shared_experts = 0;
  int dense_layers = 0;
  int expert_groups = 1;
  std::optional<int> top_groups;

  int q_rank = 0;
  int kv_rank = 0;
  int rope_dim = 0;
  std::optional<int> v_head_dim;

  int get_kv_head_count() const { return kv_heads.value_or(heads); }
  int get_head_dim() const { return head_dim.value_or(hidden_size / heads); }
  bool has_gated_mlp() const { return mlp == Mlp::Swiglu || mlp == Mlp::Geglu; }
  int get_sparse_layer_count() const { return experts > 0 ? layers - dense_layers : 0; }
  /// Returns the token routing for `kernel` with balanced expert loads.
  TokenRouting make_token_routing(ExpertKernel kernel) const {
    return {kernel, experts, top_k, expert_groups, top_groups.value_or(expert_groups)};
  }

  std::int64_t count_attention_parameters() const;  // Counts the parameters of one layer.
  std::int64_t count_mlp_parameters(int width) const;
  std::int64_t count_embedding_parameters() const;  // Counts the parameters of one embedding table.
  std::int64_t count_parameters() const;
  /// Returns the number of parameters active per token: count_parameters() minus the `experts` - `top_k`
  /// unselected experts of each MoE layer.
  std::int64_t count_active_parameters() const;
};
void declare_params(Params& params, Model& model);

/// Throws InputError if the model's keys are inconsistent.
void validate_model(const Model& model);

}  // namespace fabricast::inline scenario
