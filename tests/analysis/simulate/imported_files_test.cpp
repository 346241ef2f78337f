#include <gmock/gmock.h>

#include <format>

#include "analysis/compare/compare.hpp"
#include "analysis/show/show.hpp"
#include "analysis/simulate/simulate.hpp"
#include "config/scenario_loader.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::simulate {
namespace {

/// Two-tier topology in htsim format, with 8 hosts and links of 8 Gb/s (1,000 bytes per microsecond).
constexpr std::string_view kLowRateTreeFile = R"(Nodes 8
Tiers 2
Tier 0
Downlink_speed_Gbps 8
Radix_Down 4
Radix_Up 2
Downlink_Latency_ns 1000
Switch_Latency_ns 250
Tier 1
Downlink_speed_Gbps 8
Radix_Down 2
Downlink_Latency_ns 2000
Switch_Latency_ns 500
)";

/// Returns the network of kLowRateTreeFile as a link list.
std::string make_low_rate_graph_file() {
  std::string text = "12 4 12\n8 9 10 11\n";
  for (int host = 0; host < 8; ++host) text += std::format("{} {} 8Gbps 1125ns 0\n", host, 8 + host / 4);
  for (int link = 0; link < 4; ++link)
    text += std::format("{} {} 8Gbps 2375ns 0\n", 8 + link / 2, 10 + link % 2);
  return text;
}

