#include "design/named_network.hpp"

#include <algorithm>
#include <format>

#include "network/topology/imported_topology.hpp"

namespace fabricast::design {
namespace {

/// Attaches the cables of each multi-port NIC's internal switch directly to the NIC.
network::Topology remove_nic_internal_switches(const network::Topology& topology) {
  if (topology.get_ports_per_nic() == 1) return topology;
  const int nic_count = topology.get_nic_count();
  IdVector<network::NodeId, network::Node> nodes;
  IdVector<network::LinkId, network::Link> links;
  IdVector<network::LinkId, network::LinkId> new_ids(topology.get_links().size());
  std::vector<std::string> names;
  const auto add_node = [&](network::NodeId id, network::LinkRange ports) {
    nodes.add({{network::LinkId(links.size()), ports.count}, topology.get_node(id).tier});
    names.push_back(topology.get_node_name(id));
    for (int port = 0; port < ports.count; ++port) {
      const network::LinkId link = new_ids[ports[port]] = links.add(topology.get_link(ports[port]));
      links[link].from = network::NodeId(nodes.size() - 1);
    }
  };
  for (int nic = 0; nic < nic_count; ++nic)
    add_node(network::NodeId(nic), topology.get_port_links(network::NicId(nic)));
  for (int index = topology.get_first_switch().get_index(); index < topology.get_nodes().size(); ++index)
    add_node(network::NodeId(index), topology.get_node(network::NodeId(index)).links);
  for (network::Link& link : links) {
    link.reverse = new_ids[link.reverse];
    link.to = links[link.reverse].from;
  }
  return {nic_count, std::move(nodes), std::move(links), topology.has_delays(), std::move(names)};
}

NamedNetwork assign_numbered_server_names(network::Topology topology, int nics_per_server) {
  NamedNetwork network{std::move(topology)};
  const int nic_count = network.topology.get_nic_count();
  const std::size_t digit_count = std::to_string(std::max(0, nic_count - 1) / nics_per_server).size();
  for (int nic = 0; nic < nic_count; ++nic) {
    network.server_names.push_back(std::format("node{:0{}}", nic / nics_per_server, digit_count));
    network.nic_labels.push_back(std::format("mlx5_{}", nic % nics_per_server));
  }
  return network;
}

}  // namespace

NamedNetwork make_named_network(const TopologyDescription& description) {
  NamedNetwork network = assign_numbered_server_names(network::build_imported_topology(description), 1);
  network.link_delay = microseconds(1);  // htsim's default link delay
  for (std::size_t host = 0; host < description.host_server_names.size(); ++host) {
    const std::string& server_name = network.server_names[host] = description.host_server_names[host];
    if (!server_name.empty() && description.node_names[host].size() > server_name.size())
      network.nic_labels[host] = description.node_names[host].substr(server_name.size() + 1);
  }
  return network;
}

NamedNetwork make_named_network(const Scenario& scenario, const Fabric& fabric, const NetworkDesign& design) {
  const TopologyDescription* description = design.get_traits().description;
  NamedNetwork network =
      description != nullptr && description->server_count > 0
          ? make_named_network(*description)
          : assign_numbered_server_names(remove_nic_internal_switches(Network(design).topology),
                                         std::max(1, scenario.cluster.server.nics_per_node));
  network.link_delay = fabric.hop_latency;
  return network;
}

}  // namespace fabricast::design
