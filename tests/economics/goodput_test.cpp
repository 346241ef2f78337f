#include "economics/goodput.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"

namespace fabricast::economics {
namespace {

/// 16,384 GPUs with one NIC each, attached to 1,024 leaves.
constexpr FailureModelInput kLlama3FailureModelInput{
    .gpu_count = 16'384, .nic_count = 16'384, .leaf_count = 1024, .reroute_time = seconds(0.5)};

TEST(Goodput, DefaultsReproduceLlama3InterruptionCounts) {
  const Goodput goodput = compute_goodput(kLlama3FailureModelInput, {});
  EXPECT_NEAR(goodput.restarts_per_year * 54 / 365, 419, 4);
  EXPECT_NEAR(goodput.network_restarts_per_year * 54 / 365, 42, 2);
  EXPECT_GT(goodput.fraction, 0.9);
  EXPECT_LT(goodput.fraction, goodput.fraction_without_network_failures);
}

TEST(Goodput, MatchesMonteCarloSimulation) {
  const ReliabilitySettings settings{.checkpoint_stall_time = seconds(100),
                                     .checkpoint_interval = seconds(3000)};
  const Goodput goodput = compute_goodput(kLlama3FailureModelInput, settings);
  Random random(1, "failures");
  const auto sample_time_to_failure = [&] {
    return -std::log(1 - random.sample_uniform()) * 365 * 86400 / goodput.restarts_per_year;
  };
  double elapsed = 0;
  double productive_time = 0;
  for (int failure = 0; failure < 200'000; ++failure) {
    const double uptime = sample_time_to_failure();
    elapsed += uptime;
    productive_time += 3000 * std::floor(std::max(0.0, uptime - 600) / 3100);
  }
  EXPECT_NEAR(goodput.fraction, productive_time / elapsed, 0.002);
}

TEST(Goodput, DefaultCheckpointIntervalIsOptimal) {
  const Goodput optimal = compute_goodput(kLlama3FailureModelInput, {});
  for (const double factor : {0.5, 0.9, 1.1, 2.0})
    EXPECT_LT(compute_goodput(kLlama3FailureModelInput,
                              {.checkpoint_interval = optimal.checkpoint_interval * factor})
                  .fraction,
              optimal.fraction);
}

TEST(Goodput, ReroutingAndRedundantPortsReduceRestarts) {
  ReliabilitySettings rates{.gpu_failures_per_year = 0,
                            .link_failures_per_year = 0.1,
                            .nic_failures_per_year = 0.01,
                            .switch_failures_per_year = 1};
  FailureModelInput job{.gpu_count = 100,
                        .nic_count = 100,
                        .leaf_count = 4,
                        .inter_switch_link_count = 100,
                        .upper_switch_count = 2};
  EXPECT_DOUBLE_EQ(compute_goodput(job, rates).restarts_per_year, 1 + 10 + 4 + 10 + 2);
  job.reroute_time = seconds(4);
  EXPECT_DOUBLE_EQ(compute_goodput(job, rates).restarts_per_year, 1 + 10 + 4);
  EXPECT_DOUBLE_EQ(compute_goodput(job, rates).reroutes_per_year, 10 + 2);
  job.independent_port_count = 4;
  EXPECT_DOUBLE_EQ(compute_goodput(job, rates).restarts_per_year, 1 + 5);
  rates.survivable_link_failure_fraction = 0.8;
  EXPECT_DOUBLE_EQ(compute_goodput(job, rates).restarts_per_year, 1 + 2);
}

TEST(Goodput, OnlyCheckpointsReduceGoodputWithoutFailures) {
  EXPECT_EQ(compute_goodput(kLlama3FailureModelInput, {.includes_failures = false}).fraction, 1);
  EXPECT_DOUBLE_EQ(
      compute_goodput({8}, {.gpu_failures_per_year = 0, .checkpoint_interval = seconds(90)}).fraction, 0.9);
}

}  // namespace
}  // namespace fabricast::economics
