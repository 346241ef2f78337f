#include "network/routing/dragonfly_routes.hpp"

namespace fabricast::network {

DragonflyRoutes::DragonflyRoutes(const DragonflyShape& shape, const Topology& topology)
    : topology_(topology),
      is_dragonfly_plus_(shape.spines_per_group > 0),
      group_count_(shape.group_count),
      switches_per_group_(shape.get_switches_per_group()),
      has_detours_(shape.links_per_group_pair >= shape.spines_per_group) {
  for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node)
    add_switch_links(NodeId(node));
  const std::vector<LinkSlice> direct = links_to_group_;
  for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node) {
    const NodeId switch_id(node);
    const LinkSlice slice = switch_links_[get_switch_index(switch_id)].local_links;
    const std::vector local(links_.begin() + slice.offset, links_.begin() + slice.offset + slice.count);
    for (int group = 0; group < group_count_; ++group) {
      LinkSlice& next_hops =
          links_to_group_[std::size_t{1} * get_switch_index(switch_id) * group_count_ + group];
      if (next_hops.count > 0 || group == get_group_index(switch_id)) continue;
      next_hops = append_links_if(local, [&](NodeId peer) {
        return direct[std::size_t{1} * get_switch_index(peer) * group_count_ + group].count > 0;
      });
      if (next_hops.count == 0) next_hops = slice;
    }
  }
}

template <class Predicate>
DragonflyRoutes::LinkSlice DragonflyRoutes::append_links_if(std::span<const LinkId> links,
                                                            Predicate predicate) {
  const auto offset = static_cast<int>(links_.size());
  for (const LinkId link : links) {
    if (predicate(topology_.get_link(link).to)) links_.push_back(link);
  }
  return {offset, static_cast<int>(links_.size()) - offset};
}

/// Appends the local and global links of `switch_id` to `links_`, and records their slices in
/// `links_to_switch_` and `links_to_group_`. Links are sorted by peer, so each slice is contiguous.
void DragonflyRoutes::add_switch_links(NodeId switch_id) {
  const LinkRange ports = topology_.get_node(switch_id).links;
  std::vector<LinkId> inter_switch_links;
  for (int port = 0; port < ports.count; ++port) {
    if (!topology_.is_nic(topology_.get_link(ports[port]).to)) inter_switch_links.push_back(ports[port]);
  }
  const SwitchLinks switch_links{
      append_links_if(inter_switch_links,
                      [&](NodeId peer) { return get_group_index(peer) == get_group_index(switch_id); }),
      append_links_if(inter_switch_links,
                      [&](NodeId peer) { return get_group_index(peer) != get_group_index(switch_id); })};
  switch_links_.push_back(switch_links);

  const std::size_t first_group = links_to_group_.size();
  const std::size_t first_switch = links_to_switch_.size();
  links_to_group_.resize(first_group + group_count_);
  links_to_switch_.resize(first_switch + switches_per_group_);
  for (int offset = switch_links.local_links.offset; offset < std::ssize(links_); ++offset) {
    const NodeId peer = topology_.get_link(links_[offset]).to;
    LinkSlice& next_hops = offset < switch_links.global_links.offset
                               ? links_to_switch_[first_switch + get_switch_index(peer) % switches_per_group_]
                               : links_to_group_[first_group + get_group_index(peer)];
    if (next_hops.count++ == 0) next_hops.offset = offset;
  }
}

NextHopSet DragonflyRoutes::to_next_hops(LinkSlice slice) const {
  return slice.count > 0 ? NextHopSet{links_[slice.offset], slice.count, &links_[slice.offset]}
                         : NextHopSet();
}

NextHopSet DragonflyRoutes::get_next_hops(NodeId switch_id, NicId destination) const {
  const LinkId last = get_last_hop_link(destination);
  const NodeId leaf = topology_.get_link(last).from;
  if (switch_id == leaf) return {last, 1};
  const auto index = static_cast<std::size_t>(get_switch_index(switch_id));
  if (get_group_index(switch_id) != get_group_index(leaf))
    return to_next_hops(links_to_group_[index * group_count_ + get_group_index(leaf)]);
  const LinkSlice direct =
      links_to_switch_[index * switches_per_group_ + get_switch_index(leaf) % switches_per_group_];
  return to_next_hops(direct.count > 0 ? direct : switch_links_[index].local_links);
}

LinkId DragonflyRoutes::get_static_next_hop(NodeId switch_id, NicId destination) const {
  const NextHopSet links = get_next_hops(switch_id, destination);
  // Indexes `links` by the last-hop link id, because a leaf's NIC link ids are consecutive even if its NIC
  // indices are not.
  return links[get_last_hop_link(destination).get_index() % links.count];
}

NextHopSet DragonflyRoutes::get_detours(NodeId switch_id, NicId destination) const {
  const NodeId leaf = topology_.get_link(get_last_hop_link(destination)).from;
  if (!has_detours_ || switch_id == leaf) return {};
  if (get_group_index(switch_id) != get_group_index(leaf))
    return to_next_hops(switch_links_[get_switch_index(switch_id)].global_links);
  return is_dragonfly_plus_ ? NextHopSet()
                            : to_next_hops(switch_links_[get_switch_index(switch_id)].local_links);
}

bool DragonflyRoutes::uses_second_virtual_lane(LinkId link, NicId destination) const {
  const Link& link_info = topology_.get_link(link);
  const NodeId leaf = topology_.get_link(get_last_hop_link(destination)).from;
  if (topology_.is_nic(link_info.to)) return false;
  return link_info.to == leaf || (get_group_index(link_info.to) == get_group_index(leaf) &&
                                  get_group_index(link_info.from) != get_group_index(leaf));
}

}  // namespace fabricast::network
