// Shortest-path routes for an arbitrary graph, stored in one table per destination leaf.
//
// Without up*/down* ranks, a lossless fabric can deadlock on a graph with cycles, as real hardware would.
#pragma once

#include <vector>

#include "network/routing/path_search.hpp"
#include "network/routing/routes.hpp"

namespace fabricast::network {

class ShortestRoutes final : public Routes {
 public:
  /// Every NIC must have one link, to a switch, and reach every other NIC. A switch for which `ranks` allows
  /// no path has no next hops, and no route traverses it.
  explicit ShortestRoutes(const Topology& topology, const SwitchRanks& ranks = {});

  NextHopSet get_next_hops(NodeId switch_id, NicId destination) const override {
    const DestinationInfo& destination_info = destinations_[destination];
    if (switch_id == destination_info.leaf) return {destination_info.last_hop_link, 1};
    const NextHopRow& row = get_row(switch_id, destination_info);
    return {link_lists_[row.link_offset], row.link_count, &link_lists_[row.link_offset]};
  }

  /// Returns the next hop at index (`leaf_order_index` / `destination_stride`) modulo `link_count`. On a full
  /// fat tree the result matches ClosRoutes.
  LinkId get_static_next_hop(NodeId switch_id, NicId destination) const override;

  /// Returns 0, because the sets of equally loaded links depend on the destination.
  int get_trunk_count() const override { return 0; }
  TrunkId get_trunk(LinkId /*unused*/) const override { return {}; }

 private:
  struct DestinationInfo {
    NodeId leaf;
    LinkId last_hop_link;
    /// Offset of the leaf's entries in `row_id_table_`.
    int first_entry_index = 0;
    /// Index of the NIC when NICs are ordered by leaf.
    int leaf_order_index = 0;
  };
  /// A range of `link_lists_`, shared by destinations with the same next hops at a switch.
  struct NextHopRow {
    int link_offset = 0;
    int link_count = 0;
    /// Number of consecutive destinations that get_static_next_hop() maps to the same link.
    int destination_stride = 1;
  };
  using NextHopRowId = Id<NextHopRow>;
  class RouteTableBuilder;

  const NextHopRow& get_row(NodeId switch_id, const DestinationInfo& destination_info) const {
    return rows_[row_id_table_[destination_info.first_entry_index + switch_id.get_index() - nic_count_]];
  }

  int nic_count_;
  IdVector<NicId, DestinationInfo> destinations_;
  /// Row ids, indexed by destination leaf and then by switch.
  std::vector<NextHopRowId> row_id_table_;
  IdVector<NextHopRowId, NextHopRow> rows_;
  std::vector<LinkId> link_lists_;
};

}  // namespace fabricast::network
