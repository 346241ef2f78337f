#include <gmock/gmock.h>

#include <format>
#include <numeric>

#include "analysis/compare/compare.hpp"
#include "analysis/compare/failure_model_input.hpp"
#include "analysis/simulate/simulate.hpp"
#include "economics/quoted_bill.hpp"
#include "support/decision_codes.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::compare {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Pair;

/// Fixture with a 256-GPU training job whose exposed network time is lower on InfiniBand.
class CompareCost : public testing::Test {
 protected:
  using StringList = std::vector<std::string>;

  Scenario make_scenario(const StringList& extra_settings) {
    std::vector<std::string_view> settings{
        "cluster.gpus=256", "job.model=llama-3.1-8b", "job.global_batch=256", "job.seq_len=2048", "job.tp=1",
        "job.pp=1",         "job.overlap=[]",         "flow.probes=false"};
    settings.insert(settings.end(), extra_settings.begin(), extra_settings.end());
    return load_test_scenario(settings);
  }
  CompareResult run_comparison(const StringList& fabrics, const StringList& extra_settings,
                               bool is_detailed = false) {
    return compare_fabrics(make_scenario(extra_settings),
                           {.fabrics = fabrics, .seed_count = 1, .is_detailed = is_detailed},
                           {.thread_count = 1}, warnings);
  }
  /// Returns the bill of materials of a RoCE offer whose quote is `csv`.
  economics::BillOfMaterials make_quoted_bill(std::string_view csv) {
    const StringList settings{"offer.x.fabric=roce",
                              "offer.x.quote=" + directory.write_file("quote.csv", csv).string(),
                              "plant.spares=0", "plant.media=transceivers"};
    return run_comparison({"x"}, settings).candidates.front().pools.front().design.bill_of_materials;
  }
  static std::map<std::string, std::int64_t> count_omitted_parts(const economics::BillOfMaterials& bill) {
    std::map<std::string, std::int64_t> counts;
    for (const economics::BillLine* line : economics::find_quote_omissions(bill))
      counts[line->part_name + (line->is_coverage_uncertain ? "?" : "")] = line->get_uncovered_quantity();
    return counts;
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

TEST_F(CompareCost, ChoiceChangesAtBreakEvenPrice) {
  const BreakEvenAnalysis analysis = *run_comparison({"infiniband", "roce"}, {}).decision.break_even;
  ASSERT_EQ(analysis.costlier_name, "infiniband");
  const auto compare_with_parameter = [&](double factor) {
    const std::string price =
        std::format("offer.ib.price={}USD", analysis.break_even_price->count() * factor);
    return run_comparison({"ib", "roce"}, {"offer.ib.fabric=infiniband", price}).decision;
  };
  EXPECT_EQ(compare_with_parameter(1.0001).choice, "roce");
  EXPECT_EQ(compare_with_parameter(0.9999).choice, "ib");
}

TEST_F(CompareCost, PaybackEqualsServiceLifeAtBreakEvenPrice) {
  const auto compare_with_parameter = [&](double price) {
    const StringList settings{"offer.ib.fabric=infiniband", std::format("offer.ib.price={}USD", price),
                              "cost.years=5"};
    return *run_comparison({"ib", "tcp"}, settings).decision.break_even;
  };
  const BreakEvenAnalysis low_price_analysis = compare_with_parameter(2.5e6);
  EXPECT_LT(*low_price_analysis.payback_years, 5);
  EXPECT_NEAR(*compare_with_parameter(low_price_analysis.break_even_price->count()).payback_years, 5, 1e-6);
}

TEST_F(CompareCost, CostsAreEqualAtBreakEvenFraction) {
  const CompareResult result =
      run_comparison({"infiniband", "tcp"}, {"reliability.failures=false", "part.qm9700.price=150000USD"});
  const CandidateCost& fast = result.candidates[0];
  const CandidateCost& slow = result.candidates[1];
  // If `slow` has exposed fraction s, the step time of `fast` relative to `slow` is 1 - s + s *
  // `exposed_time_ratio`.
  const double exposed_time_ratio = fast.jobs[0].exposed_fabric_time / slow.jobs[0].exposed_fabric_time;
  EXPECT_NEAR(*result.decision.break_even->break_even_fraction,
              (1 - slow.compute_hourly_cost() / fast.compute_hourly_cost()) / (1 - exposed_time_ratio), 1e-6);
}

TEST_F(CompareCost, SensitivityMatchesRerunWithChangedInput) {
  const Decision verdict = run_comparison({"infiniband", "roce"}, {}).decision;
  const auto years =
      std::ranges::find(verdict.sensitivities, SensitivityInput::ServiceLife, &Sensitivity::input);
  ASSERT_NE(years, verdict.sensitivities.end());
  EXPECT_TRUE(years->is_assumed);
  EXPECT_NEAR(years->margin_at_high,
              run_comparison({"infiniband", "roce"}, {"cost.years=8"}).decision.other_hardware_margin, 1e-12);
  const auto price = std::ranges::find(verdict.sensitivities, "ethernet-51.2t", &Sensitivity::item_name);
  EXPECT_NEAR(price->margin_at_low,
              run_comparison({"infiniband", "roce"}, {"part.ethernet-51.2t.price=43000USD"})
                  .decision.other_hardware_margin,
              1e-9);
}

TEST_F(CompareCost, ChangedPriceReusesMeasurements) {
  const auto build_designs = [&](const Scenario& scenario) {
    const CandidateSelection selection = select_candidates(scenario, StringList{"infiniband", "roce"});
    return design_candidates(scenario, build_candidate_specs(scenario, selection.fabrics, {}, warnings),
                             warnings);
  };
  const Scenario original = make_scenario({});
  const std::vector<CandidateMeasurement> measurements =
      measure_candidates(original, build_designs(original), 1, {.thread_count = 1}, warnings);
  const auto compute_scenario_decision = [&](const Scenario& scenario) {
    return compute_decision(scenario, price_candidates(scenario, build_designs(scenario), measurements), 1);
  };
  EXPECT_EQ(compute_scenario_decision(original).choice, "roce");

  const StringList price_settings{"part.ethernet-51.2t.price=300000USD", "cost.years=6"};
  const Decision repriced = compute_scenario_decision(make_scenario(price_settings));
  const Decision resimulated = run_comparison({"infiniband", "roce"}, price_settings).decision;
  EXPECT_EQ(repriced.choice, "infiniband");
  EXPECT_EQ(repriced.margin, resimulated.margin);
  EXPECT_EQ(repriced.margin_p5, resimulated.margin_p5);
  EXPECT_EQ(repriced.confidence, resimulated.confidence);
}

TEST_F(CompareCost, BreakdownSumsToExposedTime) {
  const StringList settings{"job.pp=2", "job.global_batch=512", "network.topology=fat-tree",
                            "network.placement=scattered"};
  const CompareResult result = run_comparison({"roce-default", "infiniband"}, settings, true);
  for (const CandidateCost& candidate : result.candidates) {
    const JobCost& job = candidate.jobs.front();
    const ExposedTimeBreakdown& breakdown = *job.exposed_breakdown;
    EXPECT_NEAR(std::accumulate(breakdown.by_cause.begin(), breakdown.by_cause.end(), Duration()) /
                    job.exposed_fabric_time,
                1, 1e-9);
    EXPECT_NEAR((breakdown.by_dimension.at("dp") + breakdown.by_dimension.at("pp")) / job.exposed_fabric_time,
                1, 1e-9);
    EXPECT_GT(breakdown.by_dimension.at("dp"), breakdown.by_dimension.at("pp"));
    EXPECT_EQ(breakdown[ExposedTimeCause::Collisions] > Duration(), candidate.name == "roce-default");
    EXPECT_EQ(breakdown[ExposedTimeCause::Loss], Duration());
  }
  const Scenario small_message_scenario =
      load_test_scenario({"cluster.gpus=64", "job.kind=collective", "job.op=all_reduce", "job.size=1kB"});
  const auto compute_exposed_latency = [&](const char* fabric) {
    return (*compare_fabrics(small_message_scenario, {{fabric}}, {}, warnings)
                 .candidates[0]
                 .jobs[0]
                 .exposed_breakdown)[ExposedTimeCause::Latency];
  };
  EXPECT_GT(compute_exposed_latency("tcp"), compute_exposed_latency("infiniband") * 4);
}

TEST_F(CompareCost, LossCostEqualsCostOfLostGpuHours) {
  const CandidateCost lossless = run_comparison({"roce"}, {"flow.probes=true"}).candidates.front();
  const CompareResult lossy = run_comparison({"roce"}, {"flow.probes=true", "network.loss=0.001"});
  const double lost_fraction = 1 - lossless.jobs[0].time / lossy.candidates[0].jobs[0].time;
  ASSERT_GT(lost_fraction, 0.01);
  EXPECT_NEAR(lossy.candidates[0].compute_annual_loss_cost() / (lossless.compute_hourly_cost() * 8760),
              lost_fraction, 1e-6);
}

TEST_F(CompareCost, RerouteOutageMatchesSimulation) {
  for (const char* name : {"infiniband", "roce"}) {
    const Scenario scenario =
        load_test_scenario({"cluster.gpus=256", "network.topology=fat-tree", "job.kind=collective",
                            "job.op=alltoall", "job.size=256MiB", "fault.kind=switch-down",
                            "fault.where=spine0", "fault.at=1ms", "flow.probes=false"});
    const Fabric& fabric = design::find_fabric(scenario, name, {});
    const Duration reroute_outage =
        *make_failure_model_input(fabric, design::design_network(scenario, fabric, warnings), 256, 256)
             .reroute_time;
    EXPECT_NEAR(simulate::simulate_scenario(scenario, fabric, {}, warnings).jobs[0].time / reroute_outage, 1,
                0.05)
        << name;
  }
}

TEST_F(CompareCost, CompletionTimeIsTotalStepTimeOverGoodput) {
  const StringList settings{
      "goal.tokens=1e12",      "offer.slow.fabric=roce",    "offer.slow.delivery_days=30",
      "goal.deadline_days=20", "goal.late_per_day=1000USD", "cost.discount_rate=0"};
  const CompareResult result = run_comparison({"roce", "slow"}, settings);
  const JobCost& job = result.candidates[0].jobs[0];
  const double days = 1e12 / (256 * 2048) * to_seconds(job.time) / job.goodput.fraction / 86400;
  ASSERT_LT(days, 20);
  EXPECT_NEAR(result.candidates[0].compute_completion_days(), days, 1e-9);
  EXPECT_EQ(result.candidates[0].compute_annual_delay_penalty(), Usd());
  EXPECT_NEAR(result.decision.annual_saving->amount.count(), (30 + days - 20) * 1000 / 4, 1e-3);
}

TEST_F(CompareCost, TimeObjectiveOrDelayPenaltyOverridesPrice) {
  const StringList fabrics{"infiniband", "tcp"};
  const std::string high_price_setting = "part.qm9700.price=2000000USD";
  EXPECT_EQ(run_comparison(fabrics, {high_price_setting}).decision.choice, "tcp");
  const Decision time_ranked_verdict =
      run_comparison(fabrics, {high_price_setting, "goal.rank_by=time"}).decision;
  EXPECT_EQ(time_ranked_verdict.choice, "infiniband");
  EXPECT_TRUE(time_ranked_verdict.is_decisive());
  EXPECT_EQ(time_ranked_verdict.runner_up, "tcp");
  EXPECT_EQ(run_comparison(fabrics, {high_price_setting, "goal.steps=1e6", "goal.late_per_day=1e8USD"})
                .decision.choice,
            "infiniband");
}

TEST_F(CompareCost, MandatoryRequirementDisqualifiesAndReportsCost) {
  const StringList fabrics{"infiniband", "roce"};
  const CompareResult unconstrained = run_comparison(fabrics, {"requirements.should=reference-design"});
  ASSERT_EQ(unconstrained.decision.choice, "roce");
  EXPECT_EQ(unconstrained.get_choice().requirement_statuses.at(0).compliance_level, ComplianceLevel::Unmet);
  const Decision constrained =
      run_comparison(fabrics, {"requirements.must=reference-design,telemetry"}).decision;
  EXPECT_EQ(constrained.choice, "infiniband");
  EXPECT_THAT(constrained.requirement_costs[0].disqualified_candidates, ElementsAre("roce"));
  EXPECT_NEAR(constrained.requirement_costs[0].annual_cost.count(),
              unconstrained.decision.annual_saving->amount.count(), 1e-6);
  EXPECT_EQ(constrained.requirement_costs[1].annual_cost, Usd());
  const Decision infeasible =
      run_comparison(fabrics, {"requirements.must=reference-design,multi-vendor"}).decision;
  EXPECT_FALSE(infeasible.is_decisive() || infeasible.is_hardware_decisive());
  EXPECT_EQ(get_code(infeasible.blockers.at(0)), "requirements-unmet");
  const StringList compliant_offer_settings{"requirements.must=reference-design", "offer.x.fabric=roce",
                                            "offer.x.meets=reference-design"};
  EXPECT_EQ(run_comparison({"infiniband", "x"}, compliant_offer_settings).decision.choice, "x");
}

TEST_F(CompareCost, MissingSkillsAddLearningAndTuningCost) {
  const CompareResult result = run_comparison(
      {"infiniband", "roce"}, {"cost.skills=InfiniBand", "cost.engineer_cost_per_year=52000USD"});
  const auto get_tco = [&](int index) { return result.candidates[index].pools[0].design.tco; };
  // 256 NICs scale the tuning effort by sqrt(256 / 1,024) = 0.5. For roce, the missing skills multiply it by
  // `unskilled_tuning_factor` = 2.
  EXPECT_DOUBLE_EQ(get_tco(0).tuning_cost.count(), 4 * 0.5 * 1000);
  EXPECT_DOUBLE_EQ(get_tco(1).tuning_cost.count(), 12 * 0.5 * 2 * 1000);
  EXPECT_EQ(get_tco(0).staff_training_cost, Usd());
  EXPECT_DOUBLE_EQ(get_tco(1).staff_training_cost.count(), 2 * 16 * 1000);
}

TEST_F(CompareCost, AssumedTuningCostIsNotDecisive) {
  const StringList settings{"cost.engineer_cost_per_year=1e7USD", "part.ethernet-51.2t.price=20000USD",
                            "part.qm9700.price=43000USD"};
  const Decision assumed_verdict = run_comparison({"infiniband", "roce"}, settings).decision;
  ASSERT_EQ(assumed_verdict.choice, "infiniband");
  EXPECT_FALSE(assumed_verdict.is_decisive());
  StringList explicit_settings = settings;
  explicit_settings.insert(explicit_settings.end(),
                           {"fabric.roce.tuning_weeks=50", "fabric.infiniband.tuning_weeks=2"});
  EXPECT_TRUE(run_comparison({"infiniband", "roce"}, explicit_settings).decision.is_decisive());
}

TEST_F(CompareCost, RentReplacesAllOtherCosts) {
  const CompareResult result = run_comparison(
      {"roce", "cloud"}, {"offer.cloud.fabric=efa", "offer.cloud.rent=3USD", "cost.tenure=rented"});
  EXPECT_DOUBLE_EQ(result.candidates[1].compute_hourly_cost().count(), 256 * 3);
  EXPECT_EQ(result.candidates[1].compute_network_tco(), Usd());
  const economics::TotalCostOfOwnership& tco = result.candidates[0].pools[0].design.tco;
  EXPECT_NEAR(result.candidates[0].compute_hourly_cost().count(),
              256 * (1.30 + 3.50) / 2 + tco.get_hourly_cost().count(), 1e-9);
}

TEST_F(CompareCost, OfferOverridesFabricNic) {
  const CompareResult result = run_comparison(
      {"plain", "spectrum-x"}, {"offer.plain.fabric=spectrum-x", "offer.plain.nic=connectx-7"});
  EXPECT_EQ(result.candidates[0].pools[0].fabric.load_balancing, LoadBalancing::Adaptive);
  EXPECT_EQ(result.candidates[1].pools[0].fabric.load_balancing, LoadBalancing::Ecmp);
  EXPECT_EQ(std::ranges::count(result.candidates[1].collect_bill_lines(), "connectx-7",
                               &economics::BillLine::part_name),
            1);
}

TEST_F(CompareCost, PartsOutsideLumpSumUseCatalogPrices) {
  const StringList settings{"offer.x.fabric=roce",
                            "offer.x.price=500000USD",
                            "offer.x.includes=switches,optics,cables,fibre,management,licences",
                            "offer.x.yearly_fee=1000USD",
                            "plant.spares=0",
                            "part.connectx-7.price=1000USD",
                            "cost.discount_rate=0"};
  const design::DesignResult design = run_comparison({"x"}, settings).candidates[0].pools[0].design;
  EXPECT_THAT(count_omitted_parts(design.bill_of_materials), ElementsAre(Pair("connectx-7", 256)));
  EXPECT_DOUBLE_EQ(design.tco.capital_cost.count(), 500'000 + 256 * 1000);
  EXPECT_DOUBLE_EQ(design.tco.support_cost.count(), 4 * 0.08 * 756'000);
  EXPECT_DOUBLE_EQ(design.tco.licence_cost.count(), 4 * 1000);
}

// The bill of materials has 6 switches, 256 NICs, 384 switch modules, 256 NIC modules, 512 fibres, 2 managers
// and 256 licences.
TEST_F(CompareCost, QuoteLinesAreMatchedToBillOfMaterials) {
  const economics::BillOfMaterials bill = make_quoted_bill(
      "Quote 17\nDescription;Qty;Unit price;Total\nBig 64-port switch with 3 years "
      "warranty;6;50.000,00;300.000,00\n"
      "ConnectX-7;250;1.000,00;250.000,00\n800G transceiver for switches;640;500,00;320.000,00\n"
      "Support, 3 years;1;90.000,00;90.000,00\nInstallation;;;20.000,00\nDiscount;;;-10.000,00\nVAT "
      "19%;;;171.000,00\n");
  EXPECT_THAT(count_omitted_parts(bill), ElementsAre(Pair("connectx-7", 6), Pair("ethernet-licence", 256),
                                                     Pair("ethernet-manager", 2), Pair("fibre", 512)));
  const double omitted_cost = 6 * 1000 + 2 * 20'000 + 512 * 100;
  EXPECT_DOUBLE_EQ(bill.compute_price(economics::PriceSample::make_midpoint()).count(),
                   880'000 + omitted_cost);
  EXPECT_DOUBLE_EQ(bill.compute_yearly_fees(economics::PriceSample::make_midpoint()).count(),
                   30'000 + 256 * 50);
  EXPECT_DOUBLE_EQ(bill.compute_capex_without_support(economics::PriceSample::make_midpoint()).count(),
                   omitted_cost);
}

TEST_F(CompareCost, UnclassifiedQuoteLinesBlockDecisiveVerdict) {
  const std::string csv = "item,quantity,price\nXQ-9000,1,1000000\n";
  EXPECT_THAT(count_omitted_parts(make_quoted_bill(csv)), Contains(Pair("ethernet-51.2t?", 6)));
  const StringList settings{"offer.x.fabric=roce",
                            "offer.x.quote=" + directory.write_file("vague.csv", csv).string(),
                            "offer.y.fabric=roce", "offer.y.price=1100000USD"};
  const CompareResult result = run_comparison({}, settings);
  EXPECT_EQ(result.candidates.size(), 2);
  EXPECT_FALSE(result.decision.is_decisive());
  EXPECT_EQ(result.decision.choice, "y");
  EXPECT_EQ(get_decision_item<blocker::UnclassifiedQuoteLines>(result.decision.blockers).alternative_name,
            "x");
}

TEST_F(CompareCost, UnclassifiedLineCoversAtMostItsAmount) {
  const auto compute_price_with_row = [&](const std::string& row) {
    return make_quoted_bill("item,quantity,price\nethernet-51.2t,6,90000\n" + row)
        .compute_price(economics::PriceSample::make_minimum())
        .count();
  };
  EXPECT_DOUBLE_EQ(compute_price_with_row("Rack PDU,1,500\n"), compute_price_with_row("") + 500);
  EXPECT_NEAR(compute_price_with_row("XQ-9000,1,200000\n"), compute_price_with_row(""), 1e-3);
}

TEST_F(CompareCost, MarginFromAmbiguousOmissionsIsNotDecisive) {
  const std::string csv = "item,quantity,price\nBig switch,1,10000\n";
  const StringList settings{"offer.x.fabric=roce",
                            "offer.x.quote=" + directory.write_file("one.csv", csv).string(),
                            "offer.y.fabric=roce"};
  const Usd ambiguous_capex = run_comparison({"x"}, settings).candidates.front().compute_capex();
  StringList two_offer_settings = settings;
  two_offer_settings.push_back(std::format("offer.y.price={}USD", ambiguous_capex.count() + 1e5));
  const Decision verdict = run_comparison({"x", "y"}, two_offer_settings).decision;
  EXPECT_FALSE(verdict.is_decisive());
  EXPECT_EQ(get_decision_item<blocker::UncertainQuoteCoverage>(verdict.blockers).alternative_name, "y");
}

TEST_F(CompareCost, AmbiguousHardwareOrWarrantyRowIsCountedOnce) {
  for (const std::string name : {"64x800G switch - 1 year warranty", "\"switch, software included\""}) {
    const economics::BillOfMaterials bill = make_quoted_bill("item,quantity,price\n" + name + ",6,90000\n");
    EXPECT_EQ(bill.unclassified_amount, Usd(540'000)) << name;
    EXPECT_FALSE(bill.fees.front().is_yearly || bill.is_support_quoted) << name;
  }
  for (const std::string name : {"Switch support 3 years", "3 years switch support"})
    EXPECT_TRUE(make_quoted_bill("item,quantity,price\n" + name + ",6,9000\n").is_support_quoted) << name;
}

TEST_F(CompareCost, SmallWarrantyDoesNotReplaceSupportCost) {
  const std::string switches = "item,quantity,price\nBig switch,6,90000\n";
  EXPECT_FALSE(make_quoted_bill(switches + "NIC warranty 3 years,256,30\n").is_support_quoted);
  EXPECT_THAT(warnings.get_messages(), Contains(HasSubstrings("too little for $540k of hardware")));
  EXPECT_TRUE(make_quoted_bill(switches + "Support 3 years,1,100000\n").is_support_quoted);
}

TEST_F(CompareCost, ChoiceChangesAtBreakEvenDiscount) {
  for (const StringList& pricing_settings :
       {StringList{"offer.x.price=900000USD", "offer.x.includes=switches"},
        StringList{"offer.x.rent=3USD"}}) {
    const auto compare_with_parameter = [&](double discount) {
      StringList settings = pricing_settings;
      settings.insert(settings.end(), {"offer.x.fabric=roce", std::format("offer.x.discount={}", discount)});
      return run_comparison({"infiniband", "x"}, settings).decision;
    };
    const Decision undiscounted = compare_with_parameter(0);
    EXPECT_EQ(
        compare_with_parameter(undiscounted.relative_results[1].break_even_discount.value() - 1e-4).choice,
        "infiniband");
    EXPECT_EQ(
        compare_with_parameter(undiscounted.relative_results[1].break_even_discount.value() + 1e-4).choice,
        "x");
  }
}

TEST_F(CompareCost, ExplicitTuningCostDistinguishesConfigurations) {
  EXPECT_EQ(run_comparison({"hard", "roce"}, {"fabric.hard.base=roce", "fabric.hard.tuning_weeks=400"})
                .decision.choice,
            "roce");
}

TEST_F(CompareCost, UnpricedDeliveryDelayBlocksDecisiveVerdict) {
  const StringList settings{"offer.slow.fabric=roce",       "offer.slow.price=1000000USD",
                            "offer.slow.delivery_days=100", "offer.now.fabric=roce",
                            "offer.now.price=1010000USD",   "cost.support_share_per_year=0"};
  const Decision verdict = run_comparison({}, settings).decision;
  EXPECT_FALSE(verdict.is_decisive() || verdict.is_hardware_decisive());
  const auto delay = get_decision_item<blocker::UnpricedDelay>(verdict.blockers);
  EXPECT_EQ(delay.alternative_name, "now");
  EXPECT_EQ(delay.delay_days, 100);
  EXPECT_NEAR(delay.break_even_daily_value.count(), 10'000 / 100.0, 0.5);
}

TEST_F(CompareCost, TimeTieSelectsCheaperAndIsNotDecisive) {
  const StringList settings{"offer.dear.fabric=roce", "offer.dear.price=9000000USD",
                            "offer.cheap.fabric=roce", "offer.cheap.price=1000000USD", "goal.rank_by=time"};
  const Decision verdict = run_comparison({"dear", "cheap"}, settings).decision;
  EXPECT_EQ(verdict.choice, "cheap");
  // Both blockers apply: the times are equal, so each candidate is best in half of the Monte Carlo samples.
  EXPECT_THAT(list_decision_codes(verdict.blockers), ElementsAre("equal-time", "low-confidence"));
}

TEST_F(CompareCost, DelayPenaltyLowersBreakEvenFraction) {
  const auto compute_break_even_fraction = [&](const StringList& settings) {
    return *run_comparison({"infiniband", "tcp"}, settings).decision.break_even->break_even_fraction;
  };
  EXPECT_LT(compute_break_even_fraction({"goal.steps=1e7", "goal.late_per_day=200000USD"}),
            0.9 * compute_break_even_fraction({}));
}

TEST_F(CompareCost, OverlappingRequirementsReportJointCost) {
  const StringList fabrics{"infiniband", "roce"};
  const StringList settings{"part.ethernet-51.2t.price=300000USD",
                            "requirements.must=multi-vendor,ip-integration"};
  const Decision verdict = run_comparison(fabrics, settings).decision;
  EXPECT_EQ(verdict.requirement_costs[0].annual_cost, Usd());
  EXPECT_NEAR(verdict.joint_requirement_cost->annual_cost.count(),
              run_comparison(fabrics, {settings[0]}).decision.annual_saving->amount.count(), 1e-6);
}

TEST_F(CompareCost, RejectsConflictingOrIncompleteSettings) {
  const auto get_load_error = [&](const StringList& settings) {
    return get_error_message([&] { make_scenario(settings); });
  };
  EXPECT_THAT(get_load_error({"offer.x.fabric=roce", "offer.x.price=1USD", "offer.x.rent=2USD"}),
              HasSubstrings("both rent and price"));
  EXPECT_THAT(get_load_error({"offer.x.fabric=roce", "offer.x.switch=connectx-7"}),
              HasSubstrings("is not a switch"));
  EXPECT_THAT(get_load_error({"goal.late_per_day=1USD"}), HasSubstrings("requires the length of the run"));
  EXPECT_THAT(get_load_error({"cost.skills=infinband"}), HasSubstrings("did you mean 'infiniband'"));
  EXPECT_THAT(get_load_error({"requirements.must=existing-skills"}), HasSubstrings("the team's skills"));
  EXPECT_THAT(get_load_error({"cost.tenure=rented", "cluster.gpu=mi325x"}),
              HasSubstrings("has no hourly_rent"));
  EXPECT_THAT(get_error_message([&] { make_quoted_bill("part,price\nconnectx-7,1000\n"); }),
              HasSubstrings("quote.csv:2", "no quantity"));
}

}  // namespace
}  // namespace fabricast::compare
