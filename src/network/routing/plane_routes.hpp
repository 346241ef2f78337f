// Routes of a multi-plane network, derived from the routes of one plane.
#pragma once

#include <memory>

#include "network/routing/routes.hpp"
#include "network/topology/planes.hpp"

namespace fabricast::network {

class PlaneRoutes final : public Routes {
 public:
  /// `network` must be the result of build_planes(*plane, planes).
  PlaneRoutes(const Topology& network, Planes planes, std::unique_ptr<const Topology> plane,
              std::shared_ptr<const Routes> routes);

  NextHopSet get_next_hops(NodeId node, NicId destination) const override;
  LinkId get_static_next_hop(NodeId node, NicId destination) const override;
  NextHopSet get_detours(NodeId node, NicId destination) const override;
  int get_detour_hop() const override { return single_plane_routes_->get_detour_hop(); }
  bool has_second_virtual_lane() const override { return single_plane_routes_->has_second_virtual_lane(); }
  bool uses_second_virtual_lane(LinkId link, NicId destination) const override;

  int get_trunk_count() const override { return trunk_count_; }
  TrunkId get_trunk(LinkId link) const override { return trunk_by_link_[link]; }

 private:
  struct PlaneLocation {
    int plane_index = 0;
    NodeId node;
    /// The destination NIC within the plane; invalid if the NIC has no port on that plane.
    NicId destination;
  };
  PlaneLocation to_plane_location(NodeId node, NicId destination) const;
  LinkId to_network_link(int plane_index, LinkId link) const {
    return LinkId(link.get_index() + link_index_offset_ + plane_index * switch_links_per_plane_);
  }
  NextHopSet to_network_link(int plane_index, NextHopSet next_hops) const;
  void assign_trunk_ids();

  const Topology& network_;
  Planes planes_;
  std::unique_ptr<const Topology> plane_;
  std::shared_ptr<const Routes> single_plane_routes_;
  int switches_per_plane_;
  int switch_links_per_plane_;
  int first_switch_index_;
  int link_index_offset_;
  int trunk_count_ = 0;
  IdVector<LinkId, TrunkId> trunk_by_link_;
};

}  // namespace fabricast::network
