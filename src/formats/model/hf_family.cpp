// Source: the configuration and modelling classes of huggingface/transformers, and the published code of
// models that are not in that library.
#include "formats/model/hf_family.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

// Multimodal configs omit every text-model key that equals its class default, so `default_keys_json` supplies
// the defaults.
constexpr auto kHfFamilies = std::to_array<HfFamily>({
    {.model_types = "llama",
     .default_keys_json = R"("hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
                    "num_attention_heads": 32, "vocab_size": 32000)"},
    {.model_types = "mistral mixtral",
     .default_keys_json = R"("hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
                    "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000)"},
    {.model_types =
         "qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3_vl qwen3_vl_moe qwen3_moe qwen3_next qwen3_5 qwen3_5_moe "
         "deepseek deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 glm glm4 glm4_moe glm4_moe_lite glm4v "
         "glm4v_moe glm_moe_dsa olmo olmo2 olmo3 olmoe phi3 phimoe granite granitemoe granitemoeshared "
         "internlm internlm2 internlm3 baichuan stablelm exaone exaone4 ministral ministral3 mllama "
         "mllama_text_model minimax_m2 dots1 hunyuan_v1_dense hunyuan_v1_moe seed_oss yi dbrx chatglm "
         "qwen"},
    {.model_types = "qwen3", .default_keys_json = R"("head_dim": 128)"},
    {.model_types = "llama4", .default_keys_json = R"("n_shared_experts": 1)"},
    {.model_types = "gpt_oss", .has_biases = true},
    {.model_types = "cohere cohere2 smollm3 minicpm minicpm3 ernie4_5 ernie4_5_moe",
     .ties_embeddings_by_default = true},
    // Early Gemma configs specify "gelu", although the MLP is gated.
    {.model_types = "gemma",
     .ties_embeddings_by_default = true,
     .default_keys_json = R"("head_dim": 256, "vocab_size": 256000)"},
    {.model_types = "gemma2",
     .ties_embeddings_by_default = true,
     .default_keys_json = R"("head_dim": 256, "vocab_size": 256000, "hidden_activation": "gelu")"},
    {.model_types = "gemma3",
     .ties_embeddings_by_default = true,
     .default_keys_json =
         R"("head_dim": 256, "vocab_size": 262208, "num_attention_heads": 8, "num_key_value_heads": 4,
                    "max_position_embeddings": 131072, "hidden_activation": "gelu")"},
    {.model_types = "nemotron arcee apertus", .has_gated_mlp = false},
    {.model_types = "gpt_neox gptj codegen phi persimmon", .has_gated_mlp = false, .has_biases = true},
    {.model_types = "gpt2 gpt_neo opt openai-gpt bert roberta xlm-roberta megatron-bert",
     .has_gated_mlp = false,
     .ties_embeddings_by_default = true,
     .has_biases = true,
     .has_learned_positions = true},
    {.model_types = "gpt_bigcode",
     .has_gated_mlp = false,
     .ties_embeddings_by_default = true,
     .has_biases = true,
     .has_learned_positions = true,
     .default_keys_json = R"("multi_query": true)"},
    {.model_types = "bloom starcoder2",
     .has_gated_mlp = false,
     .ties_embeddings_by_default = true,
     .has_biases = true},
    {.model_types = "mpt", .has_gated_mlp = false, .ties_embeddings_by_default = true},
    {.model_types = "falcon RefinedWeb RefinedWebModel",
     .has_gated_mlp = false,
     .ties_embeddings_by_default = true,
     .default_keys_json = R"("multi_query": true)"},
});

}  // namespace

const HfFamily* find_hf_family(std::string_view model_type) {
  if (model_type.ends_with("_text")) model_type.remove_suffix(std::string_view("_text").size());
  const auto* matching_family = std::ranges::find_if(kHfFamilies, [&](const HfFamily& family) {
    return std::ranges::any_of(split_trimmed(family.model_types, ' '),
                               [&](const std::string& type) { return is_same_name(type, model_type); });
  });
  return matching_family == kHfFamilies.end() ? nullptr : matching_family;
}

}  // namespace fabricast::formats
