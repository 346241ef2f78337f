#include "workload/training/training_job.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "workload/training/pass_costs.hpp"
#include "workload/training/pipeline_schedule.hpp"
#include "workload/training/reference_interpreter.hpp"
#include "workload/training/training_fixtures.hpp"

namespace fabricast::workload {
namespace {

int sample_int(int min_value, int max_value) {
  return *rc::gen::resize(100, rc::gen::inRange(min_value, max_value + 1));
}
bool sample_bool() { return sample_int(0, 1) == 1; }

/// Samples a spec with any schedule, overlap and sharding, and sets `gpu_count` to match.
TrainingSpec sample_training_spec(int& gpu_count) {
  const auto schedule = static_cast<PipelineScheduleKind>(sample_int(0, 2));
  const bool is_dual_pipe = schedule == PipelineScheduleKind::DualPipe;
  const int pp = is_dual_pipe ? 2 * sample_int(1, 4) : std::max(1, sample_int(-1, 7));
  const int vpp = is_dual_pipe ? 1 : sample_int(1, 4);
  const int dp = pp == 1 ? 4 : sample_int(1, 2);
  TrainingSpec spec = make_small_gpt_spec(std::max(pp, pp * vpp + sample_int(-2, 9)));
  spec.pp = pp;
  spec.vpp = vpp;
  spec.tp = sample_int(1, 2);
  spec.cp = sample_int(1, 2);
  spec.schedule = schedule;
  spec.global_batch = dp * (is_dual_pipe ? 2 * sample_int(pp, 2 * pp) : sample_int(1, 5 * pp));
  spec.sharding = static_cast<Sharding>(sample_int(0, 4));
  spec.shard_gpus = *spec.tp * std::min(dp, sample_int(1, 2));
  spec.prefetch_layer_count = sample_int(0, 2);
  spec.lora_rank = sample_int(0, 2) == 0 ? 4 : 0;
  if (sample_bool()) {
    spec = make_moe_spec(spec, 8, 2, 256);
    spec.model.dense_layers = sample_int(0, 1);
    spec.etp = sample_bool() ? spec.tp : 1;
    spec.ep = std::min(dp * *spec.tp * *spec.cp / *spec.etp, 1 << sample_int(0, 3));
  }
  spec.sequence_parallel = sample_bool();
  spec.model.tied_embeddings = sample_bool();
  spec.stack.scatter_pipeline_sends = sample_bool();
  for (const Overlap dimension : {Overlap::Dp, Overlap::Tp, Overlap::Pp, Overlap::Ep}) {
    if (sample_bool()) spec.stack.overlap.push_back(dimension);
  }
  gpu_count = pp * dp * *spec.tp * *spec.cp;
  return spec;
}

double compute_step_seconds(const TrainingSpec& spec, int gpu_count, Rate rate = Rate(1e30)) {
  return to_seconds(
      run_reference_interpreter(build_test_training_job(spec, gpu_count).job, rate).finish_time);
}

RC_GTEST_PROP(TrainingJob, NeverDeadlocks, ()) {
  int gpu_count = 0;
  const TrainingSpec spec = sample_training_spec(gpu_count);
  RC_ASSERT(run_reference_interpreter(build_test_training_job(spec, gpu_count).job).is_complete);
}

RC_GTEST_PROP(TrainingJob, EachRankGroupListsItsCommunicatorSetsOnce, ()) {
  int gpu_count = 0;
  const TrainingSpec spec = sample_training_spec(gpu_count);
  const Job job = build_test_training_job(spec, gpu_count).job;
  RC_ASSERT(job.get_rank_count() == gpu_count);
  std::map<CommunicatorSetId, std::multiset<int>> listed_ranks;
  for (int rank = 0; rank < gpu_count; ++rank) {
    for (const CommunicatorSetId communicator_set :
         job.rank_groups[rank / job.ranks_per_group].communicator_sets)
      listed_ranks[communicator_set].insert(rank);
  }
  for (int index = 0; index < job.communicator_sets.size(); ++index) {
    const CommunicatorSet& communicator_set = job.communicator_sets[CommunicatorSetId(index)];
    std::multiset<int> ranks;
    for (int position = 0; position < communicator_set.instance_count * communicator_set.communicator.size();
         ++position) {
      ranks.insert(communicator_set.get_instance(position % communicator_set.instance_count)
                       .get_rank(position / communicator_set.instance_count));
    }
    RC_ASSERT(ranks == listed_ranks[CommunicatorSetId(index)]);
  }
}

std::vector<PipelinePass> unroll_passes(const ParallelismConfig& parallelism, int stage,
                                        std::optional<PipelinePass> ScheduleStep::* direction) {
  std::vector<PipelinePass> passes;
  for (const SchedulePhase& phase : build_pipeline_schedule(parallelism, stage)) {
    for (int iteration = 0; iteration < phase.repeat_count; ++iteration) {
      for (const ScheduleStep& step : phase.steps) {
        if (step.*direction) passes.insert(passes.end(), step.repeat_count, *(step.*direction));
      }
    }
  }
  return passes;
}

// Tensors are untagged, so a stage must consume them in the order in which its neighbour sent them.
RC_GTEST_PROP(PipelineSchedule, AllStagesRunPassesInTheSameOrder, ()) {
  const ParallelismConfig parallelism{
      .global_batch = sample_int(1, 70), .pp = sample_int(2, 9), .vpp = sample_int(1, 5)};
  const int stage = sample_int(1, parallelism.pp - 1);
  for (const auto direction : {&ScheduleStep::forward, &ScheduleStep::backward}) {
    const std::vector<PipelinePass> passes = unroll_passes(parallelism, stage, direction);
    RC_ASSERT(passes == unroll_passes(parallelism, 0, direction));
    std::vector<int> pass_counts(parallelism.vpp);
    for (const PipelinePass& pass : passes) {
      const int count = ++pass_counts[pass.chunk_index];
      RC_ASSERT(pass.is_step_boundary ==
                (count == (direction == &ScheduleStep::forward ? 1 : parallelism.global_batch)));
    }
    RC_ASSERT(pass_counts == std::vector<int>(parallelism.vpp, parallelism.global_batch));
  }
}

RC_GTEST_PROP(PipelineSchedule, BubbleFractionMatchesClosedForm, ()) {
  const int pp = sample_int(2, 6);
  const int vpp = sample_int(1, 4);
  const int count = sample_int(vpp == 1 ? 1 : pp, 4 * pp);
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(pp * vpp * 2));
  spec.global_batch = count;
  const double ideal_time = compute_step_seconds(spec, 1) / pp;
  spec.pp = pp;
  spec.vpp = vpp;
  const double bubble_fraction = (pp - 1.0) / (count * vpp);
  RC_ASSERT(std::abs(compute_step_seconds(spec, pp) / ideal_time - (1 + bubble_fraction)) < 0.002);
}

RC_GTEST_PROP(TrainingJob, TotalComputeIsIndependentOfScheduleAndOverlap, ()) {
  int gpu_count = 0;
  TrainingSpec spec = make_compute_bound_spec(sample_training_spec(gpu_count));
  const double compute_seconds =
      run_reference_interpreter(build_test_training_job(spec, gpu_count).job).compute_seconds;
  spec.schedule = PipelineScheduleKind::OneForwardOneBackward;
  spec.stack.overlap.clear();
  RC_ASSERT(
      std::abs(compute_seconds /
                   run_reference_interpreter(build_test_training_job(spec, gpu_count).job).compute_seconds -
               1) < 1e-3);
}

/// Pass times of a one-layer stage, and the step time of a pipeline of such stages.
struct PassSeconds {
  double forward_seconds;
  double backward_seconds;
  double weight_gradient_seconds;
  double step_seconds;
};

PassSeconds measure_pass_seconds(PipelineScheduleKind schedule, int pp, int count) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(pp));
  spec.pp = pp;
  spec.global_batch = count;
  spec.schedule = schedule;
  const TrainingJob job = build_test_training_job(spec, pp);
  const PassCosts costs(spec, make_training_cluster(pp).gpu, job.parallelism);
  const auto get_pass_seconds = [&](PassKind direction) {
    return costs.compute_pass_work({1}, direction).compute_time.count();
  };
  return {get_pass_seconds(PassKind::Forward), get_pass_seconds(PassKind::Backward),
          get_pass_seconds(PassKind::WeightGradients),
          to_seconds(run_reference_interpreter(job.job).finish_time)};
}

