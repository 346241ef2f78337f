#include "network/routing/forwarding_tables.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "network/routing/path_search.hpp"

namespace fabricast::network {
namespace {

class TableTracer {
 public:
  TableTracer(const Topology& topology, const ForwardingTables& tables)
      : topology_(topology),
        tables_(tables),
        leaves_(find_leaf_switches(topology)),
        visit_states_(topology.get_nodes().size()),
        sender_counts_(topology.get_nodes().size()),
        channel_dependencies_(topology.get_links().size()),
        trace_{.route_counts = IdVector<LinkId, std::int64_t>(topology.get_links().size())} {}

  TableTrace trace_all_routes() {
    for (int nic = 0; nic < topology_.get_nic_count(); ++nic) trace_destination(NicId(nic));
    find_credit_loop();
    return std::move(trace_);
  }

 private:
  enum class VisitState : std::uint8_t { Unvisited, OnPath, Done };

  void trace_destination(NicId destination) {
    std::fill(visit_states_.begin() + topology_.get_nic_count(), visit_states_.end(), VisitState::Unvisited);
    visited_switches_.clear();
    for (const LeafSwitch& leaf : leaves_) {
      if (const auto broken = follow_route(leaf.node, destination)) {
        trace_.broken_routes.push_back(*broken);
        return;
      }
    }
    for (const LeafSwitch& leaf : leaves_) sender_counts_[leaf.node] = std::ssize(leaf.nic_links);
    for (const NodeId switch_id : std::views::reverse(visited_switches_)) {
      const std::int64_t sender_count = std::exchange(sender_counts_[switch_id], 0);
      const LinkId link = tables_.get_entry(switch_id, destination);
      const NodeId next = topology_.get_link(link).to;
      if (topology_.is_nic(next)) continue;
      trace_.route_counts[link] += sender_count;
      sender_counts_[next] += sender_count;
      const LinkRange ports = topology_.get_node(next).links;
      channel_dependencies_[link].resize(ports.count);
      channel_dependencies_[link][tables_.get_entry(next, destination).get_index() -
                                  ports.first.get_index()] = true;
    }
  }

  /// Follows `tables_` from `switch_id` to `destination` and appends the traversed switches to
  /// `visited_switches_` in reverse path order. Returns a BrokenRoute on failure, otherwise nullopt.
  std::optional<BrokenRoute> follow_route(NodeId switch_id, NicId destination) {
    const auto start = std::ssize(visited_switches_);
    while (switch_id != to_node_id(destination) && visit_states_[switch_id] != VisitState::Done) {
      const LinkId link = tables_.get_entry(switch_id, destination);
      if (visit_states_[switch_id] == VisitState::OnPath) return BrokenRoute{destination, switch_id, true};
      const NodeId next = link.is_valid() ? topology_.get_link(link).to : NodeId();
      if (!link.is_valid() || (topology_.is_nic(next) && next != to_node_id(destination)))
        return BrokenRoute{destination, switch_id};
      visit_states_[switch_id] = VisitState::OnPath;
      visited_switches_.push_back(std::exchange(switch_id, next));
    }
    const auto path = std::span(visited_switches_).subspan(start);
    std::ranges::reverse(path);
    for (const NodeId path_node : path) visit_states_[path_node] = VisitState::Done;
    return std::nullopt;
  }

  /// Depth-first search for a cycle in the channel dependency graph.
  void find_credit_loop() {
    IdVector<LinkId, VisitState> visit_states(channel_dependencies_.size());
    IdVector<LinkId, int> next_port(channel_dependencies_.size());
    for (int first = 0; first < channel_dependencies_.size(); ++first) {
      for (std::vector<LinkId> path{LinkId(first)}; !path.empty();) {
        const LinkId link = path.back();
        const int port = next_port[link]++;
        visit_states[link] =
            port < std::ssize(channel_dependencies_[link]) ? VisitState::OnPath : VisitState::Done;
        if (visit_states[link] == VisitState::Done) path.pop_back();
        if (visit_states[link] == VisitState::Done || !channel_dependencies_[link][port]) continue;
        const LinkId next_link = topology_.get_node(topology_.get_link(link).to).links[port];
        if (visit_states[next_link] == VisitState::Unvisited) path.push_back(next_link);
        if (visit_states[next_link] != VisitState::OnPath) continue;
        trace_.credit_loop.assign(std::ranges::find(path, next_link), path.end());
        return;
      }
    }
  }

  const Topology& topology_;
  const ForwardingTables& tables_;
  std::vector<LeafSwitch> leaves_;
  IdVector<NodeId, VisitState> visit_states_;
  IdVector<NodeId, std::int64_t> sender_counts_;
  std::vector<NodeId> visited_switches_;
  /// `channel_dependencies_[link][port]` is true if a route enters a switch on `link` and leaves it on
  /// `port`.
  IdVector<LinkId, std::vector<bool>> channel_dependencies_;
  TableTrace trace_;
};

}  // namespace

ForwardingTables build_forwarding_tables(const Topology& topology, const Routes& routes) {
  ForwardingTables tables(topology);
  for (int nic = 0; nic < topology.get_nic_count(); ++nic) {
    for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node)
      tables.set_entry(NodeId(node), NicId(nic), routes.get_static_next_hop(NodeId(node), NicId(nic)));
  }
  return tables;
}

TableTrace trace_tables(const Topology& topology, const ForwardingTables& tables) {
  return TableTracer(topology, tables).trace_all_routes();
}

}  // namespace fabricast::network
