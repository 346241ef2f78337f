// Converts connections to link loads according to the fabric's load balancing:
//
//   static           one path per destination
//   ecmp             one hashed path per queue pair
//   flowlet          as ecmp, but each switch selects its least loaded link at connection start
//   adaptive, spray  split evenly over each trunk of parallel links; equivalent on a healthy Clos
//
// Without trunks, per-packet traffic is split switch by switch, and adaptive routing moves traffic to detours
// while their cost is lower.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/abseil.hpp"
#include "engine/core/engine.hpp"
#include "engine/core/scale_up.hpp"
#include "engine/flow/flow_resource_graph.hpp"
#include "engine/flow/multipath_splitter.hpp"

namespace fabricast::engine {

/// Latency, traffic fractions and fault state of a route. All fractions are relative to the transfer's size.
struct RouteMetrics {
  /// Fraction of the transfer's size carried by the busiest queue pair. A flow's rate is that queue pair's
  /// rate, because links are shared per queue pair.
  double max_queue_pair_fraction = 0;
  double payload_fraction = 0;
  double spine_fraction = 0;
  /// Mean one-way latency of the connections that cross the fabric.
  Duration mean_one_way_latency;
  /// Maximum rate of the flow given only the capacities of its sender resources.
  Rate source_rate{std::numeric_limits<double>::infinity()};
  /// Number of connections that cross the fabric.
  int connection_count = 0;

  /// A connection that crosses a failed link or has no route; invalid if there is none.
  NicPair disconnected_pair;
  /// If a pause storm blocks `disconnected_pair`, the link into the storming NIC.
  network::LinkId storm_link;
  /// The failed link that blocks `disconnected_pair`, if any.
  network::LinkId failed_link;
  /// Packet loss from bit errors: the mean over the connections of the loss rate and of its square.
  double loss_rate = 0;
  double mean_squared_loss_rate = 0;
  /// Pairs of a link into a NIC in a pause storm and a link on a path to that NIC.
  std::vector<std::pair<network::LinkId, network::LinkId>> storm_path_links;
};

/// Durations imposed by the collective library's dependency chains, independent of link bandwidth.
struct DependencyChainTimes {
  /// `min_duration` is the minimum time to send all data; `tail_latency` is the time from the last byte sent
  /// until completion.
  Duration min_duration;
  Duration tail_latency;
};
DependencyChainTimes compute_chain_times(const CollectiveOperation& operation, const RouteMetrics& metrics,
                                         Rate nic_rate);

struct BuiltRoute {
  std::vector<ResourceLoad> loads;
  RouteMetrics metrics;
};

class RouteBuilder {
 public:
  explicit RouteBuilder(const SimulationContext& context);

  /// Returns the capacities of the links, then the trunks, then the scale-up resources.
  std::vector<Rate> compute_capacities() const;
  SenderResources get_sender_resources() const {
    return {context_.topology.get_nic_count(), first_scale_up_index_, context_.topology.get_ports_per_nic()};
  }

  BuiltRoute build_route(const CollectiveOperation& operation, const FlowResourceGraph& graph);
  BuiltRoute build_route(const workload::Flow& flow, const FlowResourceGraph& graph);

 private:
  struct Connection {
    network::NicId from;
    network::NicId to;
    std::uint64_t connection_id = 0;
    int queue_pair_count = 1;
    /// Bytes sent, excluding packet headers, as a fraction of the transfer's size.
    double size_fraction = 0;
    double nic_efficiency = 1;
  };

  /// Hop count, delay and loss of a connection's path, averaged if there are several paths.
  struct PathMetrics {
    double hop_count = 0;
    /// Sum of the link delays given by the topology.
    Duration delay;
    double loss_rate = 0;
    bool is_disconnected = false;
    network::LinkId failed_link;
  };
  /// Total traffic of all connections between two switches under per-packet load balancing.
  struct SwitchPairDemand {
    network::NodeId from;
    network::NicId to;
    PathMetrics path;
    double size_fraction = 0;
    bool is_converged = false;
  };

  void add_edge(const workload::CollectivePlan& plan, const workload::Edge& edge,
                std::uint64_t communicator_id, int queue_pair_count);
  PathMetrics add_connection(const Connection& connection);
  /// Traces the paths from `first_switch` to `last_switch`, and appends their links to `path_links_`.
  PathMetrics trace_paths(network::NodeId first_switch, network::NodeId last_switch,
                          const Connection& connection);
  SwitchPairDemand& get_demand(network::NodeId first_switch, network::NodeId last_switch, network::NicId to);
  void extend_path(PathMetrics& path, network::LinkId id, double traffic_fraction) const;
  /// Returns the link into `nic` if the NIC is in a pause storm, and otherwise an invalid ID.
  network::LinkId find_storm_link(network::NicId nic) const;
  void record_disconnection(NicPair pair, const PathMetrics& path);
  void record_faults(const Connection& connection, const PathMetrics& path);
  void split_demands();
  void apply_detours();
  /// `max_utilization` is the highest link load, normalized to link capacity. A detour nearly always includes
  /// a saturated link, so paths are compared by `cost`: the sum over their links of traffic fraction x
  /// load^4.
  struct PathCost {
    double max_utilization = 0;
    double cost = 0;
  };
  /// Returns the cost of the path `link_fractions` with an additional load of `added_fraction` of the
  /// transfer's size.
  PathCost compute_path_cost(std::span<const LinkFraction> link_fractions, double added_fraction) const;
  PathMetrics add_reduction_path(const workload::Edge& edge, double nic_efficiency, int port);
  network::LinkId select_least_loaded_link(const network::NextHopSet& next_hops, network::FlowLabel hash,
                                           network::NodeId node) const;
  void add_link_load(network::LinkId link, double size_fraction);
  void add_resource_load(ResourceId resource, double size_fraction);
  void record_path(PathMetrics path, double payload_fraction, double criticality);
  BuiltRoute finish_route();

  const SimulationContext& context_;
  ScaleUpModel scale_up_;
  MultipathSplitter splitter_;
  bool balances_per_packet_;
  int first_trunk_index_;
  int first_scale_up_index_;

  // State of the route being built.
  const FlowResourceGraph* graph_ = nullptr;
  IdVector<ResourceId, double> resource_loads_;
  std::vector<ResourceId> used_resources_;
  RouteMetrics metrics_;
  double max_local_fraction_ = 0;
  double max_nic_fraction_ = 0;
  double weighted_hop_sum_ = 0;
  double weighted_delay_sum_ = 0;
  double path_weight_sum_ = 0;
  std::vector<LinkFraction> path_links_;
  std::vector<SwitchPairDemand> demands_;
  absl::flat_hash_map<std::pair<int, int>, std::size_t> demand_indices_;
  /// The last reduction tree counted on a link, and the NIC ports for which it was counted.
  struct TreeVisitMarker {
    std::int32_t tree_index = 0;
    std::uint32_t port_mask = 0;
  };
  IdVector<network::LinkId, TreeVisitMarker> tree_visit_markers_;
  std::int32_t tree_index_ = 0;
  network::NicId tree_anchor_;
};

}  // namespace fabricast::engine
