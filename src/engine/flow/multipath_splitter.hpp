// Splits per-packet load-balanced traffic over paths, switch by switch, in networks whose routes define no
// trunks.
#pragma once

#include <vector>

#include "engine/core/engine.hpp"

namespace fabricast::engine {

struct LinkFraction {
  network::LinkId link;
  double traffic_fraction = 0;
};

class MultipathSplitter {
 public:
  explicit MultipathSplitter(const SimulationContext& context);

  /// Returns the fraction of the traffic on each link from switch `from` to the last switch before NIC `to`,
  /// or an empty list if there is no path. With `use_detours`, the switch that may select a detour always
  /// does. The result is valid until the next call.
  const std::vector<LinkFraction>& split_traffic(network::NodeId from, network::NicId to, bool use_detours);

 private:
  struct NodeState {
    enum : std::uint8_t { Unvisited, InProgress, Done } stage = Unvisited;
    /// Rate that the node can forward towards the destination NIC.
    double forwarding_capacity = 0;
    double incoming_fraction = 0;
    /// Temporary value used while a neighbor weights its next hops: the total rate of the neighbor's links to
    /// the node.
    double incoming_link_rate = 0;
    network::NextHopSet next_hops;
  };

  void compute_capacities(network::NodeId node, int hop_count);
  double get_link_rate(network::LinkId link) const;
  template <class Visitor>
  void for_each_weighted_link(const network::NextHopSet& next_hops, Visitor visit);

  const SimulationContext& context_;
  /// False for SprayingPolicy::Oblivious, which weights all next hops equally regardless of link rate.
  bool is_adaptive_;
  IdVector<network::NodeId, NodeState> node_states_;
  /// Visited nodes in depth-first post-order: each follows all nodes reachable from it.
  std::vector<network::NodeId> post_order_nodes_;
  std::vector<LinkFraction> link_fractions_;
  network::NicId destination_;
  network::NodeId last_switch_;
  int detour_hop_index_ = -1;
};

}  // namespace fabricast::engine
