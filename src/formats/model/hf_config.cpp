#include "formats/model/hf_config.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <initializer_list>
#include <optional>

#include "base/strings.hpp"
#include "formats/model/hf_family.hpp"
#include "formats/text/document.hpp"
#include "formats/text/text_file.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Alternative key names that model families use for one parameter, in priority order.
using KeyAliases = std::initializer_list<std::string_view>;

constexpr std::string_view kInlineModelHint =
    "check that this is the model's own config.json, or provide the shape as a table: model = { layers = "
    "..., hidden = ..., ffn = ..., heads = ..., vocab = ... }";

const DocumentNode* find_hf_table(const DocumentNode& parent, KeyAliases names) {
  for (const auto name : names) {
    if (const DocumentNode* child = parent.find_member(name);
        child != nullptr && child->has_kind(DocumentNode::Kind::Table))
      return child;
  }
  return nullptr;
}

/// Returns the table that describes the text model. Multimodal configs nest it up to two levels deep.
const DocumentNode& get_text_model_config(const DocumentNode& config) {
  const DocumentNode* inner =
      find_hf_table(config, {"text_config", "llm_config", "language_config", "thinker_config"});
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): `config` is a node of the parsed document
  return inner == nullptr ? config : get_text_model_config(*inner);
}

/// Reads `node` as an integer count. Also accepts -1, which some files use for "none".
int read_hf_count(const DocumentNode& node) {
  return detail::Codec<int>::read(node.value, node.key, {-1, 1 << 30});
}

class HfReader {
 public:
  HfReader(const DocumentNode& root, Warnings& warnings)
      : file_location_{root.get_location().file}, warnings_(warnings) {
    const DocumentNode& text = get_text_model_config(root);
    // MPT and DBRX store some keys in the sub-tables attn_config and ffn_config.
    search_tables_ = {&text, find_hf_table(text, {"attn_config"}), find_hf_table(text, {"ffn_config"}),
                      &root};
    std::erase(search_tables_, nullptr);
    model_type_ = get_string({"model_type"});
    family_ = find_hf_family(model_type_);
    if (family_ != nullptr) {
      family_defaults_ = parse_json(std::format("{{{}}}", family_->default_keys_json), file_location_.file);
      for (DocumentNode& member : family_defaults_.children) member.value.location = file_location_;
    }
    declare_params(params_, model_);
    model_.origins.set_section_location(file_location_);
  }

