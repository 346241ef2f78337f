#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/error_matchers.hpp"
#include "workload/training/memory_usage.hpp"
#include "workload/training/training_fixtures.hpp"

namespace fabricast::workload {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Origins make_training_origins() {
  Origins origins;
  origins.set_section_location({"job.toml", 1});
  origins.set_origin("global_batch", {{"job.toml", 5}});
  return origins;
}

std::vector<std::string> get_training_warnings(const TrainingSpec& spec, int gpu_count) {
  Warnings warnings;
  build_training_job(spec, make_training_origins(), make_training_cluster(gpu_count), gpu_count, warnings);
  return warnings.get_messages();
}

std::string get_training_error(const TrainingSpec& spec, int gpu_count) {
  return get_error_message([&] { get_training_warnings(spec, gpu_count); });
}

TrainingSpec set_tp_and_pp(TrainingSpec spec, int tp, int pp) {
  spec.tp = tp;
  spec.pp = pp;
  return spec;
}

TEST(ParallelismConfig, FirstAndLastChunksGetFewerLayers) {
  const Model model = make_llama_405b().model;
  const ParallelismConfig parallelism{.pp = 8, .vpp = 8};
  for (int index = 0; index < 64; ++index) {
    const ModelChunk chunk = get_model_chunk(model, parallelism, index % 8, index / 8);
    EXPECT_EQ(chunk.layer_count, index == 0 || index == 63 ? 1 : 2);
    EXPECT_EQ(chunk.has_embedding, index == 0);
    EXPECT_EQ(chunk.has_head, index == 63);
  }
}

RC_GTEST_PROP(ParallelismConfig, ChunksPartitionAllLayers, ()) {
  const ParallelismConfig parallelism{.pp = *rc::gen::inRange(1, 20), .vpp = *rc::gen::inRange(1, 8)};
  Model model = make_moe_spec(make_small_gpt_spec(*rc::gen::inRange(parallelism.pp, 200)), 8, 2, 64).model;
  model.dense_layers = *rc::gen::inRange(0, model.layers + 1);
  int layer_count = 0;
  int sparse_layer_count = 0;
  for (int index = 0; index < parallelism.pp * parallelism.vpp; ++index) {
    const ModelChunk chunk =
        get_model_chunk(model, parallelism, index % parallelism.pp, index / parallelism.pp);
    RC_ASSERT(chunk.get_dense_layer_count() >= 0);
    layer_count += chunk.layer_count;
    sparse_layer_count += chunk.sparse_layer_count;
  }
  RC_ASSERT(layer_count == model.layers);
  RC_ASSERT(sparse_layer_count == model.get_sparse_layer_count());
}

TEST(MemoryUsage, StateIsSixteenBytesPerParameterBeforeSharding) {
  const TrainingSpec spec = make_llama_70b();
  const auto parameter_count = static_cast<double>(spec.model.count_parameters());
  EXPECT_EQ(estimate_memory_usage(spec, {}).model_state_bytes.to_double(), 16 * parameter_count);
  EXPECT_EQ(estimate_memory_usage(spec, {.global_batch = 3, .cp = 2, .dp = 3, .sharding = Sharding::Zero1})
                .model_state_bytes.to_double(),
            6 * parameter_count);
  EXPECT_NEAR(estimate_memory_usage(spec, {.tp = 8}).model_state_bytes.to_double() / parameter_count, 2,
              0.001);
}

TEST(MemoryUsage, ZeroStagesAndLoraReduceStateSize) {
  TrainingSpec spec = make_llama_70b();
  const auto compute_bytes_per_parameter = [&](Sharding sharding) {
    const ParallelismConfig parallelism{.global_batch = 32, .dp = 32, .sharding = sharding, .shard_gpus = 8};
    return estimate_memory_usage(spec, parallelism).model_state_bytes.to_double() /
           static_cast<double>(spec.model.count_parameters());
  };
  EXPECT_NEAR(compute_bytes_per_parameter(Sharding::Zero2), 2 + 14.0 / 32, 1e-9);
  EXPECT_NEAR(compute_bytes_per_parameter(Sharding::Zero3), 16.0 / 32, 1e-9);
  EXPECT_NEAR(compute_bytes_per_parameter(Sharding::Hybrid), 16.0 / 8, 1e-9);
  spec.lora_rank = 8;
  EXPECT_NEAR(compute_bytes_per_parameter(Sharding::None), 2, 0.03);
}

TEST(MemoryUsage, FirstStageActivationsEqualFullModelActivations) {
  TrainingSpec spec = make_small_gpt_spec(24);
  spec.stack.flash_attention = false;
  ParallelismConfig parallelism{
      .seq_len = kSmallGptSeqLen, .global_batch = 16, .tp = 2, .pp = 4, .sequence_parallel = true};
  const auto compute_activation_ratio = [&] {
    const MemoryUsage usage = estimate_memory_usage(spec, parallelism);
    return (usage.total_bytes - usage.model_state_bytes).to_double() /
           (kSmallGptSeqLen * kSmallGptHiddenSize / 2.0);
  };
  constexpr double kScoreBytesPerHiddenElement = 5.0 * 16 * kSmallGptSeqLen / kSmallGptHiddenSize;
  EXPECT_NEAR(compute_activation_ratio(), 24 * (32 + kScoreBytesPerHiddenElement), 0.1);
  parallelism.recompute = Recompute::Selective;
  EXPECT_NEAR(compute_activation_ratio(), 24 * 32 + kScoreBytesPerHiddenElement, 0.1);
  parallelism.vpp = 3;
  EXPECT_NEAR(compute_activation_ratio(), 24 * 32 * (1 + 3.0 / (4 * 3)) + kScoreBytesPerHiddenElement, 0.1);
  parallelism.vpp = 1;
  parallelism.recompute = Recompute::Full;
  EXPECT_NEAR(compute_activation_ratio(), 23 * 2 + 32 + kScoreBytesPerHiddenElement, 0.1);
}

TEST(ParallelismSearch, FindsFeasibleConfigForAnyGpuCount) {
  for (const int gpu_count : {24, 56, 1000, 1472, 16384}) {
    const TrainingJob job = build_test_training_job(make_llama_70b(), gpu_count);
    EXPECT_EQ(job.parallelism.get_gpu_count(), gpu_count);
    EXPECT_EQ(job.parallelism.global_batch % (job.parallelism.dp * job.parallelism.micro_batch), 0);
    EXPECT_EQ(8 % job.parallelism.tp, 0);
    EXPECT_LT(job.memory_per_gpu, gibibytes(80));
  }
}

TEST(ParallelismSearch, SelectsDefaultBatchAndReportsSelectedKeys) {
  TrainingSpec spec = make_llama_70b();
  spec.micro_batch = spec.cp = spec.vpp = 1;
  spec.overlap = {Overlap::Dp};
  spec.sharding = Sharding::Zero1;
  spec.sequence_parallel = true;
  const TrainingJob job = build_test_training_job(spec, 1024);
  EXPECT_EQ(job.tokens_per_step, 1 << 24);
  EXPECT_EQ(job.parallelism.recompute, Recompute::None);
  EXPECT_THAT(job.auto_selected_keys, ElementsAre("seq_len", "global_batch", "tp", "pp", "recompute"));
  spec.model.max_seq_len = 2048;
  EXPECT_EQ(build_test_training_job(spec, 1024).parallelism.seq_len, 2048);
}

TEST(ParallelismSearch, UsesCpForLongSequencesAndLimitsTpOnPcie) {
  TrainingSpec spec = make_llama_405b();
  spec.seq_len = 131072;
  EXPECT_GE(build_test_training_job(spec, 16384).parallelism.cp, 4);
  Cluster cluster = make_training_cluster(256);
  cluster.server.scaleup = ScaleUp::Pcie;
  EXPECT_LE(build_test_training_job(make_llama_70b(), cluster).parallelism.tp, 2);
}

TEST(ParallelismSearch, SelectsMinimumRecomputeFraction) {
  TrainingSpec spec = set_tp_and_pp(make_llama_8b(), 1, 1);
  spec.micro_batch = 2;
  const TrainingJob job = build_test_training_job(spec, 64);
  EXPECT_EQ(job.parallelism.recompute, Recompute::Full);
  EXPECT_LT(job.parallelism.recompute_share, 1);
  EXPECT_LT(job.memory_per_gpu, gibibytes(72));
  spec.recompute_fraction = job.parallelism.recompute_share - 0.25;
  EXPECT_GT(build_test_training_job(spec, 64).memory_per_gpu, gibibytes(72));
}

TEST(ParallelismSearch, SelectsEpWithinScaleUpDomainToFitExperts) {
  // The model has 54 billion parameters.
  TrainingSpec spec = set_tp_and_pp(make_moe_spec(make_llama_8b(), 64, 2, 2048), 1, 1);
  spec.expert_kernel = ExpertKernel::Nccl;
  const TrainingJob job = build_test_training_job(spec, 512);
  EXPECT_THAT(job.parallelism.ep, testing::AnyOf(4, 8));
  EXPECT_THAT(job.auto_selected_keys, testing::Contains("ep"));
}

TEST(ParallelismSearch, SelectsHybridShardingOnSlowFabric) {
  TrainingSpec spec = set_tp_and_pp(make_llama_8b(), 1, 1);
  spec.stack.sharding = {Sharding::Zero3, Sharding::Hybrid};
  Cluster cluster = make_training_cluster(64);
  cluster.server.nic_rate = gigabits_per_second(10);
  const ParallelismConfig parallelism = build_test_training_job(spec, cluster).parallelism;
  EXPECT_EQ(parallelism.sharding, Sharding::Hybrid);
  EXPECT_EQ(parallelism.shard_gpus, 8);
}

TEST(ParallelismSearch, SelectsZeroBubbleScheduleIfSupported) {
  TrainingSpec spec = set_tp_and_pp(make_llama_70b(), 8, 8);
  spec.global_batch = 16;
  spec.stack.schedule = {PipelineScheduleKind::OneForwardOneBackward, PipelineScheduleKind::ZeroBubble};
  EXPECT_EQ(build_test_training_job(spec, 64).parallelism.schedule, PipelineScheduleKind::ZeroBubble);
}

TEST(ParallelismValidation, RejectsInvalidExpertShardAndDualPipeSettings) {
  const auto get_error_for_modified_spec = [](auto modify) {
    TrainingSpec spec = set_tp_and_pp(make_moe_spec(make_llama_8b(), 16, 2, 512), 2, 4);
    modify(spec);
    return get_training_error(spec, 32);
  };
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) { spec.ep = 6; }), HasSubstr("use ep = 4 or 8"));
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) { spec.ep = 16; }),
              HasSubstr("does not divide the 8 GPUs of a stage"));
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) { spec.etp = 4; }), HasSubstr("use etp = 1 or 2"));
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) { spec.shard_gpus = 12; }),
              HasSubstr("use shard_gpus = 4"));
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) {
                std::tie(spec.schedule, spec.vpp) = std::pair(PipelineScheduleKind::DualPipe, 2);
              }),
              HasSubstr("does not interleave"));
  EXPECT_THAT(get_error_for_modified_spec([](auto& spec) {
                std::tie(spec.schedule, spec.global_batch) = std::pair(PipelineScheduleKind::DualPipe, 16);
              }),
              AllOf(HasSubstr("at least 2 x pp = 8"), HasSubstr("use global_batch = 32")));
}

