#include "network/topology/planes.hpp"

#include <format>

namespace fabricast::network {

Topology build_planes(const Topology& plane, Planes planes) {
  const int nic_count = plane.get_nic_count() * planes.plane_count / planes.ports_per_nic;
  const int internal_switch_count = planes.ports_per_nic > 1 ? nic_count : 0;
  const int switches_per_plane = plane.get_nodes().size() - plane.get_nic_count();
  const int switch_links_per_plane = plane.get_links().size() - plane.get_nic_count();
  const int first_switch_link = nic_count + internal_switch_count * (1 + planes.ports_per_nic);
  const auto to_network_node = [&](int plane_index, NodeId node) {
    return NodeId(nic_count + internal_switch_count + plane_index * switches_per_plane + node.get_index() -
                  plane.get_nic_count());
  };
  const auto to_network_link = [&](int plane_index, LinkId link) {
    return LinkId(first_switch_link + plane_index * switch_links_per_plane + link.get_index() -
                  plane.get_nic_count());
  };

  IdVector<NodeId, Node> nodes;
  std::vector<std::string> names;
  for (int node = 0; node < nic_count + internal_switch_count; ++node) {
    nodes.add({node < nic_count
                   ? LinkRange{LinkId(node), 1}
                   : LinkRange{LinkId(nic_count + (node - nic_count) * (1 + planes.ports_per_nic)),
                               1 + planes.ports_per_nic}});
    names.push_back(std::format("nic{}", node % nic_count));
  }
  IdVector<LinkId, Link> links(first_switch_link + planes.plane_count * switch_links_per_plane);
  for (int plane_index = 0; plane_index < planes.plane_count; ++plane_index) {
    const std::string prefix =
        planes.plane_count > 1
            ? std::format("{}{}-", planes.has_isolated_rails() ? "rail" : "plane", plane_index)
            : "";
    for (int index = plane.get_nic_count(); index < plane.get_nodes().size(); ++index) {
      const Node& node = plane.get_node(NodeId(index));
      nodes.add({{to_network_link(plane_index, node.links.first), node.links.count}, node.tier});
      names.push_back(prefix + plane.get_node_name(NodeId(index)));
    }
    for (int index = plane.get_nic_count(); index < plane.get_links().size(); ++index) {
      const Link& link = plane.get_link(LinkId(index));
      if (plane.is_nic(link.to)) continue;
      links[to_network_link(plane_index, LinkId(index))] = {
          to_network_node(plane_index, link.from), to_network_node(plane_index, link.to),
          to_network_link(plane_index, link.reverse), link.rate, link.delay};
    }
  }

  const auto connect_nodes = [&](NodeId near, LinkId forward_link, NodeId far, LinkId reverse_link, Rate rate,
                                 Duration delay) {
    links[forward_link] = {near, far, reverse_link, rate, delay};
    links[reverse_link] = {far, near, forward_link, rate, delay};
  };
  for (int nic = 0; nic < nic_count; ++nic) {
    const NodeId internal_switch(internal_switch_count + nic);
    const LinkRange ports = nodes[internal_switch].links;
    Rate aggregate;
    for (int port = 0; port < planes.ports_per_nic; ++port) {
      const Planes::Endpoint endpoint = planes.get_endpoint(NicId(nic), port);
      const Link& uplink = plane.get_link(plane.get_uplink(endpoint.plane_nic));
      connect_nodes(internal_switch, ports[ports.count - planes.ports_per_nic + port],
                    to_network_node(endpoint.plane_index, uplink.to),
                    to_network_link(endpoint.plane_index, uplink.reverse), uplink.rate, uplink.delay);
      aggregate += uplink.rate;
    }
    if (internal_switch_count > 0)
      connect_nodes(NodeId(nic), LinkId(nic), internal_switch, ports.first, aggregate, Duration());
  }
  Topology aggregate(nic_count, std::move(nodes), std::move(links), false, std::move(names));
  aggregate.ports_per_nic_ = planes.ports_per_nic;
  return aggregate;
}

}  // namespace fabricast::network
