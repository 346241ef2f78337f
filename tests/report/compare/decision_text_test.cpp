// Tests the text formatting of a compare::Decision and its JSON lists of blockers, caveats, reasons and
// assumptions.
#include "report/compare/decision_text.hpp"

#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "report/compare/candidate_text.hpp"
#include "report/compare/compare_json.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::report {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::StartsWith;

/// Compares the candidates `names` on a 256-GPU llama-3.1-8b job with `settings` applied. Overlap is
/// disabled, so network time is exposed; roce has the lowest cost.
compare::CompareResult run_small_comparison(std::vector<std::string> names,
                                            std::vector<std::string_view> settings = {}) {
  settings.insert(settings.end(),
                  {"cluster.gpus=256", "job.model=llama-3.1-8b", "job.global_batch=256", "job.seq_len=2048",
                   "job.tp=1", "job.pp=1", "job.overlap=[]", "flow.probes=false"});
  Warnings warnings;
  return compare::compare_fabrics(load_test_scenario(settings),
                                  {.fabrics = std::move(names), .seed_count = 1}, {.thread_count = 1},
                                  warnings);
}

template <class... Alternatives>
void expect_unique_kebab_case_codes(const std::variant<Alternatives...>& /*unused*/) {
  const std::set<std::string> codes{std::string(Alternatives::kCode)...};
  EXPECT_EQ(codes.size(), sizeof...(Alternatives));
  for (const std::string& code : codes)
    EXPECT_TRUE(std::regex_match(code, std::regex("[a-z]+(-[a-z]+)*"))) << code;
}

TEST(DecisionText, CodesAreUniqueAndKebabCase) {
  expect_unique_kebab_case_codes(compare::Blocker());
  expect_unique_kebab_case_codes(compare::Caveat());
  expect_unique_kebab_case_codes(compare::Reason());
  expect_unique_kebab_case_codes(compare::Assumption());
  expect_unique_kebab_case_codes(compare::Exclusion());
}

TEST(DecisionText, SummaryStatesFirstBlocker) {
  namespace blocker = compare::blocker;
  compare::CompareResult result = run_small_comparison({"infiniband", "roce"});
  result.decision.confidence = result.decision.hardware_confidence = 0.535;
  const std::vector<std::pair<compare::Blocker, std::string>> cases{
      {blocker::EngineDisagreement{"infiniband", 0.95, true},
       "infiniband leads instead of roce (95% probability"},
      {blocker::RequirementsUnmet{}, "no candidate meets every mandatory requirement"},
      {blocker::LatencyTargetUnmet{}, "misses its latency target on every fabric"},
      {blocker::NoFabricTraffic{}, "sends nothing over the fabric"},
      {blocker::NoAlternative{true}, "leave only roce"},
      {blocker::UnreliableReplay{"Set job.host_speed."},
       "this trace cannot decide it. Set job.host_speed. A token costs"},
      {blocker::UnclassifiedQuoteLines{"x"}, "roce leads, but x would if"},
      {blocker::UncertainQuoteCoverage{"x"}, "only if its quote covers"},
      {blocker::UnpricedDelay{"x", 100, Usd(250)},
       "100.0 days after x, which leads if a day is worth over $250"},
      {blocker::EqualTime{"x"}, "roce and x are within 0.1% in time"},
      {blocker::PlaneCountAdvantage{4}, "--set network.planes=4"},
      {blocker::PoolCountAdvantage{"x"}, "same pools on x"},
      {blocker::LowConfidence{0.535},
       "Too close to call. roce leads, but its hardware's probability of lowest cost is only 53%"}};
  ASSERT_EQ(cases.size(), std::variant_size_v<compare::Blocker>);
  for (const auto& [item, expected] : cases) {
    result.decision.blockers = {item, blocker::LowConfidence{0.535}};
    EXPECT_THAT(format_decision_summary(result), HasSubstrings(expected));
  }
  result.decision.caveats = {compare::caveat::AssumedPrice{{"thor-2"}}, compare::caveat::AssumedSpeed{}};
  result.decision.validated_choice = {"infiniband", 0.8, compare::Margin{"tcp", 0.02, 0.01, 0.03}};
  EXPECT_THAT(format_decision_summary(result),
              HasSubstrings("an assumed price for thor-2", "no published benchmark confirms",
                            "Among fabrics with published prices and benchmarks, infiniband leads"));
}

