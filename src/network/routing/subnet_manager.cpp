#include "network/routing/subnet_manager.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace fabricast::network {
namespace {

class FatTreeRouter {
 public:
  FatTreeRouter(const Topology& topology, const SwitchRanks& ranks)
      : topology_(topology),
        path_search_(topology, ranks),
        leaves_(find_leaf_switches(topology)),
        tables_(topology),
        off_path_route_counts_(topology.get_links().size()),
        main_path_route_counts_(topology.get_links().size()),
        main_path_counts_(topology.get_nodes().size()),
        main_path_destination_(topology.get_nodes().size()) {}

  ForwardingTables build_tables() {
    for (const LeafSwitch& leaf : leaves_) {
      path_search_.search_paths_to(leaf.node);
      for (const LinkId last : leaf.nic_links) {
        const NicId destination(topology_.get_link(last).to.get_index());
        assign_main_path(last, destination);
        mark_switches_below_main_path(destination);
        for (const LeafSwitch& from : leaves_) assign_route(from.node, destination);
        for (const NodeId switch_id : path_search_.get_reached_switches()) {
          if (!tables_.get_entry(switch_id, destination).is_valid())
            tables_.set_entry(switch_id, destination, path_search_.get_next_hops(switch_id).front());
        }
      }
    }
    return std::move(tables_);
  }

 private:
  bool is_uplink(const Link& link) const {
    return topology_.get_node(link.to).tier > topology_.get_node(link.from).tier;
  }

  void assign_main_path(LinkId down, NicId destination) {
    while (down.is_valid()) {
      const NodeId switch_id = topology_.get_link(down).from;
      tables_.set_entry(switch_id, destination, down);
      ++main_path_route_counts_[down];
      ++main_path_counts_[switch_id];
      main_path_destination_[switch_id] = destination;
      down = {};
      const auto get_usage = [&](LinkId link) {
        return std::pair(main_path_route_counts_[link], main_path_counts_[topology_.get_link(link).from]);
      };
      const LinkRange ports = topology_.get_node(switch_id).links;
      for (int port = 0; port < ports.count; ++port) {
        const Link& up = topology_.get_link(ports[port]);
        if (is_uplink(up) && (!down.is_valid() || get_usage(up.reverse) < get_usage(down)) &&
            std::ranges::binary_search(path_search_.get_next_hops(up.to), up.reverse))
          down = up.reverse;
      }
    }
  }

  bool is_toward_main_path(LinkId link, NicId destination) const {
    return main_path_destination_[topology_.get_link(link).to] == destination &&
           is_uplink(topology_.get_link(link));
  }

  void mark_switches_below_main_path(NicId destination) {
    for (const NodeId switch_id : path_search_.get_reached_switches()) {
      if (std::ranges::any_of(path_search_.get_next_hops(switch_id),
                              [&](LinkId link) { return is_toward_main_path(link, destination); }))
        main_path_destination_[switch_id] = destination;
    }
  }

  /// Sets the entries of `tables_` from `switch_id` toward `destination`, preferring links toward the main
  /// path and then the lowest `off_path_route_counts_`.
  void assign_route(NodeId switch_id, NicId destination) {
    while (!tables_.get_entry(switch_id, destination).is_valid()) {
      const LinkId best = std::ranges::min(path_search_.get_next_hops(switch_id), {}, [&](LinkId link) {
        return std::pair(!is_toward_main_path(link, destination), off_path_route_counts_[link]);
      });
      tables_.set_entry(switch_id, destination, best);
      ++off_path_route_counts_[best];
      switch_id = topology_.get_link(best).to;
    }
  }

  const Topology& topology_;
  PathSearch path_search_;
  std::vector<LeafSwitch> leaves_;
  ForwardingTables tables_;
  /// `off_path_route_counts_` and `main_path_route_counts_` count the destinations per link, off and on main
  /// paths. `main_path_counts_` counts the main paths per switch.
  IdVector<LinkId, int> off_path_route_counts_;
  IdVector<LinkId, int> main_path_route_counts_;
  IdVector<NodeId, int> main_path_counts_;
  /// The last destination whose main path contains the switch or is reachable upward from it.
  IdVector<NodeId, NicId> main_path_destination_;
};

}  // namespace

ForwardingTables build_up_down_tables(const Topology& topology, const SwitchRanks& ranks) {
  std::vector<LeafSwitch> leaves = find_leaf_switches(topology);
  std::ranges::stable_sort(leaves, std::greater(),
                           [](const LeafSwitch& leaf) { return leaf.nic_links.size(); });
  ForwardingTables tables(topology);
  PathSearch search(topology, ranks);
  IdVector<LinkId, int> loads(topology.get_links().size());
  for (const LeafSwitch& leaf : leaves) {
    search.search_paths_to(leaf.node);
    for (const LinkId last : leaf.nic_links) {
      const NicId destination(topology.get_link(last).to.get_index());
      tables.set_entry(leaf.node, destination, last);
      for (const NodeId switch_id : search.get_reached_switches().subspan(1)) {
        const LinkId best =
            std::ranges::min(search.get_next_hops(switch_id), {}, [&](LinkId link) { return loads[link]; });
        tables.set_entry(switch_id, destination, best);
        ++loads[best];
      }
    }
  }
  return tables;
}

ForwardingTables build_fat_tree_tables(const Topology& topology, const SwitchRanks& ranks) {
  return FatTreeRouter(topology, ranks).build_tables();
}

}  // namespace fabricast::network
