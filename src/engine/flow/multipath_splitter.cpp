#include "engine/flow/multipath_splitter.hpp"

#include <limits>
#include <ranges>

namespace fabricast::engine {

MultipathSplitter::MultipathSplitter(const SimulationContext& context)
    : context_(context),
      is_adaptive_(context.fabric.load_balancing != LoadBalancing::Spray ||
                   context.fabric.transport.spraying != SprayingPolicy::Oblivious),
      node_states_(context.routes.get_trunk_count() == 0 ? context.topology.get_nodes().size() : 0) {}

double MultipathSplitter::get_link_rate(network::LinkId link) const {
  if (!is_adaptive_) return 1;
  return context_.topology.get_link(link).rate.count() /
         (context_.network_state != nullptr ? context_.network_state->get_link_state(link).slowdown : 1);
}

/// Calls `visit(link, weight)` for each usable link in `next_hops`. `weight` is the link's rate, or its
/// proportion of the next node's `forwarding_capacity` if that is lower.
template <class Visitor>
void MultipathSplitter::for_each_weighted_link(const network::NextHopSet& next_hops, Visitor visit) {
  const auto get_next_hop_state = [&](int next_hop_index) -> NodeState& {
    return node_states_[context_.topology.get_link(next_hops[next_hop_index]).to];
  };
  for (int i = 0; i < next_hops.count; ++i)
    get_next_hop_state(i).incoming_link_rate += get_link_rate(next_hops[i]);
  for (int i = 0; i < next_hops.count; ++i) {
    const NodeState& next = get_next_hop_state(i);
    if (next.forwarding_capacity > 0)
      visit(next_hops[i],
            get_link_rate(next_hops[i]) *
                (is_adaptive_ ? std::min(1.0, next.forwarding_capacity / next.incoming_link_rate) : 1));
  }
  for (int i = 0; i < next_hops.count; ++i) get_next_hop_state(i).incoming_link_rate = 0;
}

void MultipathSplitter::compute_capacities(network::NodeId node, int hop_count) {
  NodeState& state = node_states_[node];
  if (state.stage != NodeState::Unvisited) return;
  state.stage = NodeState::InProgress;
  double capacity = std::numeric_limits<double>::infinity();
  if (node != last_switch_) {
    const bool is_nic_switch = context_.topology.is_nic_internal_switch(node);
    if (hop_count == detour_hop_index_ && !is_nic_switch)
      state.next_hops = context_.routes.get_detours(node, destination_);
    if (state.next_hops.count == 0) state.next_hops = context_.routes.get_next_hops(node, destination_);
    for (int i = 0; i < state.next_hops.count; ++i)
      compute_capacities(context_.topology.get_link(state.next_hops[i]).to,
                         is_nic_switch ? hop_count : hop_count + 1);
    capacity = 0;
    for_each_weighted_link(state.next_hops,
                           [&](network::LinkId /*unused*/, double weight) { capacity += weight; });
  }
  state.forwarding_capacity = capacity;
  state.stage = NodeState::Done;
  post_order_nodes_.push_back(node);
}

const std::vector<LinkFraction>& MultipathSplitter::split_traffic(network::NodeId from, network::NicId to,
                                                                  bool use_detours) {
  const network::Topology& topology = context_.topology;
  destination_ = to;
  last_switch_ = topology.get_link(topology.get_uplink(to)).to;
  detour_hop_index_ = use_detours ? context_.routes.get_detour_hop() : -1;
  link_fractions_.clear();
  compute_capacities(from, 0);
  node_states_[from].incoming_fraction = 1;
  for (const network::NodeId node : std::views::reverse(post_order_nodes_)) {
    // Resetting the node's state first excludes back edges to it, as in compute_capacities().
    const NodeState state = std::exchange(node_states_[node], {});
    if (state.incoming_fraction == 0) continue;
    for_each_weighted_link(state.next_hops, [&](network::LinkId link, double weight) {
      link_fractions_.push_back({link, state.incoming_fraction * weight / state.forwarding_capacity});
      node_states_[topology.get_link(link).to].incoming_fraction += link_fractions_.back().traffic_fraction;
    });
  }
  post_order_nodes_.clear();
  return link_fractions_;
}

}  // namespace fabricast::engine
