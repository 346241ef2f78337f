#include "network/routing/path_search.hpp"

#include <algorithm>
#include <functional>

namespace fabricast::network {

PathSearch::PathSearch(const Topology& topology, const SwitchRanks& ranks)
    : topology_(topology), ranks_(ranks), states_(topology.get_nodes().size()) {
  for (int node = topology.get_nic_count(); node < ranks.size(); ++node)
    switches_by_descending_rank_.emplace_back(node);
  std::ranges::sort(switches_by_descending_rank_, std::greater(), [&](NodeId node) { return ranks[node]; });
}

void PathSearch::search_paths_to(NodeId leaf) {
  for (const NodeId switch_id : reached_switches_) states_[switch_id] = {};
  next_hops_.clear();
  reached_switches_.assign(1, leaf);
  states_[leaf].distance = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (std::size_t next = 0; next < reached_switches_.size(); ++next) visit_downward(reached_switches_[next]);
  for (const NodeId switch_id : switches_by_descending_rank_) {
    if (states_[switch_id].distance < 0) visit_upward(switch_id);
  }
}

/// Breadth-first search step: appends the next hops of `switch_id` to `next_hops_`, and its unvisited
/// higher-ranked neighbours (all, if `ranks_` is empty) to `reached_switches_`. All closer switches must
/// already be reached.
void PathSearch::visit_downward(NodeId switch_id) {
  SwitchSearchState& state = states_[switch_id];
  state.first_next_hop_index = static_cast<int>(next_hops_.size());
  const LinkRange ports = topology_.get_node(switch_id).links;
  for (int port = 0; port < ports.count; ++port) {
    const NodeId peer = topology_.get_link(ports[port]).to;
    if (topology_.is_nic(peer)) continue;
    int& distance = states_[peer].distance;
    if (distance < 0 && (ranks_.empty() || ranks_[peer] > ranks_[switch_id])) {
      distance = state.distance + 1;
      reached_switches_.push_back(peer);
    } else if (distance >= 0 && distance + 1 == state.distance &&
               (ranks_.empty() || ranks_[peer] < ranks_[switch_id])) {
      next_hops_.push_back(ports[port]);
    }
  }
  state.next_hop_count = static_cast<int>(next_hops_.size()) - state.first_next_hop_index;
}

void PathSearch::visit_upward(NodeId switch_id) {
  SwitchSearchState state{.first_next_hop_index = static_cast<int>(next_hops_.size())};
  const LinkRange ports = topology_.get_node(switch_id).links;
  for (int port = 0; port < ports.count; ++port) {
    const NodeId peer = topology_.get_link(ports[port]).to;
    if (states_[peer].distance < 0 || ranks_[peer] <= ranks_[switch_id]) continue;
    const int distance = states_[peer].distance + 1;
    if (state.distance < 0 || distance < state.distance) {
      state.distance = distance;
      next_hops_.resize(state.first_next_hop_index);
    }
    if (distance == state.distance) next_hops_.push_back(ports[port]);
  }
  if (state.distance < 0) return;
  state.next_hop_count = static_cast<int>(next_hops_.size()) - state.first_next_hop_index;
  states_[switch_id] = state;
  reached_switches_.push_back(switch_id);
}

std::vector<LeafSwitch> find_leaf_switches(const Topology& topology) {
  std::vector<LeafSwitch> leaves;
  for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node) {
    LeafSwitch leaf{NodeId(node)};
    const LinkRange ports = topology.get_node(leaf.node).links;
    for (int port = 0; port < ports.count; ++port) {
      if (topology.is_nic(topology.get_link(ports[port]).to)) leaf.nic_links.push_back(ports[port]);
    }
    if (!leaf.nic_links.empty()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

}  // namespace fabricast::network
