// Computes the next hops from every switch toward one destination switch at a time.
#pragma once

#include <span>
#include <vector>

#include "network/topology/topology.hpp"

namespace fabricast::network {

/// A distinct rank per switch, for up*/down* routing: a path may go up and then down, but never down and then
/// up. Buffer dependencies are then acyclic, because every cycle has a lowest switch (Schroeder et al.,
/// "Autonet", 1991). An empty vector allows all paths.
using SwitchRanks = IdVector<NodeId, int>;

class PathSearch {
 public:
  /// `topology` and `ranks` must outlive the search.
  PathSearch(const Topology& topology, const SwitchRanks& ranks);

  /// Computes the next hops and distance from every switch to `leaf`. A switch that has a down-only path
  /// always uses it, because forwarding ignores the ingress port.
  void search_paths_to(NodeId leaf);

  /// Returns the switches that have a path: the destination leaf first, and each switch after its next hops.
  std::span<const NodeId> get_reached_switches() const { return reached_switches_; }
  /// Returns the next-hop links of `switch_id` in port order. All paths from a switch have equal length.
  std::span<const LinkId> get_next_hops(NodeId switch_id) const {
    return std::span(next_hops_)
        .subspan(states_[switch_id].first_next_hop_index, states_[switch_id].next_hop_count);
  }
  /// Returns the hop count to the destination leaf, or -1 if there is no path.
  int get_distance(NodeId switch_id) const { return states_[switch_id].distance; }

 private:
  struct SwitchSearchState {
    int distance = -1;
    int first_next_hop_index = 0;
    int next_hop_count = 0;
  };

  void visit_downward(NodeId switch_id);
  void visit_upward(NodeId switch_id);

  const Topology& topology_;
  const SwitchRanks& ranks_;
  std::vector<NodeId> switches_by_descending_rank_;
  IdVector<NodeId, SwitchSearchState> states_;
  std::vector<NodeId> reached_switches_;
  std::vector<LinkId> next_hops_;
};

/// A switch with at least one NIC, and its links to NICs in port order.
struct LeafSwitch {
  NodeId node;
  std::vector<LinkId> nic_links;
};
std::vector<LeafSwitch> find_leaf_switches(const Topology& topology);

}  // namespace fabricast::network
