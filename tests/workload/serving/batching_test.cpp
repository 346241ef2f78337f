// Tests the serving queue model against closed forms, with zero transfer times.
#include <gmock/gmock.h>

#include <numeric>

#include "base/statistics.hpp"
#include "support/error_matchers.hpp"
#include "workload/serving/fluid_batching.hpp"
#include "workload/serving/serving_validation.hpp"
#include "workload/training/training_fixtures.hpp"

namespace fabricast::workload {
namespace {

constexpr double kSaturatingRate = std::numeric_limits<double>::infinity();

double compute_sample_mean(const std::vector<double>& samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

class ServingTest : public testing::Test {
 protected:
  ServingTest() {
    spec.model = make_llama_8b().model;
    spec.stack = make_llama_8b().stack;
    spec.input_tokens = 1000;
    spec.output_tokens = 100;
  }

  void add_experts() {
    spec.model.experts = 64;
    spec.model.top_k = 4;
    spec.model.expert_ffn_size = 2048;
  }
  void use_constant_lengths() { spec.input_length_variation = spec.output_length_variation = 0; }
  Replica make_replica(PoolLayout layout = {}) const {
    if (layout.batch_tokens == 0) layout.batch_tokens = 2048;
    return {spec, cluster.gpu, layout};
  }
  static BatchingResult simulate_batching(const Replica& replica, double rate, int request_count = 4000) {
    return run_batching(replica, {}, sample_requests(*replica.spec, request_count, 1), rate);
  }
  static double compute_batch_time(const Replica& replica, double prompt_token_count, double decode_count,
                                   double key_count, const TransferTimes& times = {}) {
    ServingBatch batch;
    if (prompt_token_count > 0) batch.add_prompt(prompt_token_count, 0);
    batch.add_decodes(decode_count, key_count);
    return compute_iteration_time(replica, times, batch, batch.token_count).count();
  }
  ServingResult compute_single_pool_result(PoolLayout layout = {}) const {
    return compute_serving_result({ServingPool(make_replica(layout))}, std::array<TransferTimes, 1>());
  }
  DeploymentSelection select_deployment(int gpu_count) {
    return select_valid_deployment(spec, {}, make_training_cluster(gpu_count), gpu_count, warnings);
  }

  ServingSpec spec;
  Cluster cluster = make_training_cluster(8);
  Warnings warnings;
};

TEST_F(ServingTest, WeightAndKvCacheSizesMatchClosedForm) {
  EXPECT_NEAR(make_replica().weight_bytes.to_double() / static_cast<double>(spec.model.count_parameters()), 2,
              1e-3);
  // Keys and values of 8 heads x 128 elements in 32 layers, at 2 bytes each.
  EXPECT_EQ(make_replica().compute_kv_bytes(1), 2 * 8 * 128 * 32 * 2);
  EXPECT_EQ(make_replica({.tp = 8}).compute_kv_bytes(1), make_replica().compute_kv_bytes(1));
  EXPECT_EQ(make_replica({.tp = 16}).compute_kv_bytes(1), 2 * make_replica().compute_kv_bytes(1));
  spec.kv_precision = Precision::Fp8;
  spec.model.kv_rank = 512;
  spec.model.rope_dim = 64;
  EXPECT_EQ(make_replica({.tp = 4}).compute_kv_bytes(1), 4 * 576 * 32);
}

TEST_F(ServingTest, DecodeIsMemoryBoundAndPrefillIsComputeBound) {
  spec.stack.kernel_gap = {};
  const auto matmul_parameters =
      static_cast<double>(spec.model.count_parameters() - spec.model.count_embedding_parameters());
  const double memory_rate = 3000e9 * 0.8;
  EXPECT_NEAR(compute_batch_time(make_replica(), 0, 1, 1) / (2 * matmul_parameters / memory_rate), 1, 0.01);
  EXPECT_NEAR(compute_batch_time(make_replica(), 0, 1, 100001) - compute_batch_time(make_replica(), 0, 1, 1),
              make_replica().compute_kv_bytes(100000) / memory_rate, 1e-6);
  const double arithmetic_time =
      2 * (matmul_parameters - static_cast<double>(spec.model.count_embedding_parameters())) * 2048 /
      (800e12 * 0.8);
  EXPECT_THAT(compute_batch_time(make_replica(), 2048, 0, 0) / arithmetic_time,
              testing::AllOf(testing::Gt(1), testing::Lt(1.35)));
}

TEST_F(ServingTest, IterationTimeIncludesNonOverlappedTransfers) {
  TransferTimes times;
  times[ServingTransfer::Tp].add_point(1, Seconds(1e-5));
  times[ServingTransfer::Pp].add_point(1, Seconds(1e-3));
  times[ServingTransfer::Ep].add_point(1, Seconds(1e-4));
  const auto compute_exposed_time = [&](const PoolLayout& layout) {
    return compute_batch_time(make_replica(layout), 0, 512, 2e6, times) -
           compute_batch_time(make_replica(layout), 0, 512, 2e6);
  };
  EXPECT_NEAR(compute_exposed_time({.tp = 2, .pp = 4}), 2 * 32 * 1e-5 + 3 * 1e-3, 1e-9);
  add_experts();
  const PoolLayout wide_ep_layout{.role = PoolRole::Decode, .tp = 2, .ep = 32};
  EXPECT_NEAR(compute_exposed_time(wide_ep_layout), 32 * (1e-5 + 1e-4), 1e-9);
  times[ServingTransfer::Ep].scale_times(10);
  const double exposed_time = compute_exposed_time(wide_ep_layout);
  times[ServingTransfer::Ep] = {};
  times[ServingTransfer::Ep].add_point(256, Seconds(0.5e-3));
  times[ServingTransfer::Ep].add_point(512, Seconds(1e-3));
  spec.overlap = {{Overlap::Ep}};
  EXPECT_LT(compute_exposed_time(wide_ep_layout), exposed_time / 2);
}

TEST_F(ServingTest, IdleLatencyEqualsIterationTime) {
  use_constant_lengths();
  const BatchingResult idle_result = simulate_batching(make_replica(), 1e-6);
  EXPECT_NEAR(compute_median(idle_result.first_token_times) / compute_batch_time(make_replica(), 1000, 0, 0),
              1, 1e-3);
  EXPECT_NEAR(compute_median(idle_result.per_token_times) / compute_batch_time(make_replica(), 0, 1, 1049), 1,
              1e-3);
  spec.prefix_cache_hit_rate = 0.9;
  EXPECT_LT(compute_median(simulate_batching(make_replica(), 1e-6).first_token_times),
            compute_median(idle_result.first_token_times) / 3);
}

TEST_F(ServingTest, WaitTimeMatchesPollaczekKhinchineAtBatchSizeOne) {
  use_constant_lengths();
  spec.max_batch_size = 1;
  const Replica replica = make_replica({.role = PoolRole::Prefill});
  const double service_time = compute_batch_time(replica, 1000, 0, 0);
  for (const double load : {0.3, 0.7}) {
    const double mean_wait_time =
        compute_sample_mean(simulate_batching(replica, load / service_time, 30000).first_token_times) -
        service_time;
    EXPECT_NEAR(mean_wait_time / (service_time * load / (2 * (1 - load))), 1, 0.08) << load;
  }
}

TEST_F(ServingTest, SatisfiesLittlesLaw) {
  spec.output_length_variation = 0;
  add_experts();
  for (const PoolLayout& layout : {PoolLayout{.tp = 2}, {.tp = 2, .pp = 2}, {.ep = 8}}) {
    const Replica replica =
        make_replica({.role = PoolRole::Decode, .tp = layout.tp, .pp = layout.pp, .ep = layout.ep});
    const double rate = simulate_batching(replica, kSaturatingRate, 12000).requests_per_second * 0.6;
    const BatchingResult loaded_result = simulate_batching(replica, rate, 12000);
    EXPECT_NEAR(loaded_result.requests_per_second / rate, 1, 0.02);
    const double requests_in_system = loaded_result.mean_batch_size * layout.pp * layout.get_group_count();
    EXPECT_NEAR(requests_in_system / (rate * 99 * compute_sample_mean(loaded_result.per_token_times)), 1,
                0.03);
  }
}

TEST_F(ServingTest, LatencyIsUnboundedOnlyAbovePeakRate) {
  const double peak_rate = simulate_batching(make_replica(), kSaturatingRate).requests_per_second;
  const auto compute_p99_ttft = [&](double load, int request_count) {
    return compute_quantile(
        simulate_batching(make_replica(), peak_rate * load, request_count).first_token_times, 0.99);
  };
  EXPECT_LT(compute_p99_ttft(0.7, 16000) / compute_p99_ttft(0.7, 4000), 1.5);
  // Fluid approximation of the backlog: with the warm-up, 1.25 x request_count requests arrive at 1.5 x the
  // peak rate, and the last waits for the arrivals in excess of that peak rate.
  for (const int request_count : {4000, 16000})
    EXPECT_NEAR(compute_p99_ttft(1.5, request_count) / (1.24 * request_count / peak_rate / 3), 1, 0.1)
        << request_count;
}

TEST_F(ServingTest, KvCacheCapacityLimitsBatchSize) {
  use_constant_lengths();
  spec.input_tokens = 20000;
  const Replica replica = make_replica({.role = PoolRole::Decode});
  const double kv_request_capacity =
      std::floor(replica.kv_capacity.to_double() / replica.compute_kv_bytes(20050));
  EXPECT_NEAR(simulate_batching(replica, kSaturatingRate).mean_batch_size, kv_request_capacity, 0.01);
  spec.max_batch_size = 4;
  EXPECT_NEAR(simulate_batching(replica, kSaturatingRate).mean_batch_size, 4, 0.01);
}

TEST_F(ServingTest, FindsMaxRateWithinLatencyTarget) {
  spec.tpot_target = microseconds(20000);
  const ServingResult baseline = compute_single_pool_result();
  EXPECT_EQ(baseline.limit, ServingLimit::OutputToken);
  EXPECT_NEAR(baseline.tpot.p99 / spec.tpot_target, 0.99, 0.01);
  for (const double load : {0.95, 1.05}) {
    spec.request_rate = baseline.requests_per_second_within_target * load;
    EXPECT_EQ(compute_single_pool_result().meets_target, load < 1);
    EXPECT_FALSE(compute_single_pool_result().overloaded);
  }
  spec.request_rate = baseline.peak_tokens_per_second;
  EXPECT_TRUE(compute_single_pool_result().overloaded);
  EXPECT_DOUBLE_EQ(compute_single_pool_result().tokens_per_second, baseline.peak_tokens_per_second);
}

TEST_F(ServingTest, ReportsInfeasibleLatencyTarget) {
  spec.tpot_target = microseconds(1000);
  EXPECT_FALSE(compute_single_pool_result().has_capacity());
  EXPECT_EQ(compute_single_pool_result().limit, ServingLimit::OutputToken);
  spec.tpot_target = seconds(1);
  spec.ttft_target = microseconds(1000);
  EXPECT_FALSE(compute_single_pool_result().has_capacity());
  EXPECT_EQ(compute_single_pool_result().limit, ServingLimit::FirstToken);
}

TEST_F(ServingTest, SelectsLargerTpForLowerTpotTarget) {
  spec.prefill_gpus = 0;
  const int baseline_tp = select_deployment(8).best_deployment.front().replica.layout.tp;
  spec.tpot_target = microseconds(6000);
  const Deployment low_latency_deployment = select_deployment(8).best_deployment;
  EXPECT_GT(low_latency_deployment.front().replica.layout.tp, baseline_tp);
  EXPECT_EQ(count_deployment_gpus(low_latency_deployment), 8);
  EXPECT_TRUE(compute_serving_result(low_latency_deployment,
                                     estimate_transfer_times(low_latency_deployment, cluster.server))
                  .has_capacity());
}

TEST_F(ServingTest, RebalancesGpusToPoolWithSlowerTransfers) {
  spec.parallelism = spec.prefill_parallelism = {2, 1};
  const DeploymentSelection selection = select_deployment(64);
  std::vector<TransferTimes> times = estimate_transfer_times(selection.best_deployment, cluster.server);
  EXPECT_TRUE(rebalance_pools(selection.best_deployment, selection.best_split, times).empty());
  times.back()[ServingTransfer::Tp].scale_times(10);
  const Deployment rebalanced = rebalance_pools(selection.best_deployment, selection.best_split, times);
  ASSERT_EQ(rebalanced.size(), 2);
  EXPECT_GT(rebalanced.back().replica.layout.replica_count,
            selection.best_deployment.back().replica.layout.replica_count);
  EXPECT_EQ(count_deployment_gpus(rebalanced), 64);
  EXPECT_GT(compute_serving_result(rebalanced, times).tokens_per_second_within_target,
            compute_serving_result(selection.best_deployment, times).tokens_per_second_within_target);
}

TEST_F(ServingTest, RejectsInfeasibleDeploymentsAndWarnsOfIdleGpus) {
  const auto get_deployment_error = [&](int gpu_count) {
    return get_error_message([&] { select_deployment(gpu_count); });
  };
  spec.parallelism = {3};
  EXPECT_THAT(get_deployment_error(8), HasSubstrings("32 heads", "tp = 3"));
  spec.parallelism = {8, 2};
  EXPECT_THAT(get_deployment_error(8), HasSubstrings("needs 16 GPUs"));
  spec.parallelism = {.ep = 2};
  EXPECT_THAT(get_deployment_error(8), HasSubstrings("0 experts", "remove ep"));
  spec.parallelism = {4, 1};
  spec.prefill_gpus = 8;
  EXPECT_THAT(get_deployment_error(8), HasSubstrings("leaves none"));
  spec.prefill_gpus = 0;
  select_deployment(10);
  EXPECT_THAT(warnings.get_messages(), testing::Contains(HasSubstrings("2 of the job's 10 GPUs idle")));
  spec.input_tokens = 1'000'000;
  EXPECT_THAT(get_deployment_error(8), HasSubstrings("no parallelism strategy", "KV cache"));
}

TEST(TimeCurve, InterpolatesLinearlyAndIsMonotonic) {
  TimeCurve curve;
  EXPECT_EQ(curve.interpolate(5), Seconds());
  curve.add_point(2, Seconds(10));
  curve.add_point(4, Seconds(30));
  curve.add_point(8, Seconds(20));
  curve.add_point(16, Seconds(28));
  for (const auto& [token_count, time] : {std::pair(1, 10), {3, 15}, {6, 20}, {32, 44}})
    EXPECT_EQ(curve.interpolate(token_count), Seconds(time)) << token_count;
}

}  // namespace
}  // namespace fabricast::workload
