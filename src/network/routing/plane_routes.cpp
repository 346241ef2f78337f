#include "network/routing/plane_routes.hpp"

#include <numeric>

namespace fabricast::network {

PlaneRoutes::PlaneRoutes(const Topology& network, Planes planes, std::unique_ptr<const Topology> plane,
                         std::shared_ptr<const Routes> routes)
    : network_(network),
      planes_(planes),
      plane_(std::move(plane)),
      single_plane_routes_(std::move(routes)),
      switches_per_plane_(plane_->get_nodes().size() - plane_->get_nic_count()),
      switch_links_per_plane_(plane_->get_links().size() - plane_->get_nic_count()),
      first_switch_index_(network.get_first_switch().get_index()),
      link_index_offset_(network.get_links().size() - planes.plane_count * switch_links_per_plane_ -
                         plane_->get_nic_count()),
      trunk_by_link_(network.get_links().size()) {
  if (single_plane_routes_->get_trunk_count() > 0) assign_trunk_ids();
}

/// Fills `trunk_by_link_` and `trunk_count_`. Links reached through the ports of one NIC carry equal load, so
/// they share a TrunkId.
void PlaneRoutes::assign_trunk_ids() {
  const int trunks_per_plane = single_plane_routes_->get_trunk_count();
  std::vector<int> canonical_trunk(trunks_per_plane);
  std::ranges::iota(canonical_trunk, 0);
  const auto get_last_uplink = [&](int endpoint) {
    const LinkRange ports = plane_->get_node(plane_->get_link(plane_->get_uplink(NicId(endpoint))).to).links;
    return ports[ports.count - 1];
  };
  for (int endpoint = 0; planes_.plane_count < planes_.ports_per_nic && endpoint < plane_->get_nic_count();
       ++endpoint) {
    const LinkId up = get_last_uplink(endpoint);
    const LinkId first = get_last_uplink(endpoint - endpoint % planes_.ports_per_nic);
    canonical_trunk[single_plane_routes_->get_trunk(up).get_index()] =
        single_plane_routes_->get_trunk(first).get_index();
    canonical_trunk[single_plane_routes_->get_trunk(plane_->get_link(up).reverse).get_index()] =
        single_plane_routes_->get_trunk(plane_->get_link(first).reverse).get_index();
  }
  for (int plane_index = 0; plane_index < planes_.plane_count; ++plane_index) {
    trunk_count_ = planes_.has_isolated_rails() ? (plane_index + 1) * trunks_per_plane : trunks_per_plane;
    for (int link = plane_->get_nic_count(); link < plane_->get_links().size(); ++link) {
      if (const TrunkId trunk = single_plane_routes_->get_trunk(LinkId(link)); trunk.is_valid())
        trunk_by_link_[to_network_link(plane_index, LinkId(link))] =
            TrunkId(trunk_count_ - trunks_per_plane + canonical_trunk[trunk.get_index()]);
    }
  }
  for (int nic = 0; planes_.ports_per_nic > 1 && nic < network_.get_nic_count(); ++nic, trunk_count_ += 2) {
    const LinkRange cables = network_.get_port_links(NicId(nic));
    for (int port = 0; port < cables.count; ++port) {
      trunk_by_link_[cables[port]] = TrunkId(trunk_count_);
      trunk_by_link_[network_.get_link(cables[port]).reverse] = TrunkId(trunk_count_ + 1);
    }
  }
}

PlaneRoutes::PlaneLocation PlaneRoutes::to_plane_location(NodeId node, NicId destination) const {
  const int index = node.get_index() - first_switch_index_;
  PlaneLocation location{index / switches_per_plane_,
                         NodeId(plane_->get_nic_count() + index % switches_per_plane_)};
  const Planes::Endpoint endpoint = planes_.get_endpoint(
      destination, planes_.plane_count == planes_.ports_per_nic ? location.plane_index : 0);
  if (endpoint.plane_index == location.plane_index) location.destination = endpoint.plane_nic;
  return location;
}

NextHopSet PlaneRoutes::to_network_link(int plane_index, NextHopSet next_hops) const {
  next_hops.first = to_network_link(plane_index, next_hops.first);
  return next_hops;
}

NextHopSet PlaneRoutes::get_next_hops(NodeId node, NicId destination) const {
  if (node.get_index() < first_switch_index_) {
    const LinkRange ports = network_.get_node(node).links;
    return node.get_index() - network_.get_nic_count() == destination.get_index()
               ? NextHopSet{ports.first, 1}
               : NextHopSet{ports[1], planes_.ports_per_nic};
  }
  const PlaneLocation location = to_plane_location(node, destination);
  if (!location.destination.is_valid()) return {};
  NextHopSet next_hops = single_plane_routes_->get_next_hops(location.node, location.destination);
  if (planes_.plane_count < planes_.ports_per_nic) {
    // The two leaves of a dual-homed NIC are adjacent, so a spine's links to them are contiguous.
    const NicId second_port(location.destination.get_index() + 1);
    const LinkId last = plane_->get_link(plane_->get_uplink(second_port)).reverse;
    if (plane_->get_link(last).from == location.node) return {to_network_link(0, last), 1};
    const bool to_leaf = plane_->get_node(plane_->get_link(next_hops.first).to).tier == 1;
    if (to_leaf) next_hops.count *= 2;
  }
  return to_network_link(location.plane_index, next_hops);
}

LinkId PlaneRoutes::get_static_next_hop(NodeId node, NicId destination) const {
  const NextHopSet next_hops = get_next_hops(node, destination);
  if (next_hops.count <= 1) return next_hops.count == 1 ? next_hops.first : LinkId();
  if (node.get_index() < first_switch_index_) return next_hops[destination.get_index() % next_hops.count];
  const PlaneLocation location = to_plane_location(node, destination);
  const int port =
      planes_.plane_count < planes_.ports_per_nic ? destination.get_index() % planes_.ports_per_nic : 0;
  return to_network_link(location.plane_index,
                         single_plane_routes_->get_static_next_hop(
                             location.node, NicId(location.destination.get_index() + port)));
}

NextHopSet PlaneRoutes::get_detours(NodeId node, NicId destination) const {
  const PlaneLocation location = to_plane_location(node, destination);
  return location.destination.is_valid()
             ? to_network_link(location.plane_index,
                               single_plane_routes_->get_detours(location.node, location.destination))
             : NextHopSet();
}

bool PlaneRoutes::uses_second_virtual_lane(LinkId link, NicId destination) const {
  const NodeId from = network_.get_link(link).from;
  if (from.get_index() < first_switch_index_) return false;
  const PlaneLocation location = to_plane_location(from, destination);
  return single_plane_routes_->uses_second_virtual_lane(
      LinkId(link.get_index() - link_index_offset_ - location.plane_index * switch_links_per_plane_),
      location.destination);
}

}  // namespace fabricast::network
