// Tests the cabling, routing and distinguishing behavior of each topology.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "design/fabric_design.hpp"
#include "support/error_matchers.hpp"
#include "support/small_cluster.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::design {
namespace {

using Channel = std::pair<network::LinkId, bool>;

/// The channel dependency graph over every route and detour between all NIC pairs.
class ChannelDependencyGraph {
 public:
  ChannelDependencyGraph(const Network& network, bool uses_virtual_lanes)
      : network_(network), uses_virtual_lanes_(uses_virtual_lanes) {
    const network::Topology& topology = network.topology;
    for (int to = 0; to < topology.get_nic_count(); ++to) {
      visited_channels_.clear();
      for (int from = to % network.design.rail_count; from < topology.get_nic_count();
           from += network.design.rail_count) {
        if (from != to)
          add_dependencies({topology.get_uplink(network::NicId(from)), false}, network::NicId(to), 0);
      }
    }
  }

  bool has_cycle() const {
    std::map<Channel, int> in_degrees;
    for (const auto& entry : dependencies_) {
      in_degrees.try_emplace(entry.first);
      for (const Channel& next : entry.second) ++in_degrees[next];
    }
    std::vector<Channel> sorted_channels;
    for (const auto& entry : in_degrees) {
      if (entry.second == 0) sorted_channels.push_back(entry.first);
    }
    for (std::size_t i = 0; i < sorted_channels.size(); ++i) {
      if (!dependencies_.contains(sorted_channels[i])) continue;
      for (const Channel& next : dependencies_.at(sorted_channels[i])) {
        if (--in_degrees[next] == 0) sorted_channels.push_back(next);
      }
    }
    return sorted_channels.size() < in_degrees.size();
  }

  int max_hop_count = 0;

 private:
  void add_dependencies(Channel input_channel, network::NicId to, int hop_count) {
    const network::Routes& routes = *network_.routes;
    const network::NodeId current_node = network_.topology.get_link(input_channel.first).to;
    max_hop_count = std::max(max_hop_count, hop_count);
    if (current_node == network::to_node_id(to) ||
        !visited_channels_.emplace(input_channel, hop_count).second)
      return;
    ASSERT_FALSE(network_.topology.is_nic(current_node));
    ASSERT_LT(hop_count, 20);
    const bool is_nic_switch = network_.topology.is_nic_internal_switch(current_node);
    const network::NextHopSet minimal_next_hops = routes.get_next_hops(current_node, to);
    ASSERT_GT(minimal_next_hops.count, 0);
    for (const network::NextHopSet& next_hops :
         {minimal_next_hops, hop_count == routes.get_detour_hop() && !is_nic_switch
                                 ? routes.get_detours(current_node, to)
                                 : network::NextHopSet()}) {
      for (int i = 0; i < next_hops.count; ++i) {
        ASSERT_EQ(network_.topology.get_link(next_hops[i]).from, current_node);
        const Channel output_channel{
            next_hops[i], uses_virtual_lanes_ && routes.uses_second_virtual_lane(next_hops[i], to)};
        dependencies_[input_channel].insert(output_channel);
        add_dependencies(output_channel, to, is_nic_switch ? hop_count : hop_count + 1);
      }
    }
  }

  const Network& network_;
  bool uses_virtual_lanes_;
  std::set<std::pair<Channel, int>> visited_channels_;
  std::map<Channel, std::set<Channel>> dependencies_;
};

class TopologyTest : public SmallCluster {
 protected:
  std::unique_ptr<Network> build_test_network(const KeyOverrides& keys, const char* fabric = "infiniband") {
    const Scenario scenario = make_scenario(keys);
    return std::make_unique<Network>(design_network(scenario, find_fabric(scenario, fabric, {}), warnings));
  }

  static KeyOverrides make_tpu_keys(int chip_count, const KeyOverrides& extra_keys) {
    return KeyOverrides{"cluster.gpu=tpu-v4", "cluster.gpus=" + std::to_string(chip_count),
                        "job.kind=collective", "job.size=1GB"} +
           extra_keys;
  }

