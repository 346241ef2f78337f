// End-to-end tests of imported cluster files, and checks of the exports and routing against Graphviz and
// OpenSM.
#include <gmock/gmock.h>

#include <algorithm>
#include <format>
#include <set>

#include "analysis/show/file_summary.hpp"
#include "base/strings.hpp"
#include "cli/cli_runner.hpp"
#include "design/graph_routes.hpp"
#include "formats/topology/network_files.hpp"
#include "network/routing/subnet_manager.hpp"
#include "network/routing/up_down.hpp"
#include "network/topology/imported_topology.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

class ImportedClusterTest : public testing::Test {
 protected:
  std::string get_path(std::string_view name) const { return (directory.get_path() / name).string(); }

  static CliResult run_successful_command(const std::string& line) {
    CliResult run = run_command_line(line);
    EXPECT_EQ(run.exit_status, 0) << line << "\n" << run.err;
    return run;
  }
  static double measure_job_seconds(const std::string& line) {
    const std::string json = run_successful_command(line + " --json").out;
    return std::stod(json.substr(json.find("\"time_s\":") + 9));
  }
  static int run_shell_command(const std::string& command) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): one thread, and a fixed command
    return std::system(command.c_str());
  }

  /// Returns a `design` command for `server_count` servers with two NICs each, on 8-port switches.
  std::string make_design_command(int server_count, std::string_view extra_flags = "") const {
    const auto scenario = directory.write_file("design.toml", R"(
      [cluster]
      gpu = "h100"
      gpus_per_node = 2
      [part.qm9700]
      ports = 8)");
    return std::format("design {} --fabric infiniband --gpus {} {}", scenario.string(), 2 * server_count,
                       extra_flags);
  }

  show::TopologySummary load_topology_summary(const formats::PathList& paths) {
    const auto content = formats::read_topology(paths, warnings);
    const auto* discovered = std::get_if<formats::DiscoveredTopology>(&content);
    return discovered != nullptr ? show::summarize_file(*discovered, warnings)
                                 : show::summarize_file(std::get<TopologyDescription>(content));
  }

  /// Writes a ring topology. Host i has LID i + 1 and connects to port 1 of switch i; port 2 of each switch
  /// connects to port 3 of the next.
  std::string write_ring_topology(int switch_count) const {
    std::string text;
    for (int i = 0; i < switch_count; ++i) {
      const int next = (i + 1) % switch_count;
      const auto format_endpoint = [](int switch_index, int port) {
        return std::format("SW {0} {1} 0x{0}", 100 + switch_index, port);
      };
      text += std::format("CA {0} 1 0x{0} 4x NDR - {1} ( 'n{2} mlx5_0' - 's{2}' )\n", i + 1,
                          format_endpoint(i, 1), i);
      text += std::format("{} 4x NDR - {} ( 's{}' - 's{}' )\n", format_endpoint(i, 2),
                          format_endpoint(next, 3), i, next);
      text += std::format("{} 4x NDR - {} ( 's{}' - 's{}' )\n", format_endpoint(next, 3),
                          format_endpoint(i, 2), next, i);
    }
    return directory.write_file("ring", text).string();
  }

  /// Writes forwarding tables that route around the ring through port 2, except that s1 forwards to n2
  /// through `override_port`.
  std::string write_ring_tables(int switch_count, int override_port) const {
    std::string text;
    for (int switch_index = 0; switch_index < switch_count; ++switch_index) {
      text += std::format("Unicast lids [0x0-0x9] of switch Lid {0} guid 0x{0} (s):\n", 100 + switch_index);
      for (int to = 0; to < switch_count; ++to)
        text += std::format("0x{:04x} {:03}\n", to + 1,
                            switch_index == to ? 1 : (switch_index == 1 && to == 2 ? override_port : 2));
    }
    return directory.write_file("tables", text).string();
  }

  std::string make_traffic_command(const std::string& files, std::string_view flows) const {
    return std::format(
        "simulate --fabric infiniband --set network.file={} --set job.kind=traffic --set job.file={}", files,
        directory.write_file("flows", flows).string());
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

TEST_F(ImportedClusterTest, ShowReportsSlowLinksMissingLinksAndUnusedHosts) {
  EXPECT_THAT(run_successful_command("show examples/cabling.csv").out,
              HasSubstrings("17 adapters, 6 switches and 32 links",
                            "gpu06/mlx5_1 - leaf4 port Ethernet8: 200 Gb/s, not 400", "leaf3 has 3",
                            "from 1:1 to 1.33:1", "8 servers with 2 NICs", "storage01"));
}

TEST_F(ImportedClusterTest, SlowLinkLimitsCollectiveOnBothEngines) {
  for (const char* engine : {"flow", "packet"}) {
    const auto measure_all_gather_seconds = [&](std::string_view server_count) {
      return measure_job_seconds(
          std::format("simulate --fabric infiniband --engine {} --set network.file=examples/cabling.csv "
                      "--set cluster.gpus_per_node=2 --set job.kind=collective --set job.op=all_gather "
                      "--set job.size=64MiB --set network.servers={}",
                      engine, server_count));
    };
    EXPECT_NEAR(measure_all_gather_seconds("gpu[05-06]") / measure_all_gather_seconds("gpu[01-02]"), 1.8,
                0.25)
        << engine;
  }
}

TEST_F(ImportedClusterTest, InfersClusterFromTopologyFileAndWarnsAboutAssumptions) {
  const CliResult run = run_successful_command(
      "simulate --fabric roce --model llama-3.1-8b --set network.file=examples/cabling.csv");
  EXPECT_THAT(run.out, HasSubstr("64 x h100 in 8 servers with 2 NICs"));
  EXPECT_THAT(run.err, HasSubstrings("no GPU is named", "stay idle"));
  EXPECT_THAT(run_command_line("design --fabric roce --gpus 72 --set network.file=examples/cabling.csv").err,
              HasSubstrings("16 usable adapters", "lower gpus to 64"));
}

TEST_F(ImportedClusterTest, InfersLinksFromSlurmTopology) {
  const auto file = directory.write_file("topology.conf",
                                         "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-8]\n"
                                         "SwitchName=top Switches=a,b\n");
  EXPECT_THAT(
      run_successful_command(
          "design --json --fabric roce --gpu h100 --set network.oversubscription=2 --set network.file=" +
          file.string())
          .out,
      HasSubstrings("\"node_leaf\": 64", "\"leaf_spine\": 32", "a Slurm topology has no link rates"));
}

TEST_F(ImportedClusterTest, RingDeadlocksOnlyWithShortestPathRouting) {
  std::string flows;
  for (int from = 0; from < 5; ++from)
    flows += std::format("{}->{} start 0 size 4000000\n", from, (from + 2) % 5);
  const std::string line = make_traffic_command(write_ring_topology(5), flows) +
                           " --engine packet --set fabric.infiniband.congestion_control=none";
  EXPECT_THAT(run_successful_command(line).err, HasSubstr("deadlock-free"));
  const CliResult shortest_path_run = run_command_line(line + " --set network.routing=shortest");
  EXPECT_EQ(shortest_path_run.exit_status, 3);
  EXPECT_THAT(shortest_path_run.err, HasSubstr("deadlock"));
}

TEST_F(ImportedClusterTest, ImportedTablesDetermineStaticRoutesOnBothEngines) {
  // The tables route both flows around the ring over shared links, whereas their shortest paths are disjoint.
  const std::string line = make_traffic_command(write_ring_topology(4) + "," + write_ring_tables(4, 2),
                                                "1->0 start 0 size 8000000\n2->1 start 0 size 8000000\n") +
                           " --set fabric.infiniband.congestion_control=none";
  EXPECT_THAT(run_successful_command(line).err, HasSubstr("have no effect on infiniband unless"));
  for (const char* engine : {"flow", "packet"}) {
    const std::string static_routing_command =
        std::format("{} --engine {} --set fabric.infiniband.load_balancing=static", line, engine);
    EXPECT_NEAR(measure_job_seconds(static_routing_command) /
                    measure_job_seconds(static_routing_command + " --set network.routing=shortest"),
                2, 0.1)
        << engine;
  }
}

TEST_F(ImportedClusterTest, DetectsRoutingLoopsBlackHolesAndCreditLoopsInImportedTables) {
  const auto run_show_command = [&](int port) {
    return run_successful_command("show " + write_ring_topology(4) + " " + write_ring_tables(4, port)).out;
  };
  EXPECT_THAT(run_show_command(2), HasSubstrings("have a credit loop", "s1 -> s2 -> s3"));
  EXPECT_THAT(run_show_command(3), HasSubstr("routes to n2/mlx5_0 loop through"));
  EXPECT_THAT(run_show_command(1), HasSubstr("routes to n2/mlx5_0 end at s1"));
  EXPECT_THAT(run_show_command(255), HasSubstr("routes to n2/mlx5_0 end at s1"));
  const CliResult run = run_command_line(
      make_traffic_command(write_ring_topology(4) + "," + write_ring_tables(4, 3), "0->1 start 0 size 1") +
      " --set fabric.infiniband.load_balancing=static");
  EXPECT_EQ(run.exit_status, 2);
  EXPECT_THAT(run.err, HasSubstrings("do not reach 1 adapter", "network.routing"));
  EXPECT_THAT(run_successful_command("show " + get_path("tables")).out,
              HasSubstrings("4 switches", "16 destinations"));
}

TEST_F(ImportedClusterTest, ExportsRoundTripToSameNetwork) {
  for (const auto& [server_count, switch_count, link_count] :
       {std::tuple(16, 12, 64), std::tuple(64, 80, 384)}) {
    for (const char* name : {"a.ibnetdiscover", "a.topo"}) {
      run_successful_command(make_design_command(server_count, "--export " + get_path(name)));
      const show::TopologySummary summary = load_topology_summary({get_path(name)});
      EXPECT_EQ(std::tuple(summary.adapter_count, summary.switch_count, summary.link_count),
                std::tuple(2 * server_count, switch_count, link_count))
          << name;
      EXPECT_EQ(summary.topology_description->host_rate, gigabits_per_second(400));
      EXPECT_THAT(summary.findings, testing::IsEmpty());
      run_successful_command(std::format("show {} --export {}{}", get_path(name), get_path("again-"), name));
      EXPECT_EQ(read_file_text(get_path("again-") + name), read_file_text(get_path(name)));
    }
    EXPECT_EQ(load_topology_summary({get_path("a.ibnetdiscover")}).topology_description->nics_per_server, 2);
    run_successful_command(make_design_command(server_count, "--format slurm --export " + get_path("slurm")));
    const show::TopologySummary slurm = load_topology_summary({get_path("slurm")});
    EXPECT_EQ(std::tuple(slurm.adapter_count, slurm.switch_count, slurm.link_count),
              std::tuple(server_count, switch_count, link_count));
  }
}

TEST_F(ImportedClusterTest, ExportsAllCablesOfEveryTopology) {
  struct TopologyCase {
    const char* topology;
    /// Expected warning substring. If empty, the test also imports and simulates the exported file.
    const char* expected_warning;
  };
  for (const auto& [topology, expected_warning] :
       {TopologyCase{"dragonfly", ""}, TopologyCase{"dragonfly+", ""}, TopologyCase{"torus", ""},
        TopologyCase{"dual-tor", "each port of a NIC"}, TopologyCase{"multi-plane", "separate networks"},
        TopologyCase{"rail-only", "separate networks"}}) {
    const std::string design =
        std::format("design --gpus 512 --gpu h100 --fabric roce --set network.topology={} --export {}",
                    topology, get_path("a.net"));
    const CliResult design_run = run_successful_command(design);
    const show::TopologySummary summary = load_topology_summary({get_path("a.net")});
    EXPECT_EQ(summary.adapter_count, 512) << topology;
    // Divides `summary.link_count` by the 4 planes of multi-plane, because `design` counts a cable split
    // across planes once.
    const std::int64_t cable_count =
        summary.link_count / (topology == std::string_view("multi-plane") ? 4 : 1);
    EXPECT_THAT(design_run.out, testing::ContainsRegex(std::format("\nall +{} +{}\n", summary.switch_count,
                                                                   format_integer(cable_count))));
    EXPECT_THAT(design_run.err, HasSubstr(expected_warning));
    if (*expected_warning != 0) continue;
    EXPECT_THAT(design_run.err, testing::Not(HasSubstr("--export")));
    run_successful_command(make_traffic_command(get_path("a.net"), "0->511 start 0 size 1000"));
  }
}

TEST_F(ImportedClusterTest, RejectsInvalidExports) {
  const auto get_command_error = [](const std::string& line) { return run_command_line(line).err; };
  EXPECT_THAT(get_command_error("show examples/cabling.csv --export " + get_path("a.topo")),
              HasSubstr("only a regular tree"));
  EXPECT_THAT(get_command_error("show examples/cabling.csv --export " + get_path("a.txt")),
              HasSubstr("--format"));
  EXPECT_THAT(get_command_error("show roce --export " + get_path("a.dot")), HasSubstr("only a network"));
  EXPECT_THAT(get_command_error(std::format("show {0} --format slurm --export {0}", write_ring_topology(3))),
              HasSubstr("would overwrite"));
  EXPECT_FALSE(std::filesystem::exists(get_path("a.topo")));
  EXPECT_THAT(
      run_successful_command(std::format("show {} --export {}", write_ring_topology(3), get_path("a.conf")))
          .err,
      HasSubstr("named top is added"));
}

TEST_F(ImportedClusterTest, GraphvizExportEscapesNames) {
  const auto plan = directory.write_file(
      "plan.csv", "From,From Port,To,To Port\n\"gpu\"\"];x&lt;\\N\",eth1,leaf1,swp1\ngpu2,eth1,leaf1,swp2\n");
  run_successful_command(std::format("show {} --export {}", plan.string(), get_path("a.dot")));
  ASSERT_EQ(run_shell_command(std::format("dot -Tsvg '{}' >'{}'", get_path("a.dot"), get_path("a.svg"))), 0)
      << "./dev test installs graphviz";
  EXPECT_THAT(read_file_text(get_path("a.svg")),
              HasSubstrings(">gpu&quot;];x&amp;lt;\\N<", ">gpu2<", ">leaf1<"));
}

struct OpenSmCase {
  const char* name;
  int server_count;
  const char* settings;
};

class OpenSmTest : public ImportedClusterTest,
                   public testing::WithParamInterface<std::tuple<OpenSmCase, const char*>> {};

/// Returns the sorted per-link route counts, keyed by (source tier, destination tier).
std::map<std::pair<int, int>, std::multiset<std::int64_t>> compute_route_distribution(
    const network::Topology& topology, const network::ForwardingTables& tables) {
  const network::TableTrace trace = network::trace_tables(topology, tables);
  EXPECT_TRUE(trace.broken_routes.empty() && trace.credit_loop.empty());
  std::map<std::pair<int, int>, std::multiset<std::int64_t>> distribution;
  for (int index = 0; index < topology.get_links().size(); ++index) {
    const network::Link& link = topology.get_link(network::LinkId(index));
    distribution[{topology.get_node(link.from).tier, topology.get_node(link.to).tier}].insert(
        trace.route_counts[network::LinkId(index)]);
  }
  return distribution;
}

TEST_P(OpenSmTest, RouteDistributionMatchesSimulator) {
  const auto& [test_case, engine] = GetParam();
  run_successful_command(make_design_command(
      test_case.server_count, std::format("{} --export {}", test_case.settings, get_path("ours.net"))));
  ASSERT_EQ(run_shell_command(std::format("'{}/tests/route_with_opensm.sh' '{}' {} '{}'",
                                          FABRICAST_SOURCE_DIR, get_path("ours.net"), engine, get_path(""))),
            0)
      << "./dev test installs OpenSM and ibsim\n"
      << read_file_text(get_path("opensm.log"));

  const show::TopologySummary exported = load_topology_summary({get_path("ours.net")});
  const network::Topology exported_topology =
      network::build_imported_topology(*exported.topology_description);
  const auto compute_tables =
      std::string_view(engine) == "ftree" ? network::build_fat_tree_tables : network::build_up_down_tables;
  const auto expected = compute_route_distribution(
      exported_topology,
      compute_tables(exported_topology, network::compute_up_down_ranks(exported_topology)));
  for (const char* dump : {"ibnetdiscover", "ports", "iblinkinfo", "iblinkinfo-l"}) {
    const show::TopologySummary discovered_summary =
        load_topology_summary({get_path(dump) + ".txt", get_path("dump_fts.txt")});
    EXPECT_EQ(std::tie(discovered_summary.adapter_count, discovered_summary.switch_count,
                       discovered_summary.link_count),
              std::tie(exported.adapter_count, exported.switch_count, exported.link_count))
        << dump;
    EXPECT_THAT(discovered_summary.topology_description->forwarding_tables,
                testing::Each(Not(testing::IsEmpty())));
    const network::Topology topology =
        network::build_imported_topology(*discovered_summary.topology_description);
    EXPECT_EQ(compute_route_distribution(topology, design::build_imported_tables(
                                                       *discovered_summary.topology_description, topology)),
              expected)
        << dump;
  }
}

INSTANTIATE_TEST_SUITE_P(
    , OpenSmTest,
    testing::Combine(testing::Values(OpenSmCase{"ParallelLinks", 8, ""}, OpenSmCase{"TwoTiers", 16, ""},
                                     OpenSmCase{"Oversubscribed", 24, "--set network.oversubscription=3"},
                                     OpenSmCase{"PartlyFilled", 11, "--set network.topology=fat-tree"},
                                     OpenSmCase{"ThreeTiers", 64, ""},
                                     OpenSmCase{"ThreeTiersInBundles", 32, ""}),
                     testing::Values("ftree", "updn")),
    [](const auto& test) {
      return std::format("{}_{}", std::get<0>(test.param).name, std::get<1>(test.param));
    });

}  // namespace
}  // namespace fabricast::cli
