#include "analysis/tune/tune.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "analysis/tune/required_fixes.hpp"
#include "base/random.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::tune {
namespace {

using testing::Contains;
using testing::Not;

Scenario make_incast_scenario(std::vector<std::string_view> settings = {}) {
  settings.insert(settings.begin(), {"cluster.gpus=16", "job.kind=traffic", "job.pattern=incast",
                                     "job.senders=8", "job.size=2MB"});
  return load_test_scenario(settings);
}

TuneResult run_tuning(const Scenario& scenario, std::string_view fabric, const TuneRequest& request,
                      const sim::StudyOptions& options = {}) {
  Warnings warnings;
  return tune_fabric(scenario, design::find_fabric(scenario, fabric, {}), request, options, warnings);
}

SearchSpace make_search_space(const Scenario& scenario, std::string_view name,
                              const std::vector<std::string>& fixed_keys = {}) {
  Warnings warnings;
  const Fabric& fabric = design::find_fabric(scenario, name, {});
  return {scenario, fabric, design::design_network(scenario, fabric, warnings), fixed_keys};
}

std::vector<design::FabricValue> get_tunable_values(const SearchSpace& space, std::string_view key) {
  const auto parameter = std::ranges::find(space.get_parameters(), key, &TunableParameter::key);
  return parameter != space.get_parameters().end() ? parameter->values : std::vector<design::FabricValue>();
}

TEST(Tune, PairedGainUsesStudentTInterval) {
  // The samples have mean -0.2 and standard deviation 0.1, so the confidence interval's half-width is 4.303 *
  // 0.1 / sqrt(3).
  const PairedGain gain = compute_paired_gain(std::array{-0.1, -0.2, -0.3});
  EXPECT_NEAR(gain.mean_gain, 1 - std::exp(-0.2), 1e-12);
  EXPECT_NEAR(gain.lower_bound, 1 - std::exp(-0.2 + 0.24843), 1e-4);
  EXPECT_NEAR(gain.upper_bound, 1 - std::exp(-0.2 - 0.24843), 1e-4);
  EXPECT_FALSE(gain.is_significant_gain());
  EXPECT_TRUE(compute_paired_gain(std::array{-0.19, -0.2, -0.21}).is_significant_gain());
  EXPECT_FALSE(compute_paired_gain(std::array{-0.001, -0.001}).is_significant_gain());
}

TEST(Tune, FalsePositiveRateMatchesSignificanceLevel) {
  Random random(1, "noise");
  int false_positive_count = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<double> ratios(3 + random.sample_index(kMaxValidationSeedCount - 2));
    for (double& ratio : ratios) ratio = 0.2 * random.sample_normal();
    false_positive_count += compute_paired_gain(ratios).is_significant_gain() ? 1 : 0;
  }
  EXPECT_NEAR(false_positive_count, 100, 30);
}

TEST(Tune, SearchesOnlySupportedLoadBalancingModes) {
  using enum LoadBalancing;
  const auto make_modes_matcher = [](auto... modes) {
    return testing::UnorderedElementsAre(design::FabricValue(modes)...);
  };
  const auto get_searched_modes = [](std::string_view fabric, std::string_view setting) {
    return get_tunable_values(make_search_space(make_incast_scenario({"cluster.gpus=512", setting}), fabric),
                              "load_balancing");
  };
  EXPECT_THAT(get_searched_modes("roce", "job.senders=8"), make_modes_matcher(Ecmp, Flowlet));
  EXPECT_THAT(get_searched_modes("roce", "fabric.roce.reorder_limit=4096"),
              make_modes_matcher(Ecmp, Flowlet, Adaptive));
  EXPECT_THAT(get_searched_modes("spectrum-x", "job.senders=8"), make_modes_matcher(Ecmp, Adaptive));
  EXPECT_THAT(get_searched_modes("infiniband", "job.senders=8"), make_modes_matcher(Static, Adaptive));
  EXPECT_THAT(get_searched_modes("roce", "cluster.gpus=16"), testing::IsEmpty());
}

TEST(Tune, ValidConfigurationsNeedNoRoundingAndMarkBelowXoff) {
  for (const std::string_view setting :
       {"cluster.nic_rate=100Gb/s", "fabric.roce-default.pause_above=300kB"}) {
    const Scenario scenario = make_incast_scenario({"cluster.gpus=512", setting});
    const SearchSpace space = make_search_space(scenario, "roce-default");
    Random random(1, "tunings");
    int valid_count = 0;
    for (int trial = 0; trial < 60; ++trial) {
      Configuration configuration;
      for (const TunableParameter& parameter : space.get_parameters())
        configuration.push_back(random.sample_index(static_cast<int>(parameter.values.size())));
      const auto fabric = space.make_fabric(space.reset_inactive_parameters(configuration));
      if (!fabric) continue;
      ++valid_count;
      Warnings rounding_warnings;
      EXPECT_GT(build_roce_plan(scenario, *fabric, rounding_warnings).qps, 1);
      EXPECT_THAT(rounding_warnings.get_messages(), testing::IsEmpty());
      EXPECT_LE(fabric->switch_settings.ecn_min, fabric->switch_settings.ecn_max);
      EXPECT_LT(fabric->switch_settings.ecn_min, compute_xoff_threshold(*fabric));
    }
    EXPECT_GT(valid_count, 3);
  }
}

TEST(Tune, FixedKeysAreNeitherSearchedNorModified) {
  const SearchSpace space = make_search_space(make_incast_scenario(), "roce-default", {"qps", "DCQCN"});
  EXPECT_EQ(space.make_fabric(space.get_initial_configuration())->qps, 1);
  for (const TunableParameter& parameter : space.get_parameters())
    EXPECT_THAT(parameter.key, testing::ContainsRegex("^(ecn|buffer)_"));
}

