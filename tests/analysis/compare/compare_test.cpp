#include "analysis/compare/compare.hpp"

#include <gmock/gmock.h>

#include <format>

#include "analysis/simulate/simulate.hpp"
#include "base/option_reference.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::compare {
namespace {

using testing::Contains;
using testing::ElementsAre;

CompareResult run_comparison(const Scenario& scenario, std::vector<std::string> fabrics,
                             int thread_count = 1) {
  Warnings warnings;
  return compare_fabrics(scenario, {std::move(fabrics)}, {.thread_count = thread_count}, warnings);
}

/// Returns a scenario in which 256 GPUs train Llama 3.1 8B, with an Ethernet switch price of
/// `ethernet_switch_usd`.
Scenario make_priced_scenario(double ethernet_switch_usd, std::string_view extra_setting = "job.tp=2") {
  const std::string price = std::format("part.ethernet-51.2t.price={}USD", ethernet_switch_usd);
  return load_test_scenario({"cluster.gpus=256", "job.model=llama-3.1-8b", "job.global_batch=1024",
                             "job.pp=1", "part.qm9700.price=40000USD", price, extra_setting});
}

TEST(Compare, CostPerTokenIsHourlyCostOverTokenRate) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=64", "job.model=llama-3.1-8b", "job.global_batch=128",
                          "job.seq_len=4096", "gpu.h100.hourly_cost=2USD", "cost.years=2"});
  const CandidateCost candidate = run_comparison(scenario, {"roce"}).candidates.front();
  const double hourly_cost = 64 * 2 + candidate.pools[0].design.tco.get_total_cost().count() /
                                          candidate.pools[0].design.tco.discounted_hours;
  const double tokens_per_hour =
      128 * 4096 * 3600 / to_seconds(candidate.jobs[0].time) * candidate.jobs[0].goodput.fraction;
  EXPECT_NEAR(candidate.jobs[0].cost_per_million_tokens->count(), hourly_cost / tokens_per_hour * 1e6, 1e-9);
  EXPECT_GT(candidate.jobs[0].exposed_fabric_time, Duration());
  EXPECT_GE(candidate.jobs[0].exposed_comm_time, candidate.jobs[0].exposed_fabric_time);
}

TEST(Compare, SelectsLowerCostFabricAtSimilarStepTime) {
  const Decision low_price_verdict =
      run_comparison(make_priced_scenario(20'000), {"infiniband", "roce"}).decision;
  EXPECT_EQ(low_price_verdict.choice, "roce");
  EXPECT_TRUE(low_price_verdict.is_decisive());
  EXPECT_GT(low_price_verdict.margin_p5, 0);
  const Decision high_price_verdict =
      run_comparison(make_priced_scenario(200'000), {"infiniband", "roce"}).decision;
  EXPECT_EQ(high_price_verdict.choice, "infiniband");
  EXPECT_TRUE(high_price_verdict.is_decisive());
}

TEST(Compare, EqualCostsAreNotDecisive) {
  // Cost is linear in the switch price, so two evaluations give the break-even price.
  const auto compute_cost_difference = [](double price) {
    const auto candidates = run_comparison(make_priced_scenario(price), {"infiniband", "roce"}).candidates;
    return (*candidates[1].jobs[0].cost_per_million_tokens - *candidates[0].jobs[0].cost_per_million_tokens)
        .count();
  };
  const double break_even_price =
      100'000 * compute_cost_difference(0) / (compute_cost_difference(0) - compute_cost_difference(100'000));
  const Decision verdict =
      run_comparison(make_priced_scenario(break_even_price), {"infiniband", "roce"}).decision;
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_NEAR(verdict.confidence, 0.5, 0.1);
  EXPECT_THAT(list_decision_codes(verdict.blockers), ElementsAre("low-confidence"));
}

TEST(Compare, CollisionTimeDependsOnLoadBalancingNotFabricName) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=512", "network.topology=fat-tree", "job.kind=traffic", "job.pattern=permutation",
       "job.size=64MB", "fabric.twin.base=roce", "fabric.infiniband.load_balancing=ecmp",
       "fabric.roce-default.load_balancing=adaptive"});
  const CompareResult result =
      run_comparison(scenario, {"infiniband", "roce-default", "roce", "twin", "ideal"});
  EXPECT_EQ(result.decision.choice, "roce-default");
  EXPECT_GT(result.candidates[0].jobs[0].collision_time / result.candidates[0].jobs[0].time, 0.6);
  EXPECT_EQ(result.candidates[1].jobs[0].collision_time, Duration());
  EXPECT_EQ(result.candidates[2].jobs[0].seed_times, result.candidates[3].jobs[0].seed_times);
  EXPECT_EQ(result.candidates[4].jobs[0].time, Duration());
  const auto collisions = get_decision_item<reason::PathCollisions>(result.decision.reasons).entries.at(0);
  EXPECT_EQ(collisions.candidate_name, "infiniband");
  EXPECT_EQ(collisions.load_balancing, LoadBalancing::Ecmp);
  EXPECT_GT(collisions.fraction, 0.6);
}

