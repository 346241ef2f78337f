// Up/down routes of a Clos network, computed in closed form without per-destination tables.
#pragma once

#include <vector>

#include "network/routing/routes.hpp"
#include "network/topology/clos_shape.hpp"

namespace fabricast::network {

class ClosRoutes final : public Routes {
 public:
  /// `topology` must be the result of build_clos(shape).
  ClosRoutes(const ClosShape& shape, const Topology& topology);

  NextHopSet get_next_hops(NodeId node, NicId destination) const override {
    const SwitchInfo& current = switches_[node.get_index() - nic_count_];
    const LeafPort leaf_port = leaf_ports_[destination];
    const auto offset = static_cast<unsigned>(leaf_port.leaf_index - current.first_leaf);
    if (offset >= current.leaf_count) return {current.uplinks.first, current.uplinks.count};
    if (current.tier == 0) return {LinkId(current.first_downlink.get_index() + leaf_port.port_index), 1};
    const auto child = static_cast<int>(offset / current.leaves_per_child);
    return {LinkId(current.first_downlink.get_index() + child * current.parallel_link_count),
            current.parallel_link_count};
  }

  /// D-mod-k routing (destination modulo uplink count), the standard approximation of OpenSM's ftree:
  /// downlinks serve disjoint destinations, and shift patterns do not collide on a full tree.
  LinkId get_static_next_hop(NodeId node, NicId destination) const override;

  int get_trunk_count() const override { return trunk_count_; }
  TrunkId get_trunk(LinkId link) const override { return trunk_by_link_[link]; }

 private:
  struct SwitchInfo {
    int tier = 0;
    int first_leaf = 0;
    unsigned leaf_count = 1;
    unsigned leaves_per_child = 1;
    int parallel_link_count = 1;
    LinkId first_downlink;
    LinkRange uplinks;
  };

  int nic_count_;
  int trunk_count_ = 0;
  std::vector<ClosTier> tiers_;
  std::vector<SwitchInfo> switches_;
  IdVector<NicId, LeafPort> leaf_ports_;
  IdVector<LinkId, TrunkId> trunk_by_link_;
};

}  // namespace fabricast::network
