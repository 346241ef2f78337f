#include <gmock/gmock.h>

#include "workload/collective/token_exchange.hpp"
#include "workload/training/model_shard.hpp"
#include "workload/training/reference_interpreter.hpp"
#include "workload/training/training_fixtures.hpp"

namespace fabricast::workload {
namespace {

constexpr int kSparseLayerCount = 6;
constexpr double kTokenBytesPerMicroBatch = 2.0 * kSmallGptSeqLen * kSmallGptHiddenSize;

TrainingSpec make_sparse_test_spec(int ep, int global_batch) {
  TrainingSpec spec =
      make_moe_spec(make_compute_bound_spec(make_small_gpt_spec(kSparseLayerCount)), 16, 2, 4096);
  spec.ep = ep;
  spec.etp = 1;
  spec.global_batch = global_batch;
  spec.sharding = Sharding::None;
  return spec;
}

TEST(Experts, TokenExchangeAndExpertReductionBytesMatchClosedForm) {
  TrainingSpec spec = make_sparse_test_spec(4, 8);
  spec.model.dense_layers = 2;
  auto bytes = run_reference_interpreter(build_test_training_job(spec, 8).job).bytes_by_purpose;
  EXPECT_EQ(bytes["ep"], 2 * 4 * 4 * kTokenBytesPerMicroBatch);  // Summed over two ep groups.
  const double expert_bytes = 2.0 * 4 * 16 * 2 * 4096 * kSmallGptHiddenSize;
  EXPECT_EQ(bytes["expert-dp"], expert_bytes);
  EXPECT_EQ(bytes["dp"], 2.0 * static_cast<double>(spec.model.count_parameters()) - expert_bytes);

  spec.precision = Precision::Fp8;
  spec.stack.fp8_transfers = true;
  EXPECT_EQ(run_reference_interpreter(build_test_training_job(spec, 8).job).bytes_by_purpose["ep"],
            2 * 4 * (2 + 132.0 / 128) * kTokenBytesPerMicroBatch);
}

TEST(Experts, MlaAndSharedExpertCountsMatchModel) {
  TrainingSpec spec = make_sparse_test_spec(1, 1);
  spec.model.q_rank = 256;
  spec.model.kv_rank = 128;
  spec.model.rope_dim = 16;
  spec.model.shared_experts = 1;
  const Model& model = spec.model;
  EXPECT_EQ(ModelShard(spec, {}).count_parameters(get_stage_layers(model, {}, 0)).get_total_count(),
            model.count_parameters());

  spec.micro_batch = spec.global_batch = 64;
  spec.recompute = Recompute::None;
  const TrainingJob job = build_test_training_job(spec, 1);
  const double flops_per_token = 6.0 * static_cast<double>(model.count_active_parameters()) +
                                 6.0 * kSparseLayerCount * kSmallGptSeqLen * kSmallGptHiddenSize;
  EXPECT_NEAR(job.model_flops_per_step.count() / static_cast<double>(job.tokens_per_step) / flops_per_token,
              1, 0.001);
  EXPECT_NEAR(run_reference_interpreter(job.job).finish_time / (job.model_flops_per_step / FlopRate(800e12)),
              1.03, 0.03);
}

TEST(Experts, MaxExpertLoadDeterminesStepTime) {
  TrainingSpec spec = make_sparse_test_spec(16, 16);
  const auto compute_step_time = [&] {
    return to_seconds(run_reference_interpreter(build_test_training_job(spec, 16).job).finish_time);
  };
  const double balanced_time = compute_step_time();
  spec.expert_spread = 0.5;
  const double max_expert_load =
      std::ranges::max(compute_member_loads(build_test_training_job(spec, 16).parallelism.routing, 16));
  EXPECT_GT(max_expert_load, 1.8);
  const double expert_compute_time =
      6.0 * kSparseLayerCount * kSmallGptSeqLen * 2 * 2 * 4096 * kSmallGptHiddenSize / 800e12;
  EXPECT_NEAR((compute_step_time() - balanced_time) / expert_compute_time, max_expert_load - 1, 0.05);
}

TEST(Experts, PairedPassesOverlapTokenExchanges) {
  TrainingSpec spec = make_sparse_test_spec(16, 16 * 20);
  spec.model.dense_layers = 0;
  const auto compute_step_time = [&](Rate rate) {
    Job job = build_test_training_job(spec, 16).job;
    for (Stream& stream : job.programs[RoleId(0)].streams) {
      for (Operation& operation : stream) {
        auto* call = std::get_if<op::Communicate>(&operation);
        if (call != nullptr && !is_token_routing(call->collective)) call->size = Bytes(1);
      }
    }
    return to_seconds(run_reference_interpreter(job, rate).finish_time);
  };
  const double compute_time = compute_step_time(Rate(1e30));
  const Rate half_compute_rate(20 * 4 * kSparseLayerCount * kTokenBytesPerMicroBatch / (compute_time / 2));
  EXPECT_NEAR(compute_step_time(half_compute_rate) / compute_time, 1.5, 0.001);
  spec.overlap = {Overlap::Ep};
  // The first forward pass and the last backward pass are unpaired, so the transfers of 1 of the 20
  // micro-batches are exposed.
  EXPECT_NEAR(compute_step_time(half_compute_rate) / compute_time, 1 + 0.5 / 20, 0.001);
  EXPECT_NEAR(compute_step_time(half_compute_rate / 4) / compute_time, 2.05, 0.1);
}

}  // namespace
}  // namespace fabricast::workload