RC_GTEST_PROP(PipelineSchedule, ZeroBubbleFillsTheBubbleWithWeightGradients, ()) {
  const int pp = sample_int(2, 8);
  const int count = sample_int(pp, 3 * pp);
  const auto [forward_seconds, backward_seconds, weight_gradient_seconds, step_seconds] =
      measure_pass_seconds(PipelineScheduleKind::ZeroBubble, pp, count);
  const double expected = count * (forward_seconds + backward_seconds) +
                          (pp - 1) * (forward_seconds + backward_seconds - 2 * weight_gradient_seconds);
  RC_ASSERT(std::abs(step_seconds / expected - 1) < 0.002);
}

// DeepSeek's formula assumes that paired passes start and end together; this schedule sends a forward pass's
// output as soon as it ends.
RC_GTEST_PROP(PipelineSchedule, DualPipeBubbleIsWithinPublishedBound, ()) {
  const int pp = 2 * sample_int(1, 5);
  const int count = 2 * sample_int(pp, 2 * pp);
  const auto [forward_seconds, backward_seconds, weight_gradient_seconds, step_seconds] =
      measure_pass_seconds(PipelineScheduleKind::DualPipe, pp, count);
  const double busy_time = count * (forward_seconds + backward_seconds);
  const int hop_count = pp / 2 - 1;
  RC_ASSERT(step_seconds < 1.002 * (busy_time + hop_count * (forward_seconds + 2 * backward_seconds -
                                                             3 * weight_gradient_seconds)));
  RC_ASSERT(step_seconds > busy_time + hop_count * forward_seconds);
}

