// Destination-based forwarding tables (InfiniBand LFTs): one egress link per switch and destination.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "network/routing/routes.hpp"

namespace fabricast::network {

class ForwardingTables {
 public:
  explicit ForwardingTables(const Topology& topology)
      : nic_count_(topology.get_nic_count()),
        switch_count_(topology.get_nodes().size() - nic_count_),
        egress_links_(static_cast<std::size_t>(nic_count_) * switch_count_) {}

  /// Returns the egress link of `node` toward `destination`, or an invalid id if there is no entry.
  LinkId get_entry(NodeId node, NicId destination) const {
    return egress_links_[get_entry_index(node, destination)];
  }
  void set_entry(NodeId node, NicId destination, LinkId link) {
    egress_links_[get_entry_index(node, destination)] = link;
  }

 private:
  std::size_t get_entry_index(NodeId node, NicId destination) const {
    return static_cast<std::size_t>(destination.get_index()) * switch_count_ +
           (node.get_index() - nic_count_);
  }

  int nic_count_;
  int switch_count_;
  std::vector<LinkId> egress_links_;
};

/// Tabulates the static next hop of `routes` for every switch and destination.
ForwardingTables build_forwarding_tables(const Topology& topology, const Routes& routes);

class TableRoutes final : public Routes {
 public:
  /// get_next_hops() delegates to `multipath_routes`, or uses `tables` if `multipath_routes` is null.
  /// get_static_next_hop() always uses `tables`.
  explicit TableRoutes(ForwardingTables tables, std::unique_ptr<const Routes> multipath_routes = nullptr)
      : tables_(std::move(tables)), multipath_routes_(std::move(multipath_routes)) {}

  NextHopSet get_next_hops(NodeId switch_id, NicId destination) const override {
    if (multipath_routes_) return multipath_routes_->get_next_hops(switch_id, destination);
    const LinkId link = tables_.get_entry(switch_id, destination);
    return {link, link.is_valid() ? 1 : 0};
  }
  LinkId get_static_next_hop(NodeId switch_id, NicId destination) const override {
    return tables_.get_entry(switch_id, destination);
  }

  int get_trunk_count() const override { return 0; }
  TrunkId get_trunk(LinkId /*unused*/) const override { return {}; }

 private:
  ForwardingTables tables_;
  std::unique_ptr<const Routes> multipath_routes_;
};

struct BrokenRoute {
  NicId destination;
  /// The switch where the route fails: its entry is missing or leads to another NIC, or the route revisits it
  /// in a loop.
  NodeId switch_id;
  bool is_loop = false;
};

/// Result of following the tables between all NIC pairs.
struct TableTrace {
  /// One entry per NIC that some leaf cannot reach.
  std::vector<BrokenRoute> broken_routes;
  /// Number of NIC pairs routed over each inter-switch link.
  IdVector<LinkId, std::int64_t> route_counts;
  /// A cycle of buffer dependencies between links; empty if there is none. All routes are assumed to use one
  /// virtual lane.
  std::vector<LinkId> credit_loop;
};

TableTrace trace_tables(const Topology& topology, const ForwardingTables& tables);

}  // namespace fabricast::network
