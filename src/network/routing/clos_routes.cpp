#include "network/routing/clos_routes.hpp"

namespace fabricast::network {

ClosRoutes::ClosRoutes(const ClosShape& shape, const Topology& topology)
    : nic_count_(shape.nic_count), tiers_(shape.tiers), trunk_by_link_(topology.get_links().size()) {
  for (int nic = 0; nic < nic_count_; ++nic) leaf_ports_.add(shape.get_leaf_port(NicId(nic)));

  unsigned leaf_count = 1;
  for (std::size_t t = 0; t < tiers_.size(); ++t) {
    const ClosTier& tier = tiers_[t];
    const unsigned leaves_per_child = leaf_count;
    if (t > 0) leaf_count *= tier.child_count;
    for (int group = 0; group < tier.group_count; ++group) {
      for (int i = 0; i < tier.switches_per_group; ++i) {
        const LinkRange ports = topology.get_node(NodeId(nic_count_ + switches_.size())).links;
        const LinkRange uplinks{ports[ports.count - tier.up_port_count], tier.up_port_count};
        switches_.push_back({static_cast<int>(t), group * static_cast<int>(leaf_count), leaf_count,
                             leaves_per_child, tier.parallel_link_count, ports.first, uplinks});
        for (int port = 0; port < uplinks.count; ++port) {
          trunk_by_link_[uplinks[port]] = TrunkId(trunk_count_);
          trunk_by_link_[topology.get_link(uplinks[port]).reverse] = TrunkId(trunk_count_ + 1);
        }
      }
      if (tier.up_port_count > 0) trunk_count_ += 2;
    }
  }
}

LinkId ClosRoutes::get_static_next_hop(NodeId node, NicId destination) const {
  const SwitchInfo& current = switches_[node.get_index() - nic_count_];
  const NextHopSet links = get_next_hops(node, destination);
  if (links.count == 1) return links.first;

  // `index` is the destination's index among the destinations whose routes share a switch in the link's lower
  // tier.
  const int link_tier = links.first == current.uplinks.first ? current.tier : current.tier - 1;
  int index =
      leaf_ports_[destination].leaf_index * tiers_.front().child_count + leaf_ports_[destination].port_index;
  for (int t = 0; t < link_tier; ++t) {
    const int parallel_link_count = tiers_[t + 1].parallel_link_count;
    index = index / tiers_[t].up_port_count * parallel_link_count + index % parallel_link_count;
  }
  return links[index % links.count];
}

}  // namespace fabricast::network