TEST(Tune, IncastGainIsValidatedWithinBudgetAndEachChangeContributes) {
  std::vector<double> progress_values;
  const TuneResult result =
      run_tuning(make_incast_scenario(), "roce-default", {seconds(0.4)},
                 {.progress = [&](double progress) { progress_values.push_back(progress); }});
  ASSERT_TRUE(result.has_significant_gain);
  const TuningValidation& validation = result.validations.at(0);
  // `min_time` is the serialization time of 16 MB of payload in 4,178 B packets on the receiver's 400 Gb/s
  // link.
  const Duration min_time = Bytes(16'000'000) * (4178.0 / 4096) / gigabits_per_second(400);
  EXPECT_GT(validation.sample_before.times[0], min_time * 1.2);
  EXPECT_GT(validation.sample_after.times[0], min_time);
  EXPECT_LT(validation.sample_after.times[0], min_time * 1.05);
  EXPECT_GT(validation.seeds.first_seed, result.search_seeds[result.search_seeds.seed_count - 1]);
  EXPECT_LE(result.total_packet_cost, 0.4 * kTuningPacketsPerSecond);
  for (const TunedChange& change : result.changes)
    EXPECT_GE(change.revert_slowdown.value_or(1), 0.005) << change.key;
  EXPECT_TRUE(std::ranges::is_sorted(progress_values));
  EXPECT_GT(progress_values.back(), 0.5);
}

/// The catalog fabric `roce` models a generic switch and therefore uses ECMP, so the test holds
/// load_balancing fixed.
TEST(Tune, CatalogRoceIsNearOptimal) {
  const Scenario collision_scenario = load_test_scenario(
      {"cluster.gpus=32", "network.topology=fat-tree", "part.small.base=ethernet-51.2t", "part.small.ports=8",
       "fabric.roce.parts=small,connectx-7", "job.kind=collective", "job.op=alltoall", "job.size=2MiB"});
  for (const auto& [scenario, budget] : {std::pair(make_incast_scenario(), 0.4), {collision_scenario, 1.2}}) {
    const TuneResult result = run_tuning(scenario, "roce", {seconds(budget), {"load_balancing"}});
    EXPECT_TRUE(result.scaled_measurements.empty());
    EXPECT_GT(result.configuration_count, 20);
    EXPECT_LT(result.validations.at(0).gain->mean_gain, 0.03);
  }
}

TEST(Tune, LargeTrainingJobUsesScaledAndProbeSuites) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=2048", "job.model=llama-3.1-8b", "job.tp=8", "job.pp=1", "job.global_batch=256"});
  Warnings warnings;
  const double budget = 60 * kTuningPacketsPerSecond;
  const EvaluationPlan suites =
      build_evaluation_plan(scenario, design::find_fabric(scenario, "roce", {}), budget, {}, warnings);
  EXPECT_FALSE(suites.search_suite.is_full_scale);
  EXPECT_LT(suites.search_suite.estimate_cost() * kMinSearchRunCount, budget);
  const EvaluationMeasurement scaled_measurement = suites.search_suite.collect_measurements().at(0);
  const EvaluationMeasurement probe_measurement = suites.probe_suite.value().collect_measurements().at(0);
  EXPECT_THAT(scaled_measurement.label, HasSubstrings("dp"));
  EXPECT_LE(scaled_measurement.gpu_count, 128);
  EXPECT_EQ(scaled_measurement.network.tiers.size(), 2);
  EXPECT_EQ(probe_measurement.gpu_count, 1024);
  EXPECT_EQ(probe_measurement.scaled_and_full_sizes->first, probe_measurement.scaled_and_full_sizes->second);
  EXPECT_EQ(suites.full_scale_suite.value().engine, sim::EngineKind::Flow);
}

TEST(Tune, SearchesFabricSpecificKeysForInfiniBandAndUec) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=16", "network.topology=fat-tree", "part.small.base=qm9700", "part.small.ports=8",
       "fabric.infiniband.parts=small,connectx-7", "fabric.infiniband.load_balancing=static",
       "job.kind=traffic", "job.pattern=permutation", "job.size=500kB"});
  const TuneResult result = run_tuning(scenario, "infiniband", {seconds(0.2)});
  EXPECT_TRUE(result.has_significant_gain);
  EXPECT_EQ(result.tuned_fabric.load_balancing, LoadBalancing::Adaptive);
  EXPECT_EQ(result.changes.size(), 1);
  EXPECT_FALSE(result.roce_plan);
  EXPECT_THAT(run_tuning(make_incast_scenario({"job.size=200kB"}), "uec", {seconds(0.05)}).searched_keys,
              testing::AllOf(Contains("nscc_window"), Not(Contains("qps")), Not(Contains("dcqcn_timer"))));
}

TEST(Tune, TimeoutStopsSearchAndBestIsStillValidated) {
  const TuneResult result = run_tuning(make_incast_scenario({"job.size=200kB", "cluster.gpus=256"}), "roce",
                                       {seconds(60), {}, Duration(1)});
  EXPECT_EQ(result.balancing_options.at(1).exclusion_reason, BalancingExclusion::SearchEnded);
  EXPECT_EQ(result.stop_reason, SearchStopReason::Timeout);
  EXPECT_EQ(result.configuration_count, 1);
  EXPECT_EQ(result.validations.at(0).gain->mean_gain, 0);
  EXPECT_FALSE(result.has_significant_gain);
}

}  // namespace
}  // namespace fabricast::tune