TEST(ParallelismValidation, RejectsIndivisibleDegreesAndBatchSizes) {
  TrainingSpec spec = set_tp_and_pp(make_llama_70b(), 8, 8);
  spec.global_batch = 32;
  EXPECT_THAT(get_training_error(spec, 1472),
              AllOf(HasSubstr("job.toml:5: global_batch = 32 is not divisible by dp x micro_batch = 23 x 1"),
                    HasSubstr("use global_batch = 23 or 46")));
  EXPECT_THAT(get_training_error(set_tp_and_pp(make_llama_70b(), 8, 16), 64),
              HasSubstr("tp x pp x cp = 8 x 16 x 1 = 128 is more than the job's 64 GPUs"));
  EXPECT_THAT(get_training_error(set_tp_and_pp(make_llama_70b(), 8, 3), 64), HasSubstr("use 48 or 72 GPUs"));
  EXPECT_THAT(get_training_error(set_tp_and_pp(make_llama_70b(), 6, 4), 48), HasSubstr("use tp = 4 or 8"));
  EXPECT_THAT(get_training_error(set_tp_and_pp(make_llama_8b(), 1, 64), 64),
              HasSubstr("more stages than the model's 32"));
  spec.vpp = 11;
  EXPECT_THAT(get_training_error(spec, 64), HasSubstr("use a vpp of at most 10"));
  spec.cp = 3;
  EXPECT_THAT(get_training_error(spec, 192), HasSubstr("seq_len = 8192 is not divisible by cp = 3"));
}