TEST(TrainingJob, ProgramSizeIsIndependentOfBatchSize) {
  const auto count_operations = [](int global_batch) {
    TrainingSpec spec = make_small_gpt_spec(24);
    spec.pp = 4;
    spec.vpp = 3;
    spec.global_batch = global_batch;
    return build_test_training_job(spec, 4).job.programs[RoleId(0)].streams[0].size();
  };
  EXPECT_EQ(count_operations(42), count_operations(40002));
}

TEST(TrainingJob, BytesPerDimensionMatchClosedForm) {
  TrainingSpec spec = make_small_gpt_spec(8);
  spec.model.vocab_size = 1000;
  spec.model.tied_embeddings = true;
  spec.tp = spec.cp = spec.pp = spec.vpp = 2;
  spec.global_batch = 12;
  // Size of the residual stream of all 12 sequences of the global batch, at 2 bytes per element.
  const double residual_bytes = 2.0 * 12 * kSmallGptSeqLen * kSmallGptHiddenSize;
  const double embedding_parameters = 1000.0 * kSmallGptHiddenSize;

  spec.sequence_parallel = false;
  spec.sharding = Sharding::None;
  auto bytes = run_reference_interpreter(build_test_training_job(spec, 24).job).bytes_by_purpose;
  // Four all-reduces in each of the 8 layers, plus one each for the embedding and the head.
  EXPECT_EQ(bytes["tp"], (4 * 8 + 2) * residual_bytes);
  // The expected bytes are 2 directions x 3 chunk boundaries x 2 tp ranks x `residual_bytes`.
  EXPECT_EQ(bytes["pp"], 2 * 3 * 2 * residual_bytes);
  // Each of the 8 layers sends 2 tensors in the forward pass (keys and values) and 4 in the backward pass
  // (also their gradients).
  EXPECT_EQ(bytes["cp"], 8 * (2 + 4) * residual_bytes / 2);
  // The embedding gradient, at 2 bytes per parameter, is all-reduced by 2 cp ranks in each of 3 pipelines.
  EXPECT_EQ(bytes["embedding"], 2 * embedding_parameters * 2 * 3);
  const double gradient_bytes = 2 * (8.0 * kSmallGptLayerParameterCount + 2 * embedding_parameters);
  EXPECT_NEAR(bytes["dp"], gradient_bytes, gradient_bytes * 1e-3);

  spec.sequence_parallel = true;
  spec.sharding = Sharding::Zero1;
  spec.overlap = {Overlap::Dp, Overlap::Tp, Overlap::Pp};
  bytes = run_reference_interpreter(build_test_training_job(spec, 24).job).bytes_by_purpose;
  EXPECT_EQ(bytes["tp"], (10 * 8 + 2 + 3) * residual_bytes);
  EXPECT_EQ(bytes["pp"], 2 * 3 * residual_bytes);
  EXPECT_NEAR(bytes["dp"], 2 * gradient_bytes, gradient_bytes * 2e-3);
}

