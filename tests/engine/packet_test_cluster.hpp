// A packet engine test cluster with round numbers: link latency is 1 us, a full 4,000 B packet serializes in
// 80 ns, and an ACK in 1 ns. By default a server has one GPU and one NIC, and the fabric uses credits and has
// no headers.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/driver.hpp"
#include "engine/packet/packet_engine_factory.hpp"
#include "network/routing/clos_routes.hpp"
#include "network/routing/shortest_routes.hpp"
#include "network/topology/clos.hpp"
#include "network/topology/imported_topology.hpp"
#include "support/fabric_keys.hpp"
#include "support/hardware.hpp"
#include "workload/traffic/collective_job.hpp"
#include "workload/traffic/flow_list_source.hpp"

namespace fabricast::engine {

constexpr Rate kTestLinkRate = gigabits_per_second(400);

constexpr Bytes compute_payload_size(std::int64_t packet_count) { return Bytes(4000 * packet_count); }

/// Returns a topology in which host h connects to switch `host_switches[h]` and `trunks` lists the
/// inter-switch cables. Switch i is named "s<i>".
inline TopologyDescription make_switch_graph(const std::vector<int>& host_switches,
                                             const std::vector<std::pair<int, int>>& trunks,
                                             Rate trunk_rate = kTestLinkRate,
                                             Rate host_rate = kTestLinkRate) {
  TopologyDescription description{.host_count = static_cast<int>(host_switches.size()),
                                  .host_rate = host_rate};
  int last_switch = std::ranges::max(host_switches);
  for (int host = 0; host < description.host_count; ++host) {
    description.node_names.push_back("h" + std::to_string(host));
    description.cables.push_back(
        {host, description.host_count + host_switches[host], host_rate, microseconds(1)});
  }
  for (const auto& [a, b] : trunks) {
    description.cables.push_back(
        {description.host_count + a, description.host_count + b, trunk_rate, microseconds(1)});
    last_switch = std::max({last_switch, a, b});
  }
  for (int i = 0; i <= last_switch; ++i) description.node_names.push_back("s" + std::to_string(i));
  return description;
}

/// Returns one flow to host 0 from each of hosts 1 to `sender_count`.
inline std::vector<FlowListEntry> make_incast_flows(int sender_count, Bytes size) {
  std::vector<FlowListEntry> flows;
  for (int from = 1; from <= sender_count; ++from) flows.push_back({from, 0, size});
  return flows;
}

struct RecordingObserver final : Observer {
  void on_packet(const PacketRecord& packet) override { packets.push_back(packet); }
  void on_value(const TracedValue& value) override { traced_values.push_back(value); }

  std::vector<PacketRecord> filter_packets(PacketKind kind) const {
    std::vector<PacketRecord> matching_packets = packets;
    std::erase_if(matching_packets, [&](const PacketRecord& packet) { return packet.kind != kind; });
    return matching_packets;
  }

  std::vector<PacketRecord> packets;
  std::vector<TracedValue> traced_values;
};

class PacketTestCluster {
 public:
  explicit PacketTestCluster(std::string_view keys = "") {
    server.gpus_per_node = server.scaleup_domain = server.nics_per_node = 1;
    apply_fabric_keys(
        "flow_control=credit mtu=4000B ack_size=50B credit_unit=50B nic_latency=1us hop_latency=1us "
        "timeout=100ms");
    apply_fabric_keys(keys);
  }
  PacketTestCluster(std::string_view keys, TopologyDescription graph) : PacketTestCluster(keys) {
    topology_description = std::move(graph);
  }

  void apply_fabric_keys(std::string_view keys) { set_fabric_keys(fabric, keys); }

  using EngineFactory = std::function<std::unique_ptr<Engine>(const SimulationContext&)>;
  std::vector<SourceResult> run_workload_sources(std::span<workload::WorkSource* const> sources,
                                                 const EngineFactory& engine_factory = {}) {
    const network::RankPlacement rank_placement(
        server, topology_description ? topology_description->host_count : gpu_count, placement_kind, seed);
    std::unique_ptr<network::Routes> routes;
    if (topology_description) {
      topology = network::build_imported_topology(*topology_description);
      routes = std::make_unique<network::ShortestRoutes>(*topology);
    } else {
      const network::ClosShape shape = network::design_clos({topology_kind,
                                                             rank_placement.get_server_count(),
                                                             server.nics_per_node,
                                                             radix,
                                                             {oversubscription}});
      topology = network::build_clos(shape, server.nic_rate);
      routes = std::make_unique<network::ClosRoutes>(shape, *topology);
    }
    observer = {};
    packet_options.trace_config =
        traced_nic.is_valid()
            ? TraceConfig{&observer, topology->get_uplink(traced_nic), &observer, traced_nic}
            : TraceConfig();
    workload::CollectivePlanner planner({server, library, nccl, fabric.in_switch_reduction});
    const SimulationContext context{rank_placement, *topology, *routes, fabric,
                                    nccl,           loss_rate, seed,    cable_delay};
    const auto engine =
        engine_factory ? engine_factory(context) : make_packet_engine(context, packet_options);
    auto results = run_sources(sources, *engine, rank_placement, planner,
                               {.source_traffic_classes = source_traffic_classes});
    network_totals = engine->finish_run();
    return results;
  }

  Duration measure_duration(workload::WorkSource& source) {
    return run_workload_sources(std::array{&source}).front().finish_time.get_elapsed();
  }
  Duration measure_duration(const workload::Job& job) {
    workload::SingleJobSource launch(job, 0);
    return measure_duration(launch);
  }
  Duration measure_duration(Collective collective, Bytes size) {
    return measure_duration(workload::build_collective_job(
        {collective, size}, topology_description ? topology_description->host_count : gpu_count));
  }
  /// Returns the time until the last flow completes.
  Duration measure_duration(const FlowList& flow_list) {
    workload::FlowListSource source(flow_list);
    const Duration total_duration = measure_duration(source);
    flow_durations = source.get_flow_completion_times();
    return total_duration;
  }
  Duration run_flows(std::vector<FlowListEntry> flows) {
    return measure_duration(FlowList{.flows = std::move(flows)});
  }

  const PacketTotals& get_packet_totals() const { return *network_totals.packets; }
  LinkTotals get_link_totals(std::string_view from, std::string_view to) const {
    for (const LinkTotals& candidate : get_packet_totals().links) {
      const network::Link& topology_link = topology->get_link(candidate.link);
      if (topology_link.from == topology->find_node(from) && topology_link.to == topology->find_node(to))
        return candidate;
    }
    return {};
  }

  /// Parameters of the Clos network that is built if `topology_description` is unset.
  int gpu_count = 16;
  int radix = 16;
  TopologyKind topology_kind = TopologyKind::FatTree;
  double oversubscription = 1;
  std::optional<TopologyDescription> topology_description;

  PlacementKind placement_kind = PlacementKind::Packed;
  Server server = make_test_server();
  CollectiveLibraryParams library = make_zero_overhead_library();
  NcclSettings nccl;
  Fabric fabric;
  double loss_rate = 0;
  Duration cable_delay;
  std::uint64_t seed = 1;
  PacketOptions packet_options;
  std::vector<int> source_traffic_classes;
  /// NIC whose cable's packets and sender states are recorded in `observer`.
  network::NicId traced_nic;

  // Results of the last run.
  std::optional<network::Topology> topology;
  NetworkTotals network_totals;
  std::vector<Duration> flow_durations;
  RecordingObserver observer;
};

}  // namespace fabricast::engine