  Model read_model() {
    validate_architecture();
    copy_required_param("layers", {"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
    copy_required_param("hidden", {"hidden_size", "n_embd", "d_model", "n_embed"});
    copy_required_param("heads", {"num_attention_heads", "n_head", "n_heads", "num_heads"});
    copy_required_param("vocab", {"padded_vocab_size", "vocab_size"});
    read_attention();
    read_activation();
    read_experts();
    if (model_.experts == 0 || model_.dense_layers > 0) read_dense_width();
    read_embeddings_and_biases();
    validate_model(model_);
    model_.description = model_type_.empty() ? "from " + file_location_.file
                                             : std::format("{}, from {}", model_type_, file_location_.file);
    return model_;
  }

 private:
  /// Returns the node of kind `node_kind` for the first matching alias in `names`, searching `search_tables_`
  /// and then `family_defaults_`. Returns null if there is none; a JSON null counts as absent.
  const DocumentNode* find_key(KeyAliases names,
                               DocumentNode::Kind node_kind = DocumentNode::Kind::Scalar) const {
    const auto find_in_scope = [&](const DocumentNode& scope) -> const DocumentNode* {
      for (const auto name : names) {
        if (const DocumentNode* node = scope.find_member(name); node != nullptr && node->has_kind(node_kind))
          return node;
      }
      return nullptr;
    };
    for (const DocumentNode* scope : search_tables_) {
      if (const DocumentNode* node = find_in_scope(*scope)) return node;
    }
    return find_in_scope(family_defaults_);
  }
  std::string get_string(KeyAliases names) const {
    const DocumentNode* node = find_key(names);
    return node == nullptr ? "" : to_lower_case(node->value.to_string());
  }
  int get_count(KeyAliases names, int default_value) const {
    const DocumentNode* node = find_key(names);
    return node == nullptr ? default_value : read_hf_count(*node);
  }
  bool get_bool(KeyAliases names, bool default_value) const {
    const DocumentNode* node = find_key(names);
    return node == nullptr ? default_value : detail::Codec<bool>::read(node->value, node->key, {});
  }

  /// Assigns `value` to the Model parameter `key` through its Param declaration, which validates the range.
  void set_param(std::string_view key, const Value& value, std::string source,
                 Provenance provenance = Provenance::Specified) {
    params_.find(key)->assign_value(value);
    model_.origins.set_origin(key, {value.location, provenance, std::move(source)});
  }
  void set_derived_param(std::string_view key, std::int64_t derived_value, const DocumentNode& source_node) {
    set_param(key, {derived_value, source_node.get_location()}, "from " + source_node.key);
  }
  const DocumentNode* copy_param(std::string_view key, KeyAliases names) {
    const DocumentNode* node = find_key(names);
    if (node != nullptr) {
      read_hf_count(*node);  // validate first, so that an error names the file's key
      const bool in_file = node->get_location().line > 0;
      set_param(key, node->value,
                in_file ? node->key : std::format("the default {} of {}", node->key, model_type_));
    }
    return node;
  }
  void copy_required_param(std::string_view key, KeyAliases names) {
    // Accept a family default only for a nested text model, which is saved without its default keys. In any
    // other file a missing key is an error.
    const DocumentNode* node = copy_param(key, names);
    if (node != nullptr && (node->get_location().line > 0 || search_tables_.front() != search_tables_.back()))
      return;
    if (const DocumentNode* list = find_key(names, DocumentNode::Kind::List)) {
      throw InputError(list->get_location(), std::format("{} differs from layer to layer", list->key),
                       "replace the list with one number, the mean over the layers");
    }
    throw InputError(file_location_, std::format("the required key {} is missing", *names.begin()),
                     std::string(kInlineModelHint));
  }
  std::string format_family_source() const {
    return family_ != nullptr ? "model_type " + model_type_ : "guessed: the model_type is unknown";
  }
  Provenance get_family_provenance() const {
    return family_ != nullptr ? Provenance::Specified : Provenance::Assumed;
  }

  void validate_architecture() const;
  void read_attention();
  void read_activation();
  void read_experts();
  void read_dense_layers(const DocumentNode& experts);
  void read_dense_width();
  void read_embeddings_and_biases();

  Location file_location_;
  Warnings& warnings_;
  std::vector<const DocumentNode*> search_tables_;
  std::string model_type_;
  const HfFamily* family_ = nullptr;
  DocumentNode family_defaults_;
  Model model_;
  Params params_;
};

void HfReader::validate_architecture() const {
  const auto throw_unsupported_architecture = [&](const DocumentNode& marker, std::string_view architecture) {
    throw InputError(marker.get_location(),
                     std::format("{} indicates {}, not a decoder-only transformer", marker.key, architecture),
                     "substitute a decoder-only transformer of similar size");
  };
  if (get_bool({"is_encoder_decoder"}, false))
    throw_unsupported_architecture(*find_key({"is_encoder_decoder"}), "an encoder-decoder model");
  for (const DocumentNode& member : search_tables_.front()->children) {
    const bool is_state_space = (member.key.starts_with("mamba_") && !member.key.ends_with("dtype")) ||
                                member.key.starts_with("ssm_") || member.key == "state_size" ||
                                member.key == "hybrid_override_pattern";
    if (is_state_space ||
        (member.key == "model_type" && contains_any(model_type_, {"mamba", "rwkv", "lstm", "recurrent"}))) {
      throw_unsupported_architecture(member, "a state-space or recurrent model");
    }
  }
  if (const DocumentNode* base = find_key({"base_model_name_or_path"});
      base != nullptr && model_type_.empty()) {
    throw InputError(base->get_location(), "this describes an adapter, not a model",
                     std::format("provide the config.json of {}", base->value.to_string()));
  }
  if (const DocumentNode* blocks = find_key({"block_configs"}, DocumentNode::Kind::List)) {
    throw InputError(blocks->get_location(), "block_configs gives each layer its own shape",
                     "substitute a decoder-only transformer of similar size");
  }
}

void HfReader::read_attention() {
  if (const DocumentNode* rank = copy_param("kv_rank", {"kv_lora_rank"});
      rank != nullptr && model_.kv_rank > 0) {
    copy_param("q_rank", {"q_lora_rank"});
    copy_required_param("rope_dim", {"qk_rope_head_dim"});
    const int nope_head_dim = get_count({"qk_nope_head_dim"}, model_.hidden_size / model_.heads);
    set_derived_param("head_dim", std::int64_t{nope_head_dim} + model_.rope_dim, *rank);
    if (copy_param("v_head_dim", {"v_head_dim"}) == nullptr)
      set_derived_param("v_head_dim", nope_head_dim, *rank);
    return;
  }
  copy_param("head_dim", {"head_dim", "kv_channels", "attention_head_dim"});
  copy_param("v_head_dim", {"v_head_dim"});
  // Falcon-7B sets num_kv_heads = 71 but has one KV head: the key applies only to Falcon's new decoder
  // architecture.
  const bool uses_grouped_query =
      get_bool({"new_decoder_architecture"}, false) || find_key({"n_head_kv"}) != nullptr;
  if (!uses_grouped_query && get_bool({"multi_query"}, false)) {
    set_derived_param("kv_heads", 1, *find_key({"multi_query"}));
  } else if (get_string({"attn_type"}) == "multiquery_attention") {
    set_derived_param("kv_heads", 1, *find_key({"attn_type"}));
  } else if (get_bool({"multi_query_attention"}, true)) {
    copy_param("kv_heads", {"num_key_value_heads", "num_kv_heads", "n_head_kv", "kv_n_heads", "n_kv_heads",
                            "multi_query_group_num", "num_query_groups", "num_attention_groups"});
  }
  const DocumentNode* layer_types = find_key({"layer_types"}, DocumentNode::Kind::List);
  const auto is_non_attention_layer = [](const DocumentNode& kind) {
    return contains_any(kind.value.to_string(), {"linear", "conv"});
  };
  if (find_key({"full_attention_interval"}) != nullptr ||
      (layer_types != nullptr && std::ranges::any_of(layer_types->children, is_non_attention_layer))) {
    warnings_.add(file_location_,
                  "layers of linear attention or convolution are modelled as full attention, so the "
                  "parameter count and the compute time are approximate");
  }
}

void HfReader::read_activation() {
  const std::string activation =
      get_string({"hidden_activation", "hidden_act", "activation_function", "activation", "activation_type"});
  // Almost all models with RMSNorm have a gated MLP, regardless of the activation name.
  const bool is_likely_gated = activation.empty() || contains_any(activation, {"silu", "swish", "glu"}) ||
                               (activation.contains("gelu") && find_key({"rms_norm_eps"}) != nullptr);
  const bool gated = family_ != nullptr ? family_->has_gated_mlp : is_likely_gated;
  Mlp mlp = contains_any(activation, {"relu2", "squared"}) ? Mlp::SquaredRelu : Mlp::Gelu;
  if (gated) mlp = contains_any(activation, {"gelu", "geglu"}) ? Mlp::Geglu : Mlp::Swiglu;
  set_param("mlp", {std::string(get_enum_name(mlp)), file_location_}, format_family_source(),
            get_family_provenance());
  if (family_ == nullptr) {
    warnings_.add(file_location_,
                  std::format("model_type '{}' is unknown, so the model is read as a plain transformer and "
                              "its MLP is guessed to be {}; check the parameter count with `show`, and "
                              "correct it with {} job.model.mlp=...",
                              model_type_, get_enum_name(mlp), refer_to_option("set")));
  }
}

void HfReader::read_experts() {
  const DocumentNode* experts =
      find_key({"n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts"});
  if (experts == nullptr || read_hf_count(*experts) <= 1) return;
  set_param("experts", experts->value, experts->key);
  copy_required_param("top_k", {"num_experts_per_tok", "experts_per_token", "num_experts_per_token",
                                "moe_top_k", "moe_topk", "moe_k", "top_k_experts", "num_selected_experts"});
  copy_required_param("expert_ffn", {"moe_intermediate_size", "expert_intermediate_size",
                                     "expert_ffn_hidden_size", "intermediate_size", "ffn_hidden_size"});
  const DocumentNode* shared_width =
      get_bool({"enable_moe_block"}, false)  // Gemma 4 has a dense MLP in parallel with the experts
          ? find_key({"intermediate_size"})
          : find_key({"shared_expert_intermediate_size", "shared_intermediate_size"});
  if (shared_width != nullptr && model_.expert_ffn_size > 0) {
    // Model one shared expert as `width` / `expert_ffn_size` shared experts, rounded to the nearest integer.
    const int width = read_hf_count(*shared_width);
    set_derived_param("shared_experts", (width + model_.expert_ffn_size / 2) / model_.expert_ffn_size,
                      *shared_width);
  } else {
    copy_param("shared_experts",
               {"n_shared_experts", "num_shared_experts", "moe_num_shared_experts", "num_shared_expert"});
  }
  // Copy n_group and topk_group only if the router uses them and they are consistent with `model_.experts`,
  // which may have been reduced by pruning.
  const int group_count = get_count({"n_group"}, 1);
  const int top_group_count = get_count({"topk_group"}, group_count);
  if (top_group_count > 0 && top_group_count < group_count && model_.experts % group_count == 0 &&
      model_.experts / group_count * top_group_count >= model_.top_k &&
      get_string({"topk_method"}) != "greedy") {
    copy_param("expert_groups", {"n_group"});
    copy_param("top_groups", {"topk_group"});
  }
  read_dense_layers(*experts);
}

void HfReader::read_dense_layers(const DocumentNode& experts) {
  const auto count_layers = [&](auto predicate) {
    int match_count = 0;
    for (int layer = 0; layer < model_.layers; ++layer) match_count += predicate(layer) ? 1 : 0;
    return match_count;
  };
  const auto contains_layer = [](const DocumentNode* list, int layer) {
    return list != nullptr && std::ranges::any_of(list->children, [&](const DocumentNode& item) {
             return read_hf_count(item) == layer;
           });
  };
  if (const DocumentNode* sparse = find_key({"moe_layers"}, DocumentNode::Kind::List)) {
    set_derived_param("dense_layers", count_layers([&](int layer) { return !contains_layer(sparse, layer); }),
                      *sparse);
    return;
  }
  if (const DocumentNode* layer_markers =
          find_key({"moe_layer_freq", "mlp_layer_types"}, DocumentNode::Kind::List)) {
    const auto is_dense = [](const DocumentNode& marker) {
      return marker.value.to_string() == "0" || marker.value.to_string() == "dense";
    };
    set_derived_param("dense_layers", std::ranges::count_if(layer_markers->children, is_dense),
                      *layer_markers);
    return;
  }
  const DocumentNode* dense_only_layers = find_key({"mlp_only_layers"}, DocumentNode::Kind::List);
  const int first_sparse_layer =
      get_count({"first_k_dense_replace", "moe_layer_start_index", "num_dense_layers"}, 0);
  // The sparse layer is the first of each `leading_sparse_period` layers (DeepSeek), or the last of each
  // `trailing_sparse_period` layers (other families).
  const int leading_sparse_period = std::max(1, get_count({"moe_layer_freq"}, 1));
  const int trailing_sparse_period =
      std::max(1, get_count({"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"}, 1));
  const int dense_layer_count = count_layers([&](int layer) {
    return layer < first_sparse_layer || layer % leading_sparse_period != 0 ||
           (layer + 1) % trailing_sparse_period != 0 || contains_layer(dense_only_layers, layer);
  });
  if (dense_layer_count > 0)
    set_param("dense_layers", {std::int64_t{dense_layer_count}, experts.get_location()},
              "the layers without experts");
}

void HfReader::read_dense_width() {
  const KeyAliases names = {
      "intermediate_size", "intermediate_size_mlp", "ffn_hidden_size", "ffn_dim", "n_inner", "d_ff"};
  // In Llama 4, intermediate_size is the expert width, so the dense-specific keys take precedence.
  if (copy_param("ffn", {"intermediate_size_mlp", "dense_intermediate_size"}) != nullptr) return;
  if (const DocumentNode* combined_width = find_key({"intermediate_size"});
      combined_width != nullptr && model_type_ == "qwen") {
    // Qwen 1 includes the gate in intermediate_size
    set_derived_param("ffn", read_hf_count(*combined_width) / 2, *combined_width);
    return;
  }
  if (model_.has_gated_mlp() || find_key(names) != nullptr ||
      find_key(names, DocumentNode::Kind::List) != nullptr) {
    copy_required_param("ffn", names);
    return;
  }
  const DocumentNode* node = find_key({"expansion_ratio", "mlp_ratio"});
  const double ratio = node == nullptr ? 4 : detail::Codec<double>::read(node->value, node->key, {0.1, 64});
  set_param("ffn", {std::floor(ratio * model_.hidden_size), file_location_},
            std::format("{} x hidden", ratio), get_family_provenance());
}

void HfReader::read_embeddings_and_biases() {
  const KeyAliases tying_keys = {"tie_word_embeddings", "tie_embeddings", "weight_tying"};
  // The transformers library omits tie_word_embeddings when it is true, the default of its base class.
  const bool tied = get_bool(tying_keys, family_ == nullptr || family_->ties_embeddings_by_default);
  if (const DocumentNode* node = find_key(tying_keys)) {
    set_param("tied_embeddings", {tied, node->get_location()}, node->key);
  } else {
    set_param("tied_embeddings", {tied, file_location_}, format_family_source(), get_family_provenance());
  }
  const bool biases = get_bool({"mlp_bias", "use_bias", "enable_bias", "add_bias_linear", "bias"},
                               !get_bool({"no_bias"}, family_ == nullptr || !family_->has_biases));
  set_param("biases", {biases, file_location_}, format_family_source(), get_family_provenance());

  if (get_count({"word_embed_proj_dim"}, model_.hidden_size) != model_.hidden_size) {
    warnings_.add(
        file_location_,
        "word_embed_proj_dim is not modelled: the embeddings are taken to be as wide as hidden_size");
  }

  const KeyAliases position_keys = {
      "max_position_embeddings", "n_positions",      "max_seq_len", "seq_length",
      "max_sequence_length",     "model_max_length", "n_ctx"};
  if (get_count(position_keys, 0) <= 0) return;
  copy_param("max_seq_len", position_keys);
  if (family_ != nullptr && family_->has_learned_positions) copy_param("learned_positions", position_keys);
}

/// Returns the model name derived from `path`; empty if there is none. The parent directory of an absolute
/// config.json path is not used, because reports would disclose it.
std::string derive_model_name_from_path(const std::filesystem::path& path) {
  std::filesystem::path normal = path.lexically_normal();
  if (!normal.has_filename() || (normal.filename() == "config.json" && normal.is_relative()))
    normal = normal.parent_path();
  const std::string name = normal.extension() == ".json" ? normal.stem() : normal.filename();
  return name == "config" || name.starts_with('.') ? "" : name;
}

}  // namespace

Model read_hf_config(const std::filesystem::path& path, Warnings& warnings,
                     const std::filesystem::path& original_path) {
  std::error_code ignored_error;
  const auto file = std::filesystem::is_directory(path, ignored_error) ? path / "config.json" : path;
  const DocumentNode root =
      parse_json(read_text_file(file, "a model's config.json", mebibytes(4)), file.string());
  if (!root.has_kind(DocumentNode::Kind::Table)) {
    throw InputError(root.get_location(), "the file is not a JSON object", std::string(kInlineModelHint));
  }
  Model model = HfReader(root, warnings).read_model();
  model.name = derive_model_name_from_path(original_path.empty() ? path : original_path);
  if (model.name.empty())
    model.name =
        std::format("custom-{:g}b", std::round(static_cast<double>(model.count_parameters()) / 1e8) / 10);
  return model;
}

}  // namespace fabricast::formats