TEST(TrainingJob, GradientReductionOverlapsOnlyOneMicroBatch) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(100));
  const double micro_batch_time = compute_step_seconds(spec, 1);
  const double gradient_bytes = 2.0 * 100 * kSmallGptLayerParameterCount;
  spec.global_batch = 2 * 4;
  spec.sharding = Sharding::None;
  const auto compute_exposed_fraction = [&](double transfer_ratio) {
    return (compute_step_seconds(spec, 2, Rate(gradient_bytes / (transfer_ratio * micro_batch_time))) -
            4 * micro_batch_time) /
           micro_batch_time;
  };
  EXPECT_NEAR(compute_exposed_fraction(0.5), 0.5, 0.001);
  spec.overlap = {Overlap::Dp};
  // Only the last bucket is exposed.
  EXPECT_NEAR(compute_exposed_fraction(0.5), 0.5 * 42e6 / (gradient_bytes / 2), 0.001);
  // Only the transfer time in excess of the backward pass is exposed.
  EXPECT_NEAR(compute_exposed_fraction(2), 2 - 2.0 / 3, 0.03);
  spec.sharding = Sharding::Zero1;
  EXPECT_NEAR(compute_exposed_fraction(2), 2 * 2 - 1, 0.03);  // The gather overlaps the forward pass.
}

TEST(TrainingJob, OverlapHidesInterleavedPipelineSends) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(16));
  spec.pp = 4;
  spec.vpp = 2;
  spec.global_batch = 64;
  const double zero_transfer_time = compute_step_seconds(spec, 4);
  const Rate rate = gigabytes_per_second(50);
  const double hop_time = 2.0 * kSmallGptSeqLen * kSmallGptHiddenSize / rate.count();
  EXPECT_GE(compute_step_seconds(spec, 4, rate) - zero_transfer_time, 64 * 3 * hop_time);
  spec.overlap = {Overlap::Pp};
  EXPECT_LE(compute_step_seconds(spec, 4, rate) - zero_transfer_time, 16 * hop_time);
}

TEST(TrainingJob, ModelFlopsAreSixPerWeightPlusCausalAttention) {
  TrainingSpec spec = make_small_gpt_spec(10);
  spec.global_batch = 3;
  spec.recompute = Recompute::Full;
  const TrainingJob job = build_test_training_job(spec, 1);
  EXPECT_EQ(job.tokens_per_step, 3 * kSmallGptSeqLen);
  const std::int64_t flops_per_token = 6 * (10 * kSmallGptLayerParameterCount + 4 * kSmallGptHiddenSize) +
                                       6 * kSmallGptSeqLen * kSmallGptHiddenSize * 10;
  EXPECT_DOUBLE_EQ(job.model_flops_per_step.count(),
                   static_cast<double>(3 * kSmallGptSeqLen * flops_per_token));
}

TEST(TrainingJob, LargeMatmulsReachGpuMatmulRate) {
  TrainingSpec spec = make_compute_bound_spec(make_small_gpt_spec(1));
  spec.model.hidden_size = 32768;
  spec.model.ffn_size = 32768;
  spec.micro_batch = spec.global_batch = 16;
  spec.sharding = Sharding::None;
  Cluster cluster = make_training_cluster(1);
  cluster.gpu.memory_capacity = gibibytes(1000);
  const double ideal_time = build_test_training_job(spec, cluster).model_flops_per_step.count() / 800e12;
  const auto compute_time_ratio = [&] {
    return to_seconds(run_reference_interpreter(build_test_training_job(spec, cluster).job).finish_time) /
           ideal_time;
  };
  EXPECT_NEAR(compute_time_ratio(), 1, 0.01);
  spec.recompute = Recompute::Full;
  EXPECT_NEAR(compute_time_ratio(), 4.0 / 3, 0.01);
  spec.recompute = Recompute::None;
  spec.precision = Precision::Fp8;
  EXPECT_NEAR(compute_time_ratio(), 0.5, 0.015);
}

}  // namespace
}  // namespace fabricast::workload
