#include <gmock/gmock.h>

#include "workload/training/reference_interpreter.hpp"
#include "workload/training/training_fixtures.hpp"

namespace fabricast::workload {
namespace {

constexpr int kShardedGpuCount = 16;
constexpr int kShardedLayerCount = 20;

TrainingSpec make_sharded_test_spec(Sharding sharding, int micro_batch_count) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(kShardedLayerCount));
  spec.model.vocab_size = 1000;
  spec.sharding = sharding;
  spec.global_batch = kShardedGpuCount * micro_batch_count;
  spec.overlap = {Overlap::Dp};
  return spec;
}

std::map<std::string, double> compute_sharded_traffic(const TrainingSpec& spec) {
  return run_reference_interpreter(build_test_training_job(spec, kShardedGpuCount).job).bytes_by_purpose;
}

constexpr double kTotalLayerWeightBytes =
    2.0 * kShardedLayerCount * (kSmallGptLayerParameterCount + 2 * kSmallGptHiddenSize);
constexpr double kModelWeightBytes = kTotalLayerWeightBytes + 2.0 * (2 * 1000 + 1) * kSmallGptHiddenSize;

TEST(Sharding, Zero3GathersTwiceAndScattersOnceForEachMicroBatch) {
  TrainingSpec spec = make_sharded_test_spec(Sharding::Zero3, 3);
  EXPECT_EQ(compute_sharded_traffic(spec)["dp"],
            3 * (kModelWeightBytes + kTotalLayerWeightBytes + kModelWeightBytes));
  spec.overlap->clear();
  EXPECT_EQ(compute_sharded_traffic(spec)["dp"],
            3 * (kModelWeightBytes + kTotalLayerWeightBytes + kModelWeightBytes));
  spec.precision = Precision::Fp8;
  spec.stack.fp8_transfers = true;
  EXPECT_EQ(compute_sharded_traffic(spec)["dp"], 3 * 2 * kModelWeightBytes);
}

TEST(Sharding, Zero2GathersOncePerStep) {
  EXPECT_EQ(compute_sharded_traffic(make_sharded_test_spec(Sharding::Zero2, 3))["dp"],
            (1 + 3) * kModelWeightBytes);
}

TEST(Sharding, HybridReducesBetweenShardGroupsOncePerStep) {
  TrainingSpec spec = make_sharded_test_spec(Sharding::Hybrid, 3);
  spec.shard_gpus = 4;
  auto bytes = compute_sharded_traffic(spec);
  EXPECT_EQ(bytes["dp"],
            4 * 3 * (2 * kModelWeightBytes + kTotalLayerWeightBytes));  // Summed over four shard groups.
  // The "copies" set has four instances, each of which all-reduces 1/4 of the model.
  EXPECT_EQ(bytes["copies"], kModelWeightBytes);
}

TEST(Sharding, PipelineGathersAndScattersOncePerStep) {
  TrainingSpec spec = make_sharded_test_spec(Sharding::Zero3, 3);
  spec.pp = 2;
  EXPECT_NEAR(compute_sharded_traffic(spec)["dp"], 2 * kModelWeightBytes, 100);
}

TEST(Sharding, PrefetchExposesOnlyFirstGatherAndLastScatter) {
  TrainingSpec spec = make_sharded_test_spec(Sharding::Zero3, 1);
  spec.model.vocab_size = 4;
  const auto compute_step_time = [&](Rate rate) {
    return to_seconds(
        run_reference_interpreter(build_test_training_job(spec, kShardedGpuCount).job, rate).finish_time);
  };
  const double compute_time = compute_step_time(Rate(1e30));
  const double transfer_time = compute_time / kShardedLayerCount / 10;  // Gather time of one layer.
  const Rate rate(kTotalLayerWeightBytes / kShardedLayerCount / transfer_time);
  // Three transfers are exposed: the first gather, the last scatter, and the backward gather of the last
  // layer, which the head's compute is too short to overlap.
  EXPECT_NEAR((compute_step_time(rate) - compute_time) / transfer_time, 3, 0.1);
  spec.prefetch_layer_count = 2;
  EXPECT_NEAR((compute_step_time(rate) - compute_time) / transfer_time, 2, 0.1);
  spec.prefetch_layer_count = 0;
  EXPECT_NEAR((compute_step_time(rate) - compute_time) / transfer_time, 2 * kShardedLayerCount + 1, 0.1);
  spec.overlap->clear();
  EXPECT_NEAR((compute_step_time(rate) - compute_time) / transfer_time, 3 * kShardedLayerCount, 0.1);
}

TEST(Lora, OnlyAdaptersAreReducedButShardedWeightsAreStillGathered) {
  TrainingSpec spec = make_sharded_test_spec(Sharding::None, 2);
  spec.lora_rank = 8;
  // Attention has four square matrices; the MLP has two with an aspect ratio of 1:4.
  const double attention_adapter_bytes = 2.0 * kShardedLayerCount * 8 * 4 * 2 * kSmallGptHiddenSize;
  const double adapter_bytes =
      attention_adapter_bytes + 2.0 * kShardedLayerCount * 8 * 2 * 5 * kSmallGptHiddenSize;
  EXPECT_NEAR(compute_sharded_traffic(spec)["dp"], adapter_bytes, 1);
  spec.sharding = Sharding::Zero1;
  EXPECT_NEAR(compute_sharded_traffic(spec)["dp"], 2 * adapter_bytes, 2);
  spec.sharding = Sharding::Zero3;
  EXPECT_EQ(compute_sharded_traffic(spec)["dp"],
            2 * (kModelWeightBytes + kTotalLayerWeightBytes + 3 * adapter_bytes));
  spec.sharding = Sharding::None;
  spec.lora_targets = LoraTargets::Attention;
  EXPECT_NEAR(compute_sharded_traffic(spec)["dp"], attention_adapter_bytes, 1);
}

TEST(Lora, FrozenMatricesSkipWeightGradientMatmul) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(1));
  spec.model.hidden_size = 16384;
  spec.model.ffn_size = 65536;
  const TrainingJob full_job = build_test_training_job(spec, 1);
  spec.lora_rank = 4;
  const TrainingJob lora_job = build_test_training_job(spec, 1);
  EXPECT_NEAR(run_reference_interpreter(lora_job.job).finish_time /
                  run_reference_interpreter(full_job.job).finish_time,
              2.0 / 3, 0.01);
  EXPECT_NEAR(lora_job.model_flops_per_step / full_job.model_flops_per_step, 2.0 / 3, 0.01);
}

}  // namespace
}  // namespace fabricast::workload