class ImportedFilesTest : public testing::Test {
 protected:
  /// Loads a scenario from the file contents `topology` and `flows`. Its fabric "plain" has no header
  /// overhead, which simplifies the expected times.
  Scenario load_file_scenario(std::string_view topology, std::string_view flows,
                              std::string_view balancing = "spray", std::string_view extra_toml = "") {
    directory.write_file("net", topology);
    directory.write_file("flows", flows);
    const std::string toml = std::format(
        "[network]\nfile = 'net'\n[flow]\ntolerance = 0\nprobes = false\n[[job]]\nkind = 'traffic'\nfile = "
        "'flows'\n"
        "[fabric.plain]\nbase = 'roce'\nheader = '0B'\nqps = 1\nload_balancing = '{}'\n{}",
        balancing, extra_toml);
    return config::load_scenario({directory.write_file("s.toml", toml)}, warnings);
  }
  std::vector<JobResult> simulate_jobs(const Scenario& scenario) {
    return simulate_scenario(scenario, design::find_fabric(scenario, "plain", {}), {}, warnings).jobs;
  }
  double simulate_time_us(std::string_view topology, std::string_view flows,
                          std::string_view balancing = "spray") {
    return to_microseconds(simulate_jobs(load_file_scenario(topology, flows, balancing)).front().time);
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

TEST_F(ImportedFilesTest, FctIsSerializationTimePlusRtt) {
  for (const char* balancing : {"static", "ecmp", "flowlet", "spray"}) {
    for (const std::string& topology : {std::string(kLowRateTreeFile), make_low_rate_graph_file()}) {
      EXPECT_NEAR(simulate_time_us(topology, "0->1 start 0 size 100000", balancing), 100 + 2 * 2.25, 0.01);
      EXPECT_NEAR(simulate_time_us(topology, "0->4 start 0 size 100000", balancing), 100 + 2 * 7, 0.01);
    }
  }
}

TEST_F(ImportedFilesTest, FctIsMeasuredFromFlowStart) {
  const JobResult job =
      simulate_jobs(
          load_file_scenario(kLowRateTreeFile, "0->4 start 900 size 100000\n0->4 start 50 size 300000"))
          .front();
  EXPECT_NEAR(to_microseconds(job.time), 1014, 0.01);
  EXPECT_NEAR(to_microseconds(job.find_traffic()->fct_summary.max), 314, 0.01);
  EXPECT_NEAR(to_microseconds(job.find_traffic()->fct_summary.p999), 314 - 0.001 * 200, 0.01);
}

TEST_F(ImportedFilesTest, SupportsOneshotMultishotAndBarrierTriggers) {
  // The trigger is activated at 104.5 and 304.5 us, and each flow takes its serialization time plus 4.5 us.
  const std::string flows =
      "0->1 start 0 size 100000 send_done_trigger 1\n2->3 start 0 size 300000 send_done_trigger 1\n"
      "4->5 trigger 1 size 500000\n6->7 trigger 1 size 400000\ntrigger id 1 ";
  EXPECT_NEAR(simulate_time_us(kLowRateTreeFile, flows + "oneshot"), 104.5 + 504.5, 0.01);
  EXPECT_NEAR(simulate_time_us(kLowRateTreeFile, flows + "multishot"), 304.5 + 404.5, 0.01);
  EXPECT_NEAR(simulate_time_us(kLowRateTreeFile, flows + "barrier count 2"), 304.5 + 504.5, 0.01);
}

TEST_F(ImportedFilesTest, SprayingUsesAllShortestPathsInProportionToRate) {
  const std::string flows =
      "4\n0 4 3 100 100000 0\n1 5 3 100 100000 0\n2 6 3 100 100000 0\n3 7 3 100 100000 0\n";
  EXPECT_NEAR(simulate_time_us(kLowRateTreeFile, flows), 200 + 14, 0.01);
  EXPECT_NEAR(simulate_time_us(make_low_rate_graph_file(), flows), 200 + 14, 0.01);
  EXPECT_NEAR(simulate_time_us(make_low_rate_graph_file(), flows, "static"), 200 + 14, 0.01);
  const std::string unequal_rate_graph =
      "4 2 4\n2 3\n0 2 80Gbps 0ns 0\n1 3 80Gbps 0ns 0\n2 3 8Gbps 0ns 0\n2 3 24Gbps 0ns 0\n";
  EXPECT_NEAR(simulate_time_us(unequal_rate_graph, "0->1 start 0 size 100000"), 25, 0.01);
}

TEST_F(ImportedFilesTest, FlowsOfOneHostPairHashIndependently) {
  // With static routing, all 64 flows use one of the four inter-switch links and take 64 us. ECMP hashes each
  // flow independently and must take under 32 us.
  std::string topology = "4 2 6\n2 3\n0 2 800Gbps 0ns 0\n1 3 800Gbps 0ns 0\n";
  std::string flows;
  for (int link = 0; link < 4; ++link) topology += "2 3 8Gbps 0ns 0\n";
  for (int flow = 0; flow < 64; ++flow) flows += "0->1 start 0 size 1000\n";
  EXPECT_NEAR(simulate_time_us(topology, flows, "static"), 64, 0.01);
  EXPECT_LT(simulate_time_us(topology, flows, "ecmp"), 32);
}

TEST_F(ImportedFilesTest, FlowFileIsBackgroundTrafficForCollective) {
  const char* const job = "[[job]]\nkind = 'collective'\nop = 'all_gather'\nsize = '8MB'\n";
  const JobResult uncontended =
      simulate_jobs(load_file_scenario(make_low_rate_graph_file(), "0->1 start 0 size 1", "spray", job))
          .back();
  const JobResult contended = simulate_jobs(load_file_scenario(make_low_rate_graph_file(),
                                                               "0->1 start 0 size 100000000", "spray", job))
                                  .back();
  EXPECT_EQ(uncontended.gpu_count, 8);
  EXPECT_GT(contended.time / uncontended.time, 1.2);
  EXPECT_NEAR(
      simulate_jobs(load_file_scenario(kLowRateTreeFile, "0->1 start 0 size 1", "spray", job)).back().time /
          uncontended.time,
      1, 1e-3);
}

TEST_F(ImportedFilesTest, WarnsWhenFileOverridesHopLatency) {
  simulate_jobs(
      load_file_scenario(kLowRateTreeFile, "0->1 start 0 size 1", "spray", "hop_latency = '1us'\n"));
  EXPECT_THAT(warnings.get_messages(), testing::Contains(HasSubstrings("hop_latency has no effect")));
}

TEST_F(ImportedFilesTest, TreeAndGraphFormatsGiveEqualCountsAndPrices) {
  std::vector<Usd> prices;
  for (const std::string& topology : {std::string(kLowRateTreeFile), make_low_rate_graph_file()}) {
    const Scenario scenario = load_file_scenario(topology, "0->4 start 0 size 1000000");
    const auto summary = std::get<show::TopologySummary>(
        show::describe_entry_or_file((directory.get_path() / "net").string(), warnings));
    EXPECT_THAT((std::array{summary.adapter_count, summary.switch_count, summary.link_count}),
                testing::ElementsAre(8, 4, 12));
    const design::DesignResult design =
        compare::compare_fabrics(scenario, {{"roce", "infiniband"}}, {}, warnings)
            .candidates.front()
            .pools[0]
            .design;
    EXPECT_EQ(design.bill_of_materials.lines.front().quantity, 4);
    prices.push_back(design.tco.capital_cost);
  }
  EXPECT_EQ(prices[0], prices[1]);
}

TEST_F(ImportedFilesTest, SelectsPartsByPerLinkRate) {
  const Scenario scenario = load_file_scenario(
      "4 2 3\n2 3\n0 2 100Gbps 1us 0\n1 3 100Gbps 1us 0\n2 3 400Gbps 1us 0\n", "0->1 start 0 size 1");
  std::map<std::string, std::int64_t> counts;
  const economics::BillOfMaterials bill =
      design::design_fabric(scenario, design::find_fabric(scenario, "infiniband", {}), warnings)
          .bill_of_materials;
  for (const economics::BillLine& line : bill.lines) counts[line.part_name] = line.quantity;
  EXPECT_EQ(counts["qm9700"], 2);
  EXPECT_EQ(counts["connectx-6-100g"], 2);
  EXPECT_EQ(counts["optic-100g-nic"], 2);
  EXPECT_EQ(counts["optic-2x400g"], 2);
}

TEST_F(ImportedFilesTest, RejectsPricingOfOversizedSwitch) {
  const auto get_design_error = [&](const std::string& topology) {
    const Scenario scenario = load_file_scenario(topology, "0->1 start 0 size 1");
    return get_error_message(
        [&] { design::design_fabric(scenario, design::find_fabric(scenario, "infiniband", {}), warnings); });
  };
  std::string star = "1001 1 1000\n1000\n";
  for (int host = 0; host < 1000; ++host) star += std::format("{} 1000 400Gbps 1us 0\n", host);
  EXPECT_THAT(get_design_error(star), HasSubstrings("a switch of 1000 ports", "simulate"));
}

}  // namespace
}  // namespace fabricast::simulate
