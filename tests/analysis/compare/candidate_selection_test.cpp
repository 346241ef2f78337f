// Tests of the default candidate selection, and of the effect of assumed data on confidence.
#include <gmock/gmock.h>

#include "analysis/compare/compare.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::compare {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::Pair;

struct SelectionNames {
  std::vector<std::string> selected_fabrics;
  /// Pairs of fabric name and exclusion code.
  std::vector<std::pair<std::string, std::string_view>> excluded_fabrics;
};

SelectionNames select_candidate_names(std::vector<std::string_view> settings) {
  settings.emplace_back("cluster.gpus=256");
  const Scenario scenario = load_test_scenario(settings);
  const CandidateSelection selection = select_candidates(scenario, {});
  SelectionNames names;
  for (const Fabric* fabric : selection.fabrics) names.selected_fabrics.push_back(fabric->name);
  for (const ExcludedCandidate& exclusion : selection.excluded_candidates)
    names.excluded_fabrics.emplace_back(exclusion.fabric_name, get_code(exclusion.reason));
  return names;
}

TEST(CandidateSelection, IncludesFabricsAvailableAtNicRate) {
  const SelectionNames low_rate_names = select_candidate_names({"cluster.nic_rate=100Gb/s"});
  EXPECT_THAT(low_rate_names.selected_fabrics,
              ElementsAre("infiniband", "infiniband-sharp", "roce", "roce-default", "tcp"));
  EXPECT_THAT(low_rate_names.excluded_fabrics, Contains(Pair("spectrum-x", "unavailable")));
  EXPECT_THAT(select_candidate_names({}).excluded_fabrics,
              ElementsAre(Pair("efa", "unavailable"), Pair("tpu-ocs", "unavailable")));
  const SelectionNames high_rate_names = select_candidate_names({"cluster.nic_rate=1600Gb/s"});
  EXPECT_THAT(high_rate_names.selected_fabrics,
              testing::IsSupersetOf({"infiniband", "roce", "spectrum-x", "mrc", "tcp"}));
  EXPECT_THAT(high_rate_names.excluded_fabrics, Contains(Pair("slingshot", "unsupported-nic-rate")));
}

TEST(CandidateSelection, IncludesFabricsAvailableForGpu) {
  EXPECT_THAT(select_candidate_names({"cluster.gpu=mi355x"}).excluded_fabrics,
              Contains(Pair("slingshot", "unavailable")));
  EXPECT_THAT(select_candidate_names({"gpu.h100.fabrics=Slingshot"}).selected_fabrics,
              ElementsAre("slingshot"));
}

TEST(CandidateSelection, IncludesUserFabricsAndRejectsUnsupportedRate) {
  EXPECT_THAT(select_candidate_names({"fabric.cloud.base=efa"}).selected_fabrics, Contains("cloud"));
  EXPECT_THAT(get_error_message([] { select_candidate_names({"cluster.nic_rate=3200Gb/s"}); }),
              HasSubstrings("lists no nic"));
}

TEST(CandidateSelection, NicRateSelectsSwitchGeneration) {
  const auto get_switch_part = [](const char* fabric, const char* rate) {
    const Scenario scenario = load_test_scenario({"cluster.gpus=256", rate});
    Warnings warnings;
    return design::design_fabric(scenario, design::find_fabric(scenario, fabric, {}), warnings)
        .bill_of_materials.lines.front()
        .part_name;
  };
  EXPECT_EQ(get_switch_part("roce", "cluster.nic_rate=800Gb/s"), "ethernet-51.2t");
  EXPECT_EQ(get_switch_part("roce", "cluster.nic_rate=1600Gb/s"), "ethernet-102.4t");
  EXPECT_EQ(get_switch_part("spectrum-x", "cluster.nic_rate=1600Gb/s"), "spectrum-6");
  EXPECT_EQ(get_switch_part("infiniband", "cluster.nic_rate=1600Gb/s"), "q3400");
  EXPECT_EQ(get_switch_part("slingshot", "cluster.nic_rate=200Gb/s"), "rosetta");
}

