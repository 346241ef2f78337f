#include <gmock/gmock.h>

#include <format>
#include <map>
#include <set>

#include "analysis/simulate/simulate.hpp"
#include "design/cabling_plan.hpp"
#include "design/fabric_design.hpp"
#include "design/growth.hpp"
#include "support/error_matchers.hpp"
#include "support/scenarios.hpp"

namespace fabricast::design {
namespace {

class DesignTest : public testing::Test {
 protected:
  using Overrides = std::vector<std::string_view>;
  using PartCounts = std::map<std::string, std::int64_t>;

  DesignResult run_design(std::string_view fabric, const Overrides& overrides) {
    scenario = load_test_scenario(overrides);
    return design_fabric(scenario, find_fabric(scenario, fabric, {}), warnings);
  }
  PartCounts count_parts(std::string_view fabric, const Overrides& overrides) {
    return count_bill_parts(run_design(fabric, overrides).bill_of_materials);
  }
  static PartCounts count_bill_parts(const economics::BillOfMaterials& bill) {
    PartCounts part_counts;
    for (const economics::BillLine& line : bill.lines) part_counts[line.part_name] = line.quantity;
    return part_counts;
  }
  std::string get_design_error(std::string_view fabric, const Overrides& overrides) {
    return get_error_message([&] { run_design(fabric, overrides); });
  }
  /// Returns overrides that add a user-defined module and set the fabric's parts list, followed by `setting`.
  static Overrides make_custom_module_overrides(std::string_view setting) {
    return {"cluster.gpus=8", "plant.media=transceivers", "part.mine.base=optic-2x400g",
            "fabric.infiniband.parts=qm9700,connectx-7,mine", setting};
  }