TEST(ParallelismValidation, RejectsModelThatExceedsMemory) {
  EXPECT_THAT(get_training_error(make_llama_405b(), 8),
              AllOf(HasSubstr("memory"), HasSubstr("128 GPUs would be sufficient")));
  EXPECT_THAT(get_training_error(set_tp_and_pp(make_llama_70b(), 1, 1), 512),
              AllOf(HasSubstr("memory"), HasSubstr("raise tp or pp")));
}

TEST(ParallelismValidation, RejectsUnsupportedConfigurations) {
  TrainingSpec spec = make_llama_8b();
  spec.ep = 2;
  EXPECT_THAT(get_training_error(spec, 8), HasSubstr("ep applies to experts, but the model has none"));
  spec = make_llama_8b();
  spec.global_batch = spec.seq_len = 1 << 24;
  EXPECT_THAT(get_training_error(spec, 8), HasSubstr("lower global_batch"));

  spec = make_llama_8b();
  spec.precision = Precision::Fp8;
  Cluster cluster = make_training_cluster(8);
  cluster.gpu.fp8_peak_flop_rate.reset();
  EXPECT_THAT(get_error_message([&] { build_test_training_job(spec, cluster); }),
              HasSubstr("'round' has no FP8"));
}

TEST(ParallelismValidation, WarnsOfActivationMemoryAndUnusedKeys) {
  EXPECT_THAT(get_training_warnings(make_llama_8b(), 8), IsEmpty());
  TrainingSpec spec = set_tp_and_pp(make_llama_8b(), 1, 1);
  spec.micro_batch = 8;
  spec.recompute = Recompute::None;
  spec.vpp = 2;
  spec.overlap = {Overlap::Dp, Overlap::Ep};
  EXPECT_THAT(get_training_warnings(spec, 8),
              ElementsAre(HasSubstr("activations"), "job.toml:1: vpp has no effect with pp = 1",
                          HasSubstr("\"ep\" in overlap has no effect")));
  EXPECT_THAT(get_training_warnings(set_tp_and_pp(make_llama_70b(), 16, 4), 128),
              ElementsAre(HasSubstr("crosses the fabric")));
}

}  // namespace
}  // namespace fabricast::workload
