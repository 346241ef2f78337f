#include "formats/topology/network_files.hpp"

#include "support/scenario_loader_fixture.hpp"

namespace fabricast::formats {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr std::string_view kHtsimTopology = R"(Nodes 16
Tiers 2
Podsize 16
Tier 0
Downlink_speed_Gbps 100
Radix_Down 4
Radix_Up 4
Downlink_Latency_ns 500
Switch_Latency_ns 300
Tier 1
Downlink_speed_Gbps 100
Radix_Down 8
Bundle 2
Downlink_Latency_ns 1000
)";

constexpr std::string_view kHtsimConnectionMatrix = R"(Nodes 4
Connections 3
Triggers 1
0->1 id 1 start 2.5 size 1000 send_done_trigger 7
2->1 id 2 start 0 size 3000000000 send_done_trigger 7
1->3 id 3 trigger 7 size 2e3
trigger id 7 barrier count 2
)";

/// An ns-3 topology whose switches are numbered first, as in the HPCC sample topology.
constexpr std::string_view kNs3Topology = R"(5 2 4
0 1
0 2 100Gbps 0.001ms 0
0 3 100Gbps 1000ns 0
4 1 25Gbps 1us 0
0 1 400Gb/s 2us 0
)";

constexpr std::string_view kNs3FlowList = "2\n2 4 3 100 5000 2.000001\n4 3 1 100 6000 2\n";

std::string replace_first_match(std::string_view text, std::string_view pattern,
                                std::string_view replacement) {
  return std::string(text).replace(text.find(pattern), pattern.size(), replacement);
}

class NetworkFilesTest : public ScenarioLoaderTest {
 protected:
  TopologyDescription parse_topology_text(std::string_view text) {
    return std::get<TopologyDescription>(read_topology({directory.write_file("net", text)}, warnings));
  }
  FlowList parse_flow_text(std::string_view text) {
    return read_flow_list(directory.write_file("flows", text), warnings);
  }
  std::string get_topology_error(std::string_view text, std::string_view pattern,
                                 std::string_view replacement) {
    return get_error_message([&] { parse_topology_text(replace_first_match(text, pattern, replacement)); });
  }
  std::string get_flow_list_error(std::string_view text, std::string_view pattern,
                                  std::string_view replacement) {
    return get_error_message([&] { parse_flow_text(replace_first_match(text, pattern, replacement)); });
  }
  Scenario load_with_topology(std::string_view topology, const std::string& toml = "",
                              const SetArguments& overrides = {}) {
    directory.write_file("net", topology);
    return load_scenario_file("[network]\nfile = \"net\"\n" + toml, overrides);
  }
  std::string write_traffic_job(std::string_view text) {
    directory.write_file("flows", text);
    return "[[job]]\nkind = \"traffic\"\nfile = \"flows\"\n";
  }
};

TEST_F(NetworkFilesTest, ParsesHtsimTopologyAsTree) {
  const TopologyDescription tree = parse_topology_text(
      replace_first_match(kHtsimTopology, "Radix_Down 4", "\r\n  RADIX_DOWN\t4  # hosts\r"));
  const Rate rate = gigabits_per_second(100);
  EXPECT_EQ(tree.host_count, 16);
  EXPECT_THAT(tree.tree_tiers, ElementsAre(FieldsAre(4, 4, 1, rate, nanoseconds(500), nanoseconds(300)),
                                           FieldsAre(8, 0, 2, rate, nanoseconds(1000), Duration())));
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
  parse_topology_text(
      replace_first_match(kHtsimTopology, "Radix_Up 4", "Radix_Up 4\nOversubscribed 2\nQueue_Up 9"));
  EXPECT_THAT(warnings.get_messages(),
              ElementsAre(HasSubstrings("net:9", "Queue_Up"), HasSubstrings("net:8", "make it 1")));
}