TEST(Compare, FasterConfigurationOfSameHardwareHasFullConfidence) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=64", "job.kind=collective", "job.op=all_reduce", "job.size=4MiB",
       "fabric.slow.base=roce", "fabric.slow.hop_latency=2us", "fabric.slow.model_error=0.9"});
  const Decision verdict = run_comparison(scenario, {"slow", "roce"}).decision;
  EXPECT_EQ(verdict.choice, "roce");
  EXPECT_EQ(verdict.confidence, 1);
}

TEST(Compare, SingleFlowHasZeroCollisionTime) {
  const Scenario scenario =
      load_test_scenario({"cluster.gpus=256", "network.topology=fat-tree", "job.kind=traffic",
                          "job.pattern=incast", "job.senders=1", "job.size=1kB"});
  Warnings warnings;
  for (std::uint64_t seed = 1; seed < 6; ++seed) {
    EXPECT_EQ(compare_fabrics(scenario, {{"roce"}}, {seed}, warnings).candidates[0].jobs[0].collision_time,
              Duration());
  }
}

TEST(Compare, SeedTimesAreIndependentOfThreadCountAndMatchSimulate) {
  const Scenario scenario = make_priced_scenario(50'000, "network.placement=scattered");
  const CompareResult single_threaded = run_comparison(scenario, {}, 1);
  const CompareResult multi_threaded = run_comparison(scenario, {}, 2);
  ASSERT_EQ(single_threaded.candidates.size(), multi_threaded.candidates.size());
  for (std::size_t i = 0; i < single_threaded.candidates.size(); ++i)
    EXPECT_EQ(single_threaded.candidates[i].jobs[0].seed_times,
              multi_threaded.candidates[i].jobs[0].seed_times);
  EXPECT_EQ(single_threaded.decision.confidence, multi_threaded.decision.confidence);
  Warnings warnings;
  EXPECT_EQ(simulate::simulate_scenario(scenario, single_threaded.candidates[3].pools[0].fabric, {.seed = 3},
                                        warnings)
                .jobs[0]
                .time,
            single_threaded.candidates[3].jobs[0].seed_times[2]);
}

TEST(Compare, TierSavedOnlyByPlaneCountIsNotDecisive) {
  const Scenario scenario = load_test_scenario(
      {"cluster.gpus=512", "job.model=llama-3.1-8b", "job.global_batch=2048", "job.tp=2", "job.pp=1"});
  const Decision verdict = run_comparison(scenario, {"roce", "mrc"}).decision;
  EXPECT_EQ(verdict.choice, "mrc");
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_EQ(get_decision_item<blocker::PlaneCountAdvantage>(verdict.blockers).plane_count, 4);
}

TEST(Compare, JobWithinOneScaleUpDomainIsNotDecisive) {
  const Decision verdict =
      run_comparison(load_test_scenario({"cluster.gpu=gb200", "cluster.gpus=72", "job.model=llama-3.1-8b"}),
                     {})
          .decision;
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_EQ(get_code(verdict.blockers.at(0)), "no-fabric-traffic");
  EXPECT_THAT(list_decision_codes(verdict.reasons), Contains("scale-up-only"));
}

TEST(Compare, RejectsIdealOnlyUnknownFabricAndMissingJob) {
  const Scenario scenario = make_priced_scenario(1);
  EXPECT_THAT(get_error_message([&] { run_comparison(scenario, {"ideal"}); }),
              HasSubstrings("no fabric that can be bought"));
  EXPECT_THAT(get_error_message([&] { run_comparison(scenario, {"rocee"}); }),
              HasSubstrings(refer_to_option("fabrics"), "did you mean 'roce'"));
  EXPECT_THAT(get_error_message([] { run_comparison(load_test_scenario({"cluster.gpus=8"}), {}); }),
              HasSubstrings("no job", refer_to_option("model")));
}

}  // namespace
}  // namespace fabricast::compare
