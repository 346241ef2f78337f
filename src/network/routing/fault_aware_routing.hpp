// Routes after the control plane withdraws failed links. Each switch retains the baseline next hops that
// still reach the destination. A switch with no remaining next hop uses the shortest path to a switch that
// has one. A fallback path may violate the baseline's turn restrictions, so it can deadlock a lossless
// fabric, as on real hardware.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <vector>

#include "network/routing/routes.hpp"

namespace fabricast::network {

class FaultAwareRouting final : public Routes {
 public:
  FaultAwareRouting(const Topology& topology, const Routes& baseline);

  /// Withdraws or restores `link`. Must not be called concurrently with route lookups.
  void set_link_withdrawn(LinkId link, bool is_withdrawn);

  NextHopSet get_next_hops(NodeId node, NicId destination) const override;
  LinkId get_static_next_hop(NodeId node, NicId destination) const override;
  NextHopSet get_detours(NodeId node, NicId destination) const override;
  int get_detour_hop() const override { return baseline_routes_.get_detour_hop(); }
  bool has_second_virtual_lane() const override { return baseline_routes_.has_second_virtual_lane(); }
  bool uses_second_virtual_lane(LinkId link, NicId destination) const override {
    return baseline_routes_.uses_second_virtual_lane(link, destination);
  }

  /// Returns 0, because a withdrawn link invalidates the equal-load assumption of trunks.
  int get_trunk_count() const override { return 0; }
  TrunkId get_trunk(LinkId /*unused*/) const override { return {}; }

 private:
  struct RouteOverride {
    NodeId node;
    NextHopSet next_hops;
    NextHopSet detours;
  };
  /// The overrides for one destination, sorted by switch. Built on first use.
  using OverrideTable = std::vector<RouteOverride>;
  class OverrideBuilder;

  const RouteOverride* find_override(NodeId node, NicId destination) const;

  const Topology& topology_;
  const Routes& baseline_routes_;
  std::set<LinkId> withdrawn_links_;

  mutable std::mutex mutex_;
  mutable std::vector<std::atomic<const OverrideTable*>> table_by_destination_;
  mutable std::deque<OverrideTable> tables_;
  /// Deduplicated next-hop link lists, shared by the overrides of all destinations.
  mutable std::set<std::vector<LinkId>> interned_link_lists_;
};

}  // namespace fabricast::network