TEST_F(NetworkFilesTest, RejectsInvalidTreeWithLineNumber) {
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Bundle 2", "Bundle 1"),
              HasSubstrings("net:12", "write Radix_Down 4"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Radix_Up 4", "Radix_Up 3"),
              HasSubstrings("net:7", "bundles of 2"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Radix_Down 4", "Radix_Down 5"),
              HasSubstrings("net:6", "do not fill a pod"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Podsize 16", "Podsize 8"),
              HasSubstrings("net:3", "two tiers are one pod"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Tiers 2", "Tiers 4"),
              HasSubstrings("net:2", "from 2 to 3"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Tier 1", "Tier 2"), HasSubstrings("net:2", "no Tier 1"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Radix_Up 4\n", ""),
              HasSubstrings("net:4", "Tier 0 has no Radix_Up"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Bundle 2", "Bundel 2"),
              HasSubstrings("net:13", "did you mean 'Bundle'"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "Bundle 2", "Radix_Down 8"),
              HasSubstrings("net:13", "twice"));
  EXPECT_THAT(get_topology_error(kHtsimTopology, "ns 500", "ns 5 us"),
              HasSubstrings("net:8", "'us' follows"));
}

TEST_F(NetworkFilesTest, ParsesMatrixStartTimesSizesAndTriggers) {
  const FlowList list = parse_flow_text(kHtsimConnectionMatrix);
  const TriggerId no_trigger;
  const TriggerId first_trigger(0);
  EXPECT_THAT(
      list.flows,
      ElementsAre(
          FieldsAre(0, 1, Bytes(1000), nanoseconds(2500), no_trigger, first_trigger, no_trigger, -1, 4),
          FieldsAre(2, 1, Bytes(3'000'000'000), Duration(), no_trigger, first_trigger, no_trigger, -1, 5),
          FieldsAre(1, 3, Bytes(2000), Duration(), first_trigger, no_trigger, no_trigger, -1, 6)));
  EXPECT_THAT(list.triggers[first_trigger], FieldsAre(false, 2));
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
}

TEST_F(NetworkFilesTest, WarnsOncePerUnsupportedMatrixFeature) {
  const FlowList list = parse_flow_text(
      "Nodes 2\n0->1 msg start 0 size 1 prio 5 recv_done_trigger 4000000000\n"
      "0->1 msg 2 start 0 size 1 prio 6 send_done_trigger 4000000000\n"
      "1->0 trigger 4000000000 size 1\ntrigger id 4000000000 oneshot\n");
  EXPECT_EQ(list.flows[0].priority, -1);
  EXPECT_THAT(warnings.get_messages(),
              ElementsAre(HasSubstrings("flows:2", "msg"), HasSubstrings("flows:2", "prio"),
                          HasSubstrings("recv_done_trigger"), HasSubstrings("flows:5", "activated 2 times")));
}

TEST_F(NetworkFilesTest, RejectsInvalidMatrixWithLineNumber) {
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "size 1000", "size 2MB"),
              HasSubstrings("flows:4", "'2MB' is not an integer"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "size 1000 ", ""),
              HasSubstrings("flows:4", "no size"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "size 2e3", "size"),
              HasSubstrings("flows:6", "size has no value"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "start 2.5", "start -1"),
              HasSubstrings("flows:4", "out of range"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "id 3", "start 0"),
              HasSubstrings("flows:6", "both a start and a trigger"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "1->3", "1->4"),
              HasSubstrings("flows:6", "no host 4"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "1->3", "1->1"),
              HasSubstrings("flows:6", "to itself"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "Connections 3", "Connections 4"),
              HasSubstrings("flows:2", "the file has 3"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "Connections 3", "Connections 9999999999"),
              HasSubstrings("flows:2", "4194304"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "id 7 barrier", "id 8 barrier"),
              HasSubstrings("flows:4", "7 is never declared"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, " count 2", ""),
              HasSubstrings("flows:7", "a barrier also needs a count"));
  EXPECT_THAT(
      get_flow_list_error(kHtsimConnectionMatrix, "trigger id", "failure switch_type AGG\ntrigger id"),
      HasSubstrings("flows:7", "failed links"));
}

TEST_F(NetworkFilesTest, RejectsFlowWithUnreachableTrigger) {
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "count 2", "count 3"),
              HasSubstrings("flows:6", "1->3 can never start", "7 is activated 2 times"));
  EXPECT_THAT(get_flow_list_error(kHtsimConnectionMatrix, "start 0", "trigger 7"),
              HasSubstrings("flows:5", "2->1, like 1 more,"));
}

TEST_F(NetworkFilesTest, Ns3TopologyOrdersHostsFirstAndPreservesIds) {
  const TopologyDescription graph = parse_topology_text(std::string(kNs3Topology) + "\nFirst line: counts\n");
  EXPECT_THAT(graph.node_names, ElementsAre("nic2", "nic3", "nic4", "switch0", "switch1"));
  EXPECT_EQ(graph.host_rate, gigabits_per_second(100));
  EXPECT_THAT(graph.cables[0], FieldsAre(3, 0, gigabits_per_second(100), microseconds(1)));
  EXPECT_THAT(graph.cables[3], FieldsAre(3, 4, gigabits_per_second(400), microseconds(2)));
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
  EXPECT_EQ(parse_topology_text(replace_first_match(replace_first_match(kNs3Topology, "5 2", "6 2"), "2us 0",
                                                    "2us 1e-3\n5 1 1Gbps 1us 0"))
                .host_count,
            3);
  EXPECT_THAT(warnings.get_messages(),
              ElementsAre(HasSubstrings("net:6", "network.loss"),
                          HasSubstrings("net:7", "count of links is 4"), HasSubstrings("nic5")));
}

TEST_F(NetworkFilesTest, ExcludesSimAiNvSwitches) {
  const TopologyDescription graph = parse_topology_text(
      "4 2 1 1 4 H100\n2 3\n0 2 2880Gbps 25ns 0\n0 3 400Gbps 500ns 0\n"
      "1 2 2880Gbps 25ns 0\n1 3 400Gbps 500ns 0\n");
  EXPECT_THAT(graph.node_names, ElementsAre("nic0", "nic1", "switch3"));
  EXPECT_EQ(graph.cables.size(), 2);
  EXPECT_THAT(warnings.get_messages(), ElementsAre(HasSubstrings("skipped 1 NVSwitch")));
}

TEST_F(NetworkFilesTest, RejectsUnroutableGraphWithLineNumber) {
  EXPECT_THAT(get_topology_error(kNs3Topology, "0 1 400", "2 1 400"),
              HasSubstrings("net:6", "nic2 has a second link", "line 3"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "4 1 25", "4 3 25"), HasSubstrings("net:5", "two hosts"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "0 1 400", "1 1 400"),
              HasSubstrings("net:6", "switch1 to itself"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "5 2 4", "5 2 3"),
              HasSubstrings("net:5", "no path from nic2 to nic4"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "5 2 4", "5 2 5"), HasSubstrings("net:1", "the file has 4"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "5 2 4", "5 3 4"), HasSubstrings("net:3", "switch list"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "4 1 25", "5 1 25"), HasSubstrings("net:5", "from 0 to 4"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "25Gbps", "0Gbps"), HasSubstrings("net:5", "out of range"));
  EXPECT_THAT(get_topology_error(kNs3Topology, "25Gbps", "25"), HasSubstrings("net:5", "unit"));
}

TEST_F(NetworkFilesTest, ParsesNs3FlowPriorityAndStartTime) {
  for (const std::string_view text : {kNs3FlowList, std::string_view("1\n2 4 3 5000 2.000001\n")}) {
    const FlowListEntry flow = parse_flow_text(text).flows.front();
    EXPECT_EQ(flow.size, Bytes(5000));
    EXPECT_EQ(flow.start_time, microseconds(2'000'001));
    EXPECT_EQ(flow.priority, 3);
  }
  EXPECT_EQ(parse_flow_text(replace_first_match(kNs3FlowList, "2\n", "1\n")).flows.size(), 1);
  EXPECT_THAT(warnings.get_messages(), ElementsAre(HasSubstrings("flows:3", "no effect")));
  EXPECT_THAT(get_flow_list_error(kNs3FlowList, "2\n", "3\n"), HasSubstrings("flows:1", "the file has 2"));
  EXPECT_THAT(get_flow_list_error(kNs3FlowList, "2\n", "0\n"), HasSubstrings("no flow"));
  EXPECT_THAT(get_flow_list_error(kNs3FlowList, "1 100 6000", "1 6000"),
              HasSubstrings("flows:3", "5 values"));
  EXPECT_THAT(get_flow_list_error(kNs3FlowList, "100 5000 2.000001", "1000 2.0 9.5"),
              HasSubstrings("flows:2", "stop time"));
}

TEST_F(NetworkFilesTest, WrongFileTypeErrorNamesCorrectSection) {
  EXPECT_THAT(get_error_message([&] { parse_topology_text(kHtsimConnectionMatrix); }),
              HasSubstrings("list of flows", "[[job]]"));
  EXPECT_THAT(get_error_message([&] { parse_flow_text(kNs3Topology); }),
              HasSubstrings("a topology", "[network]"));
  EXPECT_THAT(get_error_message([&] { parse_topology_text("ENABLE_QCN 1\n"); }),
              HasSubstrings("format is not recognized"));
  EXPECT_THAT(get_error_message([&] { parse_flow_text("# nothing\n"); }),
              HasSubstrings("format is not recognized"));
  EXPECT_THAT(get_load_error("[network]\nfile = \"absent\"\n"),
              HasSubstrings("s.toml:5", "there is no file"));
}

TEST_F(NetworkFilesTest, HostsMapToSingleNicServersOrClusterNics) {
  const Cluster host_only_cluster = load_with_topology(kHtsimTopology).cluster;
  EXPECT_TRUE(host_only_cluster.has_only_hosts);
  EXPECT_EQ(host_only_cluster.get_node_count(), 16);
  EXPECT_EQ(host_only_cluster.get_nic_count(), 16);
  const Cluster configured_cluster =
      load_with_topology(kHtsimTopology, "[cluster]\ngpu = \"h100\"\nnics_per_node = 4\n").cluster;
  EXPECT_EQ(configured_cluster.gpus, 32);
  EXPECT_EQ(configured_cluster.server.nic_rate, gigabits_per_second(100));
  EXPECT_THAT(warnings.get_messages(), IsEmpty());
  EXPECT_THAT(get_error_message(
                  [&] { load_with_topology(kHtsimTopology, "[cluster]\ngpu = \"h100\"\ngpus = 24\n"); }),
              HasSubstrings("s.toml:5", "24 NICs", "lower gpus to 16"));
  EXPECT_THAT(get_error_message([&] { load_with_topology(kNs3Topology, "[cluster]\ngpu = \"h100\"\n"); }),
              HasSubstrings("8 NICs", "3 hosts"));
  EXPECT_THAT(
      get_error_message([&] { load_with_topology(kHtsimTopology, "[[job]]\nmodel = \"llama-3.1-8b\"\n"); }),
      HasSubstrings("needs a GPU"));
}

TEST_F(NetworkFilesTest, WarnsOnKeysOverriddenByFile) {
  load_with_topology(kHtsimTopology, "oversubscription = 2\n" + write_traffic_job(kHtsimConnectionMatrix),
                     {"cluster.nic_rate=400Gb/s", "job.size=1MB"});
  EXPECT_THAT(
      warnings.get_messages(),
      ElementsAre(HasSubstrings("s.toml:3", "oversubscription has no effect"),
                  HasSubstrings("nic_rate has no effect", "100 Gb/s"), HasSubstrings("size has no effect")));
  EXPECT_THAT(get_load_error("[[job]]\nkind = \"traffic\"\n"), HasSubstrings("no pattern", "file ="));
}

TEST_F(NetworkFilesTest, FlowsUseTopologyHostNumbering) {
  const auto get_endpoints = [](const Scenario& scenario) {
    const FlowListEntry& flow = scenario.jobs.front().find_flow_list()->flows.front();
    return std::pair(flow.source_host, flow.destination_host);
  };
  EXPECT_EQ(get_endpoints(load_with_topology(kNs3Topology, write_traffic_job(kNs3FlowList))),
            std::pair(0, 2));
  EXPECT_EQ(get_endpoints(load_with_topology(kHtsimTopology, write_traffic_job(kNs3FlowList))),
            std::pair(2, 4));
  EXPECT_EQ(get_endpoints(load_with_cluster(write_traffic_job(kNs3FlowList))), std::pair(2, 4));
  EXPECT_THAT(get_error_message([&] {
                load_with_topology(kNs3Topology,
                                   write_traffic_job(replace_first_match(kNs3FlowList, "4 3 1 ", "4 1 1 ")));
              }),
              HasSubstrings("flows:3", "node 1 is not a host"));
  EXPECT_THAT(
      get_error_message([&] { load_with_topology(kNs3Topology, write_traffic_job(kHtsimConnectionMatrix)); }),
      HasSubstrings("flows:6", "no host 3", "3 hosts"));
}

}  // namespace
}  // namespace fabricast::formats
