#include "network/topology/clos.hpp"

#include <algorithm>

namespace fabricast::network {

Topology build_clos(const ClosShape& shape, Rate rate) {
  std::vector<int> nics_on_leaf(shape.tiers.empty() ? 0 : shape.tiers.front().group_count);
  for (int nic = 0; nic < shape.nic_count; ++nic) ++nics_on_leaf[shape.get_leaf_port(NicId(nic)).leaf_index];

  IdVector<NodeId, Node> nodes;
  int link_count = 0;
  const auto add_node = [&](int port_count, int tier) {
    nodes.add({{LinkId(link_count), port_count}, tier});
    link_count += port_count;
  };
  for (int nic = 0; nic < shape.nic_count; ++nic) add_node(1, 0);
  std::vector<int> first_switch;
  for (std::size_t t = 0; t < shape.tiers.size(); ++t) {
    const ClosTier& tier = shape.tiers[t];
    first_switch.push_back(nodes.size());
    for (int group = 0; group < tier.group_count; ++group) {
      const int child_count =
          t == 0 ? nics_on_leaf[group]
                 : std::min(tier.child_count, shape.tiers[t - 1].group_count - group * tier.child_count);
      for (int i = 0; i < tier.switches_per_group; ++i)
        add_node(child_count * tier.parallel_link_count + tier.up_port_count, static_cast<int>(t) + 1);
    }
  }

  IdVector<LinkId, Link> links(link_count);
  const auto connect_ports = [&](NodeId a, int a_port, NodeId b, int b_port) {
    const LinkId forward_link = nodes[a].links[a_port];
    const LinkId reverse_link = nodes[b].links[b_port];
    links[forward_link] = {a, b, reverse_link, rate};
    links[reverse_link] = {b, a, forward_link, rate};
  };
  for (int nic = 0; nic < shape.nic_count; ++nic) {
    const LeafPort leaf_port = shape.get_leaf_port(NicId(nic));
    connect_ports(NodeId(nic), 0, NodeId(first_switch[0] + leaf_port.leaf_index), leaf_port.port_index);
  }
  for (std::size_t t = 0; t + 1 < shape.tiers.size(); ++t) {
    const ClosTier& tier = shape.tiers[t];
    const ClosTier& parent_tier = shape.tiers[t + 1];
    for (int index = 0; index < tier.count_switches(); ++index) {
      const NodeId child(first_switch[t] + index);
      const int group = index / tier.switches_per_group;
      const int first_parent =
          first_switch[t + 1] + group / parent_tier.child_count * parent_tier.switches_per_group +
          index % tier.switches_per_group * (tier.up_port_count / parent_tier.parallel_link_count);
      for (int uplink_index = 0; uplink_index < tier.up_port_count; ++uplink_index) {
        connect_ports(child, nodes[child].links.count - tier.up_port_count + uplink_index,
                      NodeId(first_parent + uplink_index / parent_tier.parallel_link_count),
                      group % parent_tier.child_count * parent_tier.parallel_link_count +
                          uplink_index % parent_tier.parallel_link_count);
      }
    }
  }
  return {shape.nic_count, std::move(nodes), std::move(links)};
}

}  // namespace fabricast::network
