#include "formats/model/hf_config.hpp"

#include <sstream>

#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

class HfConfigTest : public testing::Test {
 protected:
  Model read_model(const std::string& members) {
    return read_hf_config(directory.write_file("config.json", "{" + members + "}"), warnings);
  }
  std::string get_read_error(const std::string& members) {
    return get_error_message([&] { read_model(members); });
  }
  /// Expects the parameter count of the model parsed from `members` to be within 0.1% of `published_count`.
  void expect_parameter_count(double published_count, const std::string& members) {
    EXPECT_NEAR(static_cast<double>(read_model(members).count_parameters()) / published_count, 1, 1e-3)
        << members;
    EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

std::string format_common_keys(std::string_view type, int layer_count, int hidden_size, int ffn_size,
                               int head_count, int kv_head_count, int vocab_size) {
  std::ostringstream text;
  text << R"("model_type": ")" << type << R"(", "num_hidden_layers": )" << layer_count
       << R"(, "hidden_size": )" << hidden_size << R"(, "intermediate_size": )" << ffn_size
       << R"(, "num_attention_heads": )" << head_count << R"(, "num_key_value_heads": )" << kv_head_count
       << R"(, "vocab_size": )" << vocab_size;
  return text.str();
}

TEST_F(HfConfigTest, ParsesGatedMlpModels) {
  expect_parameter_count(
      7'241'732'096, format_common_keys("mistral", 32, 4096, 14336, 32, 8, 32000) + R"(, "head_dim": null)");
  expect_parameter_count(494'032'768, format_common_keys("qwen2", 24, 896, 4864, 14, 2, 151936) +
                                          R"(, "tie_word_embeddings": true)");
  expect_parameter_count(3'821'079'552, format_common_keys("phi3", 32, 3072, 8192, 32, 32, 32064));
  expect_parameter_count(7'298'617'344, format_common_keys("olmo2", 32, 4096, 11008, 32, 32, 100352));
  expect_parameter_count(9'241'705'984, format_common_keys("gemma2", 42, 3584, 14336, 16, 8, 256000));
  EXPECT_EQ(read_model(format_common_keys("gemma", 2, 64, 128, 4, 4, 100) + R"(, "hidden_act": "gelu")").mlp,
            Mlp::Geglu);
  expect_parameter_count(
      6'243'584'000,
      R"("model_type": "chatglm", "num_layers": 28, "hidden_size": 4096, "kv_channels": 128,
      "ffn_hidden_size": 13696, "num_attention_heads": 32, "multi_query_attention": true,
      "multi_query_group_num": 2, "padded_vocab_size": 65024)");
}

TEST_F(HfConfigTest, ParsesUngatedMlpModels) {
  expect_parameter_count(124'439'808,
                         R"("model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_inner": null,
      "n_positions": 1024, "vocab_size": 50257)");
  expect_parameter_count(20'554'567'680, format_common_keys("gpt_neox", 44, 6144, 24576, 64, 64, 50432));
  expect_parameter_count(
      1'315'758'080,
      R"("model_type": "opt", "num_hidden_layers": 24, "hidden_size": 2048, "ffn_dim": 8192,
      "num_attention_heads": 32, "max_position_embeddings": 2048, "vocab_size": 50272)");
  expect_parameter_count(
      176'247'271'424,
      R"("model_type": "bloom", "n_layer": 70, "n_embed": 14336, "num_attention_heads": 112,
      "vocab_size": 250880)");
  expect_parameter_count(
      6'649'286'656,
      R"("model_type": "mpt", "n_layers": 32, "d_model": 4096, "n_heads": 32, "no_bias": true,
      "expansion_ratio": 4, "vocab_size": 50432)");
  EXPECT_EQ(
      read_model(format_common_keys("nemotron", 2, 64, 128, 4, 4, 100) + R"(, "hidden_act": "relu2")").mlp,
      Mlp::SquaredRelu);
}

TEST_F(HfConfigTest, FalconKvHeadCountDependsOnDecoderArchitecture) {
  expect_parameter_count(6'921'720'704,
                         R"("model_type": "falcon", "num_hidden_layers": 32, "hidden_size": 4544,
      "num_attention_heads": 71, "num_kv_heads": 71, "multi_query": true, "vocab_size": 65024)");
  expect_parameter_count(41'303'293'952,
                         R"("model_type": "falcon", "num_hidden_layers": 60, "hidden_size": 8192,
      "num_attention_heads": 128, "num_kv_heads": 8, "multi_query": true, "new_decoder_architecture": true,
      "vocab_size": 65024)");
}

TEST_F(HfConfigTest, ParsesMixtureOfExpertsModels) {
  expect_parameter_count(14'315'784'192, format_common_keys("qwen2_moe", 24, 2048, 5632, 16, 16, 151936) +
                                             R"(, "num_experts": 60,
      "num_experts_per_tok": 4, "moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632)");
  expect_parameter_count(131'596'523'520,
                         R"("model_type": "dbrx", "n_layers": 40, "d_model": 6144, "n_heads": 48,
      "vocab_size": 100352, "attn_config": {"kv_n_heads": 8},
      "ffn_config": {"ffn_hidden_size": 10752, "moe_num_experts": 16, "moe_top_k": 4})");
  expect_parameter_count(15'706'484'224, format_common_keys("deepseek_v2", 27, 2048, 10944, 16, 16, 102400) +
                                             R"(, "n_routed_experts": 64,
      "n_shared_experts": 2, "num_experts_per_tok": 6, "moe_intermediate_size": 1408, "first_k_dense_replace": 1,
      "kv_lora_rank": 512, "q_lora_rank": null, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128)");
  const Model interleaved = read_model(format_common_keys("llama4_text", 48, 5120, 8192, 40, 8, 202048) + R"(,
      "intermediate_size_mlp": 16384, "num_local_experts": 128, "num_experts_per_tok": 1,
      "interleave_moe_layer_step": 2)");
  EXPECT_EQ(interleaved.dense_layers, 24);
  EXPECT_NEAR(static_cast<double>(interleaved.count_active_parameters()), 17e9, 0.5e9);
}

TEST_F(HfConfigTest, NestedTextConfigInheritsDefaultsAndOuterKeys) {
  const std::string text = R"("model_type": "gemma3", "vision_config": {"hidden_size": 1152}, "text_config": {
      "model_type": "gemma3_text", "hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34})";
  expect_parameter_count(3'880'263'168, text);
  EXPECT_FALSE(read_model(text + R"(, "tie_word_embeddings": false)").tied_embeddings);
}

TEST_F(HfConfigTest, WarnsOnUnknownArchitecture) {
  const Model model =
      read_model(format_common_keys("novel", 2, 64, 128, 4, 4, 100) + R"(, "hidden_act": "silu")");
  EXPECT_EQ(model.mlp, Mlp::Swiglu);
  EXPECT_TRUE(model.origins.has_provenance("mlp", Provenance::Assumed));
  EXPECT_THAT(warnings.get_messages(), testing::ElementsAre(HasSubstrings("'novel' is unknown", "swiglu")));
}

TEST_F(HfConfigTest, RejectsUnsupportedOrInvalidConfigs) {
  const std::string llama = format_common_keys("llama", 2, 64, 128, 4, 4, 100);
  EXPECT_THAT(get_read_error(R"("model_type": "mamba", "num_hidden_layers": 2)"),
              HasSubstrings("state-space"));
  EXPECT_THAT(get_read_error(llama + ",\n\"is_encoder_decoder\": true"),
              HasSubstrings("config.json:2", "encoder-decoder"));
  EXPECT_THAT(get_read_error(R"("base_model_name_or_path": "org/base", "r": 8)"),
              HasSubstrings("adapter", "org/base"));
  EXPECT_THAT(get_read_error(R"("model_type": "llama")"),
              HasSubstrings("the required key num_hidden_layers"));
  EXPECT_THAT(get_read_error(llama + ",\n\n\"hidden_size\": \"wide\""),
              HasSubstrings("config.json:3: hidden_size = wide"));
  EXPECT_THAT(get_read_error(llama + ",\n\"num_attention_heads\": 0"),
              HasSubstrings("config.json:2", "out of range"));
  EXPECT_THAT(get_read_error(llama + ",\n\"num_key_value_heads\": 3"),
              HasSubstrings("config.json:2", "divisor"));
}

}  // namespace
}  // namespace fabricast::formats