TEST(DecisionText, JsonListsEveryBlockerAndCaveatWithItsCode) {
  compare::CompareResult result = run_small_comparison({"infiniband", "roce"});
  result.decision.blockers = {compare::blocker::PlaneCountAdvantage{4}, compare::blocker::LowConfidence{0.6}};
  result.decision.caveats = {compare::caveat::AssumedSpeed{}};
  const Json verdict = make_compare_json(result)["verdict"];
  EXPECT_EQ(verdict["decisive"], false);
  std::vector<std::pair<std::string, bool>> caveats;
  for (const Json& caveat : verdict["caveats"])
    caveats.emplace_back(caveat["code"].get<std::string>(), caveat["blocking"].get<bool>());
  EXPECT_THAT(caveats,
              ElementsAre(testing::Pair("plane-count-advantage", true), testing::Pair("low-confidence", true),
                          testing::Pair("assumed-speed", false)));
  EXPECT_EQ(verdict["caveats"][0]["message"], verdict["summary"]);
  for (const std::string key : {"reasons", "assumptions"}) {
    EXPECT_EQ(verdict[key],
              to_json_array(verdict["coded_" + key], [](const Json& item) { return item["message"]; }));
  }
  EXPECT_EQ(verdict["coded_reasons"][0]["code"], "exposed-time");
  EXPECT_EQ(verdict["coded_assumptions"].back()["code"], "paired-samples");
}

TEST(DecisionText, TimeRankingStatesTimeMargin) {
  const compare::CompareResult result = run_small_comparison({"infiniband", "tcp"}, {"goal.rank_by=time"});
  EXPECT_THAT(
      format_decision_summary(result),
      HasSubstrings("Choose infiniband", "probability of shortest time", "longer on tcp (90% interval: "));
}

TEST(DecisionText, StatesLossCostDiscountAndUnmetRequirement) {
  const compare::CompareResult result =
      run_small_comparison({"roce", "x"}, {"offer.x.fabric=roce", "offer.x.price=9000000USD",
                                           "network.loss=0.001", "requirements.should=reference-design"});
  EXPECT_THAT(format_cost_statements(result), Contains(HasSubstrings("packet loss rate of 0.1%")));
  EXPECT_THAT(format_sensitivity_statements(result),
              Contains(HasSubstrings("A discount of", "let x break even with roce")));
  EXPECT_THAT(format_requirement_statements(result),
              Contains(HasSubstrings("roce does not meet reference-design")));
}

TEST(DecisionText, ReasonsNameTheirCandidatesAndNumbers) {
  namespace reason = compare::reason;
  compare::CompareResult result = run_small_comparison({"roce"});
  result.decision.reasons = {
      reason::PathCollisions{{{"roce", 0.25, LoadBalancing::Ecmp, 4}}},
      reason::JobContributions{"tcp",
                               0.03,
                               reason::JobContributions::DecidingFactor::FirstJob,
                               {{"heavy", 0.02}, {"light", 0.01}}},
      reason::ExposedTimeComponents{{{"a", {}, {{"latency", 0.1}}}, {"b", {}, {{"latency", 0.1}}}}}};
  EXPECT_THAT(get_messages(describe_reasons(result)),
              ElementsAre(HasSubstrings("ECMP hash collisions cost 25", "on roce (ecmp, 4 QPs)"),
                          HasSubstrings("heavy decides it", "heavy +2.00 and light +1.00"),
                          StartsWith("Exposed network time on a and on b")));
}

TEST(DecisionText, DiffSummaryDistinguishesUnchangedAndChangedDecisions) {
  compare::ReportDiff diff{"2026-12-25", "0.1.0", {"roce", true, 0.95}, {"roce", true, 0.951}};
  EXPECT_THAT(format_diff_summary(diff), StartsWith("Nothing has changed since the report of 2026-12-25"));
  diff.added_candidates = {"tcp"};
  EXPECT_THAT(format_diff_summary(diff), HasSubstrings("stands", "New: tcp"));
  diff.decision_after.choice = "tcp";
  diff.changed_seed = 7;
  EXPECT_THAT(format_diff_summary(diff), HasSubstrings("The verdict has changed", "This run has seed 7"));
  EXPECT_THAT(format_diff_summary(diff), Not(HasSubstrings("engine")));
}

TEST(DecisionText, FormatsExclusionsAndProbabilities) {
  EXPECT_THAT(describe_exclusion(compare::exclusion::UnsupportedNicRate{gigabytes_per_second(200)}),
              StartsWith("no parts for 1.6"));
  EXPECT_EQ(format_win_probability(0.899), "89%");
  EXPECT_EQ(format_win_probability(1), "over 99%");
}

}  // namespace
}  // namespace fabricast::report