  Scenario scenario;
  Warnings warnings;
};

// The design has 32 servers, four per rack with their leaf, and four spines in a ninth rack at the centre of
// the row.
TEST_F(DesignTest, SmallDesignMatchesHandComputedTotals) {
  const DesignResult result = run_design("infiniband", {"cluster.gpus=256", "network.topology=fat-tree",
                                                        "plant.media=dac,transceivers", "plant.spares=5%"});
  EXPECT_EQ(count_bill_parts(result.bill_of_materials), (PartCounts{{"qm9700", 8 + 4},
                                                                    {"connectx-7", 256},
                                                                    {"dac-2x400g", 256 / 2},
                                                                    {"optic-2x400g", 2 * 256 / 2},
                                                                    {"fibre", 256},
                                                                    {"ufm-appliance", 2},
                                                                    {"ufm-licence", 256}}));
  EXPECT_EQ(result.bill_of_materials.count_units(Medium::Dac), 256);
  EXPECT_EQ(result.bill_of_materials.count_units(economics::BillCategory::Optics), 256);
  EXPECT_EQ(result.rack_summary->server_rack_count, 8);
  EXPECT_EQ(result.rack_summary->switch_rack_count, 1);
  // Six racks are within three positions of the spine rack: 2 x 2.5 m + 3 x 0.6 m = 6.8 m. The end racks
  // need 7.4 m.
  EXPECT_EQ(std::ranges::find(result.bill_of_materials.lines, "fibre", &economics::BillLine::part_name)
                ->quantity_by_length,
            (std::map<Length, std::int64_t>{{Length(7), 6 * 32}, {Length(10), 2 * 32}}));

  const double capex = (12 + 1) * 43'000 + (256 + 13) * 1893.5 + (128 + 6) * 299 + (256 + 13) * 879 +
                       (256 + 13) * 100 + 2 * 20'000;
  const double watts = 12 * 747 + 256 * 24.9 + 128 * 0.1 + 256 * 15 + 2 * 500;
  EXPECT_NEAR(result.tco.capital_cost.count(), capex, 1e-6);
  // `discounted_years` is the annuity factor for 4 years at an 8% discount rate. The staffing effort for 256
  // NICs is sqrt(256 / 1,024) = 0.5 of the reference effort.
  const double discounted_years = (1 - std::pow(1.08, -4)) / std::log(1.08);
  const double annual_cost = 0.08 * capex + 256 * 50 + watts / 1000 * 1.3 * 8760 * 0.08 + 0.25 * 200'000;
  EXPECT_NEAR(result.tco.energy_cost.count(), watts / 1000 * 1.3 * discounted_years * 8760 * 0.08, 1e-6);
  EXPECT_NEAR(result.tco.get_total_cost().count(),
              capex + 2 * 200'000.0 / 52 + discounted_years * annual_cost, 1e-6);
  EXPECT_NEAR(result.power_budget.optics_power.count(), 128 * 0.1 + 256 * 15, 1e-6);
  EXPECT_NEAR(result.power_budget.get_network_power_fraction(), watts / (watts + 256 * 1250), 1e-12);
  EXPECT_NEAR(result.power_budget.get_watts_per_gigabit(), watts / (256 * 400), 1e-12);
  EXPECT_NEAR(result.power_budget.cooling_power.count(), 0.3 * watts, 1e-6);
  EXPECT_NEAR(result.power_budget.power_per_rack_unit.count(), 747 + 32 * 15, 1e-6);
  EXPECT_FALSE(result.power_budget.needs_liquid_cooling);
}

// The expected counts are from NVIDIA's reference architecture for four scalable units of DGX H100.
TEST_F(DesignTest, H100SuperPodMatchesPublishedOpticsCounts) {
  PartCounts part_counts =
      count_parts("infiniband", {"cluster.gpus=1016", "cluster.server=dgx-h100", "network.management_ports=4",
                                 "plant.media=transceivers"});
  EXPECT_EQ(part_counts["optic-2x400g"], 1536);
  EXPECT_EQ(part_counts["optic-2x400g-nic"], 508);
  EXPECT_EQ(part_counts["optic-400g-nic"], 4);
  // NVIDIA's design uses two split fibres for the four management ports
  EXPECT_EQ(part_counts["fibre"], 2040 + 4);
}

// A public cost sheet of 2024-08 lists 36,000 USD per switch and 1,280 USD per link, with NICs included in
// the server price.
TEST_F(DesignTest, ReproducesPublishedCostSheetTotals) {
  for (const auto& [gpus, switches, optics] :
       {std::tuple("cluster.gpus=1024", 1'728'000, 2'621'440), {"cluster.gpus=2048", 3'456'000, 5'242'880}}) {
    const economics::BillOfMaterials bill =
        run_design("infiniband", {gpus, "plant.media=transceivers", "plant.spares=0",
                                  "plant.management=false", "part.qm9700.price=36000USD",
                                  "part.connectx-7.price=0USD", "part.optic-2x400g.price=1280USD",
                                  "part.optic-400g-nic.price=640USD", "part.fibre.price=0USD"})
            .bill_of_materials;
    EXPECT_EQ(bill.compute_price(economics::PriceSample::make_midpoint(), economics::BillCategory::Switches),
              Usd(switches));
    EXPECT_EQ(bill.compute_price(economics::PriceSample::make_midpoint()), Usd(switches + optics));
  }
}

TEST_F(DesignTest, RacksRespectPowerAndSpaceLimits) {
  EXPECT_EQ(run_design("roce", {"cluster.gpus=256", "plant.rack_power=25kW"}).rack_summary->server_rack_count,
            16);
  EXPECT_EQ(run_design("roce", {"cluster.gpus=256", "plant.rack_power=200kW"}).rack_summary->servers_per_rack,
            48 / 8);
  EXPECT_THAT(get_design_error("roce", {"cluster.gpus=256", "plant.rack_power=8kW"}),
              HasSubstrings("is too low for one server"));
  const RackSummary nvl = *run_design("roce", {"cluster.gpu=gb200", "cluster.gpus=576"}).rack_summary;
  EXPECT_EQ(nvl.server_rack_count, 8);
  EXPECT_EQ(nvl.liquid_cooled_rack_count, 8);
  EXPECT_TRUE(run_design("roce", {"cluster.gpus=2048", "cluster.nic_rate=1600Gb/s"})
                  .power_budget.needs_liquid_cooling);
}

TEST_F(DesignTest, SelectsMediumByCableLength) {
  for (const auto& [length, part] : {std::pair("2m", "dac-800g"),
                                     {"5m", "acc-800g"},
                                     {"50m", "optic-2x400g"},
                                     {"100m", "optic-2x400g-dr"},
                                     {"500m", "optic-800g"},
                                     {"2km", "optic-2x400g-fr"}}) {
    const std::string setting = std::format("network.cable_length={}", length);
    EXPECT_EQ(count_parts("infiniband", {"cluster.gpus=128", setting})[part],
              std::string_view(part).starts_with("optic") ? 128 : 64)
        << length;
  }
  EXPECT_THAT(warnings.get_messages(), testing::IsEmpty());
  EXPECT_THAT(
      run_design("infiniband", {"cluster.gpus=128", "network.cable_length=3km"}).link_incompatibilities,
      testing::ElementsAre(HasSubstrings("optic-2x400g-fr reaches 2000 m")));
  EXPECT_EQ(count_parts("infiniband", {"cluster.gpus=128", "plant.media=aoc"})["aoc-800g"], 64);
  EXPECT_THAT(get_design_error("infiniband", {"cluster.gpus=128", "plant.media=dac"}),
              HasSubstrings("reaches", "add transceivers"));
}

TEST_F(DesignTest, LpoAndCpoReduceOpticsPower) {
  const auto compute_optics_watts = [&](std::string_view optics) {
    return run_design("roce", {"cluster.gpus=512", "plant.media=transceivers", optics})
        .power_budget.optics_power.count();
  };
  EXPECT_NEAR(compute_optics_watts("plant.optics=retimed"), 768 * 15 + 512 * 7.5, 1e-6);
  EXPECT_NEAR(compute_optics_watts("plant.optics=lpo"), 768 * 7.5 + 512 * 3.8, 1e-6);
  EXPECT_NEAR(compute_optics_watts("plant.optics=cpo"), 768 * 6.4 + 512 * 7.5, 1e-6);
  EXPECT_EQ(count_parts("roce", {"cluster.gpus=8", "plant.optics=cpo"})["cpo-800g"], 64);
}

TEST_F(DesignTest, RejectsIncompatibleModules) {
  EXPECT_EQ(count_parts("infiniband", make_custom_module_overrides("part.mine.price=1USD"))["mine"], 4);
  for (const auto& [setting, expected_reason] : {std::pair("part.mine.protocols=ethernet", "protocol coding"),
                                                 {"part.mine.form_factor=qsfp-dd", "form factor"},
                                                 {"part.mine.lane_rate=200Gb/s", "lane rate"},
                                                 {"part.mine.fec=rs-528", "FEC"},
                                                 {"part.mine.wavelength=1550nm", "far-end transceiver"},
                                                 {"part.mine.fibre=hollow", "far-end transceiver"},
                                                 {"part.mine.ports=1", "breakout"},
                                                 {"part.mine.reach=1m", "reach"}}) {
    warnings = {};
    EXPECT_EQ(count_parts("infiniband", make_custom_module_overrides(setting))["mine"], 0) << setting;
    EXPECT_THAT(warnings.get_messages(),
                testing::ElementsAre(HasSubstrings("instead of mine", expected_reason)));
  }
  EXPECT_THAT(get_design_error("infiniband", {"cluster.gpus=8", "fabric.infiniband.nic=thor-2"}),
              HasSubstrings("qm9700 supports infiniband, but thor-2 supports ethernet"));
}

TEST_F(DesignTest, WhiteBoxSwitchAddsNetworkOs) {
  PartCounts white_box = count_parts("roce", {"cluster.gpus=1024", "plant.supply=white-box"});
  EXPECT_EQ(white_box["ethernet-51.2t-white-box"], 24);
  EXPECT_EQ(white_box["network-os"], 24);
  PartCounts branded = count_parts("roce", {"cluster.gpus=1024", "plant.supply=branded"});
  EXPECT_EQ(branded["ethernet-51.2t-branded"], 24);
  EXPECT_EQ(branded["network-os"], 0);
}

TEST_F(DesignTest, FabricsWithEqualSwitchesHaveEqualCost) {
  const Overrides equal_switch_overrides{"cluster.gpus=4096",          "part.qm9700.ports=128",
                                         "part.qm9700.power=940W",     "part.qm9700.rack_units=2",
                                         "part.qm9700.price=50000USD", "part.ethernet-51.2t.price=50000USD"};
  const economics::BillOfMaterials infiniband =
      run_design("infiniband", equal_switch_overrides).bill_of_materials;
  const economics::BillOfMaterials roce = run_design("roce", equal_switch_overrides).bill_of_materials;
  const economics::PriceSample price_sample = economics::PriceSample::make_random(7);
  EXPECT_EQ(infiniband.compute_price(price_sample), roce.compute_price(price_sample));
  EXPECT_EQ(infiniband.compute_yearly_fees(price_sample), roce.compute_yearly_fees(price_sample));
  EXPECT_EQ(infiniband.compute_power(), roce.compute_power());
}

/// Expects one link per port, one part per cage, and module counts equal to those of the bill of materials.
void expect_plan_matches_bill(const Scenario& scenario, const Fabric& fabric, const DesignResult& design) {
  std::set<std::pair<std::string, std::string>> ports;
  std::map<std::pair<std::string, std::string>, std::string> cages;
  std::int64_t link_count = 0;
  visit_planned_links(scenario, fabric, design, {}, [&](const PlannedLink& link) {
    ++link_count;
    for (const PlannedCableEnd* end : {&link.lower_end, &link.upper_end}) {
      EXPECT_TRUE(ports.emplace(end->device_name, end->port_name).second)
          << end->device_name << " " << end->port_name;
      if (!end->port_name.starts_with("port")) continue;
      const std::string part(end->module_name.empty() ? link.part_name : end->module_name);
      EXPECT_EQ(
          cages.try_emplace({end->device_name, end->port_name.substr(0, end->port_name.find('/'))}, part)
              .first->second,
          part);
    }
  });
  EXPECT_EQ(link_count, (design.network.count_host_links() + design.network.count_switch_links()) *
                            design.network.plane_count);
  for (const economics::BillLine& line : design.bill_of_materials.lines) {
    if (line.kind != PartKind::SwitchOptic) continue;
    EXPECT_EQ(std::ranges::count_if(cages, [&](const auto& cage) { return cage.second == line.part_name; }),
              line.quantity);
  }
}

TEST_F(DesignTest, CablingPlanMatchesBillForEveryTopology) {
  for (const std::string_view kind : get_enum_names(TopologyKind{})) {
    const std::string topology = std::format("network.topology={}", kind);
    for (const char* fabric : {"infiniband", "roce"}) {
      SCOPED_TRACE(topology + " " + fabric);
      // A `plant.rack_width` of 9 m makes one switch use modules of three different reaches.
      const DesignResult result = run_design(fabric, {"cluster.gpus=600", topology, "plant.rack_width=9m"});
      EXPECT_THAT(result.link_incompatibilities, testing::IsEmpty());
      expect_plan_matches_bill(scenario, find_fabric(scenario, fabric, {}), result);
    }
  }
}

TEST_F(DesignTest, FullSwitchFitsModulesOfTwoReaches) {
  const DesignResult result =
      run_design("infiniband", {"cluster.gpus=2048", "plant.rack_width=2m", "plant.racks_per_row=99"});
  EXPECT_THAT(result.link_incompatibilities, testing::IsEmpty());
  PartCounts parts = count_bill_parts(result.bill_of_materials);
  EXPECT_GT(parts["optic-2x400g-dr"], 0);
  EXPECT_EQ(parts["optic-2x400g"] + parts["optic-2x400g-dr"] + parts["aec-2x400g"], 96 * 32);
}

TEST_F(DesignTest, FailureDomainsCountDisconnectedAndDegradedGpus) {
  const auto compute_failure_domains = [&](std::string_view setting) {
    return run_design("infiniband", {"cluster.gpus=4096", setting}).failure_domains;
  };
  const auto get_metrics = [](const network::FailureDomain& domain) {
    return std::tuple(domain.disconnected_gpu_count, domain.affected_server_gpu_count,
                      domain.degraded_gpu_count, domain.max_lost_fraction);
  };
  const std::vector<network::FailureDomain> rail = compute_failure_domains("network.topology=rail");
  EXPECT_EQ(get_metrics(rail[0]), std::tuple(32, 256, 0, 0.0));
  EXPECT_EQ(get_metrics(rail[1]), std::tuple(0, 0, 1024, 1.0 / 32));
  EXPECT_EQ(get_metrics(rail[2]), std::tuple(0, 0, 4096, 1.0 / 64));
  EXPECT_EQ(get_metrics(compute_failure_domains("network.topology=fat-tree")[0]), std::tuple(32, 32, 0, 0.0));
  EXPECT_EQ(get_metrics(compute_failure_domains("network.topology=dual-tor")[0]), std::tuple(0, 0, 64, 0.5));
}

TEST_F(DesignTest, GrowthPlanReportsNewTierAndMovedCables) {
  const Usd initial_capex = run_design("infiniband", {"cluster.gpus=1024"}).tco.capital_cost;
  const GrowthPlan growth =
      plan_growth(scenario, find_fabric(scenario, "infiniband", {}), 4096, {}, warnings);
  ASSERT_EQ(growth.steps.size(), 3);
  EXPECT_NEAR(growth.steps[0].added_cost / initial_capex, 1, 1e-12);
  // The spine count doubles: each leaf keeps one of its two links to each existing spine.
  EXPECT_EQ(growth.steps[1].moved_cable_count, 512);
  EXPECT_FALSE(growth.steps[1].new_tier_gpu_threshold);
  // The existing leaves are split into two pods and the existing spines serve one of them, so the other pod's
  // 1,024 uplinks are recabled.
  EXPECT_EQ(growth.steps[2].moved_cable_count, 1024);
  EXPECT_EQ(growth.steps[2].new_tier_gpu_threshold, 2048);
  const Usd total_spend =
      growth.steps[0].added_cost + growth.steps[1].added_cost + growth.steps[2].added_cost;

  const auto get_stranded_assets = [&](std::string_view fabric) {
    return *std::ranges::find(growth.stranded_assets, fabric, &StrandedAssets::target_fabric_name);
  };
  EXPECT_EQ(get_stranded_assets("infiniband-sharp").stranded_cost, Usd(0));
  EXPECT_THAT(get_stranded_assets("roce").reused_categories,
              testing::ElementsAre(economics::BillCategory::Nics, economics::BillCategory::Optics,
                                   economics::BillCategory::Fibre));
  EXPECT_GT(get_stranded_assets("uec").stranded_cost, get_stranded_assets("roce").stranded_cost);
  EXPECT_NEAR((total_spend - growth.steps[2].unused_parts_cost) /
                  run_design("infiniband", {"cluster.gpus=4096"}).tco.capital_cost,
              1, 1e-12);
}

// With `plant.rack_width` = 95 m, each of the two servers has a 100 m cable to the switch.
TEST_F(DesignTest, LongCablesAddDelayInBothEngines) {
  const auto simulate_time_us = [&](sim::EngineKind engine, std::string_view width,
                                    std::string_view setting) {
    scenario =
        load_test_scenario({"cluster.gpus=2", "cluster.gpus_per_node=1", "cluster.scaleup_domain=1",
                            "cluster.nics_per_node=1", "plant.rack_power=1.3kW", "job.pattern=permutation",
                            "job.kind=traffic", "job.size=100B", width, setting});
    return to_microseconds(
        simulate::simulate_scenario(scenario, find_fabric(scenario, "roce", {}), {.engine = engine}, warnings)
            .jobs.front()
            .time);
  };
  for (const sim::EngineKind engine : {sim::EngineKind::Flow, sim::EngineKind::Packet}) {
    const auto compute_added_time_us = [&](std::string_view setting) {
      return simulate_time_us(engine, "plant.rack_width=95m", setting) -
             simulate_time_us(engine, "plant.rack_width=1m", setting);
    };
    EXPECT_NEAR(compute_added_time_us("network.loss=0"), 4 * (100 - 30) * 0.005, 1e-3);
    EXPECT_EQ(compute_added_time_us("network.cable_length=0m"), 0);
    EXPECT_EQ(compute_added_time_us("fabric.roce.hop_latency=1us"), 0);
  }
}

}  // namespace
}  // namespace fabricast::design