  const KeyOverrides small_switch_keys{"part.qm9700.ports=8", "part.qm9700.max_split=1",
                                       "cluster.gpus_per_node=2", "cluster.scaleup_domain=2",
                                       "cluster.nics_per_node=2"};
};

TEST_F(TopologyTest, AllMatchDesignCountsAndAreDeadlockFree) {
  for (const std::string_view kind : get_enum_names(TopologyKind{})) {
    for (const char* gpus : {"2", "10", "22", "48"}) {
      SCOPED_TRACE(std::string(kind) + " of " + gpus);
      const auto network =
          build_test_network(small_switch_keys + KeyOverrides{"network.topology=" + std::string(kind),
                                                              std::string("cluster.gpus=") + gpus});
      const network::Topology& topology = network->topology;
      const NetworkDesign& design = network->design;
      std::int64_t cable_count = 0;
      for (const network::Link& link : topology.get_links()) {
        EXPECT_EQ(topology.get_link(link.reverse).to, link.from);
        cable_count += link.from < link.to && link.to >= topology.get_first_switch() ? 1 : 0;
      }
      for (const network::Node& node : topology.get_nodes()) EXPECT_LE(node.links.count, design.radix);
      EXPECT_EQ(topology.get_nodes().size() - topology.get_first_switch().get_index(),
                design.count_switches());
      EXPECT_EQ(cable_count, (design.count_host_links() + design.count_switch_links()) * design.plane_count);
      EXPECT_FALSE(ChannelDependencyGraph(*network, true).has_cycle());
    }
  }
}

TEST_F(TopologyTest, CyclicTopologiesNeedSecondVirtualLane) {
  for (const KeyOverrides& keys :
       {KeyOverrides{"network.topology=dragonfly"}, KeyOverrides{"network.topology=dragonfly+"},
        KeyOverrides{"network.topology=torus", "network.sides=1,4,6"},
        KeyOverrides{"network.topology=dragonfly", "network.planes=2"}}) {
    const auto network = build_test_network(small_switch_keys + KeyOverrides{"cluster.gpus=48"} + keys);
    EXPECT_FALSE(ChannelDependencyGraph(*network, true).has_cycle()) << keys.front();
    const bool is_dragonfly_plus = keys.front().ends_with('+');
    if (is_dragonfly_plus) continue;
    EXPECT_TRUE(ChannelDependencyGraph(*network, false).has_cycle()) << keys.front();
  }
}

TEST_F(TopologyTest, TwistedTorusReducesDiameterAndIsDeadlockFree) {
  const ChannelDependencyGraph untwisted(
      *build_test_network(make_tpu_keys(128, {"job.op=alltoall"}), "tpu-ocs"), true);
  const auto network =
      build_test_network(make_tpu_keys(128, {"job.op=alltoall", "network.twisted=true"}), "tpu-ocs");
  const ChannelDependencyGraph twisted(*network, true);
  EXPECT_EQ(untwisted.max_hop_count, 1 + 2 + 2 + 4);
  EXPECT_EQ(twisted.max_hop_count, 1 + 6);
  EXPECT_FALSE(twisted.has_cycle());
}

TEST_F(TopologyTest, LosslessFabricsCompleteAllToAllOnEachTopology) {
  for (const char* kind : {"multi-plane", "dual-tor", "dragonfly", "dragonfly+", "torus"}) {
    for (const char* flow_control : {"credit", "pfc"}) {
      const KeyOverrides keys =
          small_switch_keys + make_traffic_overrides("alltoall", "40kB", 48) +
          KeyOverrides{std::string("network.topology=") + kind,
                       std::string("fabric.infiniband.flow_control=") + flow_control,
                       "fabric.infiniband.lane_buffer=10kB", "fabric.infiniband.pause_above=10kB"};
      const simulate::SimulateAnalysis result = run_simulation("infiniband", keys, sim::EngineKind::Packet);
      EXPECT_EQ(result.network_totals.payload_bytes, 48 * 47 * 40e3) << kind;
      EXPECT_EQ(result.network_totals.packets->drop_count + result.network_totals.packets->timeout_count, 0)
          << kind << flow_control;
      EXPECT_GT(
          result.network_totals.packets->pause_count + result.network_totals.packets->credit_stall_count, 100)
          << kind;
    }
  }
}

TEST_F(TopologyTest, MultiPlaneRemovesTierAndUnsprayedFlowUsesOnePlane) {
  const KeyOverrides large_cluster_keys{"cluster.gpus=16384", "network.topology=multi-plane",
                                        "part.ethernet-51.2t.ports=64"};
  const Scenario scenario = make_scenario(large_cluster_keys);
  const NetworkDesign multi_plane_design =
      design_fabric(scenario, find_fabric(scenario, "roce", {}), warnings).network;
  EXPECT_EQ(multi_plane_design.plane_count, 4);
  EXPECT_EQ(multi_plane_design.tiers.size(), 2U);

  const KeyOverrides single_flow_keys =
      make_traffic_overrides("incast", "8MB", 16) +
      KeyOverrides{"job.senders=1", "network.topology=multi-plane", "network.planes=4"};
  for (const sim::EngineKind engine : kEngineKinds) {
    EXPECT_NEAR(simulate_job_seconds("roce-default", single_flow_keys, engine) / (8e6 / 12.5e9), 1.03, 0.03);
    EXPECT_NEAR(simulate_job_seconds("roce", single_flow_keys, engine) / (8e6 / 50e9), 1.08, 0.06);
    // The bound for uec is 1.25, because reused entropy values load the planes unevenly.
    EXPECT_LT(simulate_job_seconds("uec", single_flow_keys, engine) / (8e6 / 50e9), 1.25);
  }
}

TEST_F(TopologyTest, NcclAndSharpUseEveryPlane) {
  for (const auto& [fabric, algorithm] :
       {std::pair("roce-default", "Ring"), {"infiniband-sharp", "CollNetDirect"}}) {
    const KeyOverrides keys = make_collective_overrides("all_reduce", "64MiB", 32) +
                              KeyOverrides{std::string("nccl.algo=") + algorithm};
    for (const sim::EngineKind engine : kEngineKinds)
      EXPECT_NEAR(simulate_job_seconds(fabric, keys + KeyOverrides{"network.planes=2"}, engine) /
                      simulate_job_seconds(fabric, keys, engine),
                  1, 0.1)
          << fabric;
  }
}

TEST_F(TopologyTest, RailOnlyHasNoSpinesAndChangesRailInsideServers) {
  const KeyOverrides rail_only_keys{"network.topology=rail-only"};
  EXPECT_EQ(build_test_network(rail_only_keys + KeyOverrides{"cluster.gpus=128"})->design.count_switches(),
            8);
  for (const char* op : {"all_reduce", "alltoall", "sendrecv"}) {
    const KeyOverrides keys =
        make_collective_overrides(op, "4MiB", 24) + KeyOverrides{"nccl.pxn_disable=true", "nccl.cross_nic=1"};
    for (const sim::EngineKind engine : kEngineKinds)
      EXPECT_NEAR(simulate_job_seconds("infiniband", keys + rail_only_keys, engine) /
                      simulate_job_seconds("infiniband", keys, engine),
                  1, 0.2)
          << op;
  }
  EXPECT_THAT(
      [&] {
        run_simulation("infiniband", make_traffic_overrides("alltoall", "1kB", 16) + rail_only_keys,
                       sim::EngineKind::Flow);
      },
      testing::ThrowsMessage<StallError>(HasSubstrings("cannot reach", "rail")));
}

// All NICs of one switch send to the next switch in its group, to which it has a single direct link.
TEST_F(TopologyTest, DetoursOffloadDragonflyDirectLink) {
  const Scenario scenario =
      make_scenario({"cluster.gpus=32", "cluster.gpus_per_node=1", "cluster.scaleup_domain=1",
                     "cluster.nics_per_node=1", "network.topology=dragonfly",
                     "fabric.minimal.base=infiniband", "fabric.minimal.load_balancing=static"});
  for (const sim::EngineKind engine : kEngineKinds) {
    const auto measure_slowdown = [&](const char* name) {
      const Fabric& fabric = find_fabric(scenario, name, {});
      const Network network(design_network(scenario, fabric, warnings));
      std::vector<workload::Flow> flows(4);
      for (int nic = 0; nic < 4; ++nic)
        flows[nic] = {network::NicId(nic), network::NicId(4 + nic), Bytes(8'000'000)};
      workload::TrafficSource source(flows);
      sim::Simulation(scenario, fabric, network, {.engine = engine}).run(source);
      return to_seconds(std::ranges::max(source.get_flow_completion_times())) / (8e6 / 50e9);
    };
    EXPECT_NEAR(measure_slowdown("minimal"), 4, 0.15);
    EXPECT_LT(measure_slowdown("infiniband"), 1.6);
  }
}

// The expected speedups, 1.63 and 1.31, are measurements from Jouppi et al., ISCA 2023.
TEST_F(TopologyTest, TwistedTorusSpeedsUpAllToAll) {
  for (const auto& [chip_count, expected_speedup] : {std::pair(128, 1.63), {256, 1.31}}) {
    const KeyOverrides keys = make_tpu_keys(chip_count, {"job.op=alltoall"});
    EXPECT_NEAR(simulate_job_seconds("tpu-ocs", keys) /
                    simulate_job_seconds("tpu-ocs", keys + KeyOverrides{"network.twisted=true"}),
                expected_speedup, 0.06);
  }
}

TEST_F(TopologyTest, PerAxisAllReduceSaturatesSixLinksAndMeshHalvesBandwidth) {
  const auto compute_bandwidth_bound = [](double chip_count, double axis_count) {
    return 2e9 * (chip_count - 1) / chip_count / (2 * axis_count * 45e9);
  };
  EXPECT_NEAR(simulate_job_seconds("tpu-ocs", make_tpu_keys(512, {"job.op=all_reduce"})) /
                  compute_bandwidth_bound(512, 3),
              1.01, 0.01);
  EXPECT_NEAR(simulate_job_seconds("tpu-ocs", make_tpu_keys(512, {"job.op=all_gather"})) /
                  compute_bandwidth_bound(512, 3),
              0.51, 0.01);
  EXPECT_NEAR(simulate_job_seconds("tpu-ocs", make_tpu_keys(27, {"job.op=all_reduce"})) /
                  compute_bandwidth_bound(27, 3),
              2, 0.02);
}

TEST_F(TopologyTest, CircuitSwitchesGiveEachJobADedicatedTorus) {
  const KeyOverrides keys =
      make_tpu_keys(4096, {"job.op=all_reduce", "job.gpus=128", "fabric.tpu-ocs.spare_cubes=0"});
  const Scenario scenario = make_scenario(keys);
  const DesignResult pod = design_fabric(scenario, find_fabric(scenario, "tpu-ocs", {}), warnings);
  EXPECT_EQ(pod.network.get_traits().torus->tori.front().sides, (network::TorusPoint{4, 4, 8}));
  EXPECT_EQ(simulate_job_seconds("tpu-ocs", keys),
            simulate_job_seconds("tpu-ocs", make_tpu_keys(128, {"job.op=all_reduce"})));

  // The published TPU v4 pod has 64 cubes with 96 optical links each, on 48 circuit switches.
  const Scenario full_pod_scenario =
      make_scenario(make_tpu_keys(4096, {"job.op=all_reduce", "fabric.tpu-ocs.spare_cubes=0"}));
  const economics::BillOfMaterials bill =
      design_fabric(full_pod_scenario, find_fabric(full_pod_scenario, "tpu-ocs", {}), warnings)
          .bill_of_materials;
  EXPECT_EQ(bill.lines.front().quantity, 48);
}

TEST_F(TopologyTest, TopologyKeySelectsShapeUnlessOneSwitchSuffices) {
  const auto design_shape = [&](const std::string& topology, const std::string& gpu_count) {
    return build_test_network(small_switch_keys +
                              KeyOverrides{"network.topology=" + topology, "cluster.gpus=" + gpu_count})
        ->design.shape;
  };
  EXPECT_TRUE(std::holds_alternative<ClosNetwork>(design_shape("rail-only", "48")));
  EXPECT_TRUE(std::holds_alternative<DragonflyNetwork>(design_shape("dragonfly+", "48")));
  EXPECT_TRUE(std::holds_alternative<TorusNetwork>(design_shape("torus", "48")));
  for (const char* topology : {"dragonfly", "torus"})
    EXPECT_TRUE(std::holds_alternative<ClosNetwork>(design_shape(topology, "8"))) << topology;
}

TEST_F(TopologyTest, RejectsInfeasibleTopologies) {
  const auto get_design_error = [&](const KeyOverrides& keys, const char* fabric) {
    return get_error_message([&] { build_test_network(keys, fabric); });
  };
  EXPECT_THAT(get_design_error({"cluster.gpus=64"}, "tpu-ocs"), HasSubstrings("tpu-v4"));
  EXPECT_THAT(get_design_error(make_tpu_keys(64, {"job.op=alltoall", "network.twisted=true"}), "tpu-ocs"),
              HasSubstrings("4 x 4 x 4", "twisted"));
  EXPECT_THAT(
      get_design_error({"cluster.gpus=512", "network.topology=torus", "network.sides=2,2,2"}, "infiniband"),
      HasSubstrings("8 nodes"));
  EXPECT_THAT(get_design_error({"cluster.gpus=4096", "network.topology=dragonfly"}, "infiniband"),
              HasSubstrings("cannot connect"));
  EXPECT_THAT(get_design_error({"cluster.gpus=20", "network.topology=rail-only"}, "infiniband"),
              HasSubstrings("complete servers"));
  EXPECT_THAT(get_error_message([&] {
                run_simulation("tpu-ocs", make_tpu_keys(64, {"job.op=alltoall"}), sim::EngineKind::Packet);
              }),
              HasSubstrings("no packet model"));
}

}  // namespace
}  // namespace fabricast::design