Decision compute_comparison_verdict(const Scenario& scenario, std::vector<std::string> fabrics) {
  Warnings warnings;
  return compare_fabrics(scenario, {std::move(fabrics)}, {}, warnings).decision;
}

TEST(Assumptions, QuotedPriceIsDecisiveButAssumedPriceIsNot) {
  Scenario scenario =
      load_test_scenario({"cluster.gpus=256", "job.model=llama-3.1-8b", "fabric.bargain.base=roce",
                          "fabric.bargain.nic=thor-2", "part.thor-2.price=1USD"});
  const std::vector<std::string> fabrics{"infiniband", "roce", "bargain"};
  const Decision quoted_verdict = compute_comparison_verdict(scenario, fabrics);
  EXPECT_EQ(quoted_verdict.choice, "bargain");
  EXPECT_TRUE(quoted_verdict.is_decisive());

  scenario.fabrics.back().parts.back().origins.set_origin("price", {{}, Provenance::Assumed});
  const Decision assumed_price_verdict = compute_comparison_verdict(scenario, fabrics);
  EXPECT_EQ(assumed_price_verdict.choice, "bargain");
  EXPECT_FALSE(assumed_price_verdict.is_decisive());
  EXPECT_TRUE(assumed_price_verdict.relies_on_assumptions());
  EXPECT_THAT(list_decision_codes(assumed_price_verdict.blockers), ElementsAre("low-confidence"));
  EXPECT_THAT(get_decision_item<caveat::AssumedPrice>(assumed_price_verdict.caveats).unpriced_parts,
              ElementsAre("thor-2"));
  EXPECT_EQ(assumed_price_verdict.validated_choice.value().name,
            compute_comparison_verdict(scenario, {"infiniband", "roce"}).choice);
}

TEST(Assumptions, PriceIsNotDecisiveWhenAllPricesAreAssumed) {
  std::vector<std::string_view> settings{"cluster.gpu=a100", "cluster.gpus=1024", "job.model=llama-3.1-8b"};
  EXPECT_FALSE(compute_comparison_verdict(load_test_scenario(settings), {"infiniband", "roce", "slingshot"})
                   .is_decisive());
  EXPECT_FALSE(
      compute_comparison_verdict(load_test_scenario(settings), {"infiniband", "roce"}).is_decisive());
  // Sets the switch price explicitly. The NIC price remains assumed but does not affect the verdict, because
  // both fabrics use the same NIC.
  settings.emplace_back("part.ethernet-25.6t.price=30000USD");
  EXPECT_TRUE(compute_comparison_verdict(load_test_scenario(settings), {"infiniband", "roce"}).is_decisive());
}

TEST(Assumptions, MeasuredSpeedIsDecisiveButAssumedSpeedIsNot) {
  const auto compute_verdict_with_setting = [](std::string_view setting) {
    return compute_comparison_verdict(
        load_test_scenario({"cluster.gpus=256", "network.topology=fat-tree", "job.kind=traffic",
                            "job.pattern=permutation", "job.size=16MB", "fabric.spectrum-x.nic=connectx-8",
                            setting}),
        {"roce-default", "spectrum-x"});
  };
  const Decision assumed_verdict = compute_verdict_with_setting("fabric.spectrum-x.behaviour_assumed=true");
  EXPECT_EQ(assumed_verdict.choice, "spectrum-x");
  EXPECT_FALSE(assumed_verdict.is_decisive());
  EXPECT_THAT(list_decision_codes(assumed_verdict.caveats), Contains("assumed-speed"));
  EXPECT_THAT(list_decision_codes(assumed_verdict.assumptions), Contains("unvalidated-model"));
  const Decision measured_verdict = compute_verdict_with_setting("fabric.spectrum-x.behaviour_assumed=false");
  EXPECT_TRUE(measured_verdict.is_decisive());
  EXPECT_THAT(list_decision_codes(measured_verdict.assumptions), Not(Contains("unvalidated-model")));
}

}  // namespace
}  // namespace fabricast::compare
