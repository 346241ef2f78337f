#include "design/imported_network.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "design/graph_routes.hpp"
#include "network/topology/imported_topology.hpp"

namespace fabricast::design {

ImportedNetwork ImportedNetwork::design_shape(const Scenario& scenario, const Fabric& fabric,
                                              Warnings& warnings) {
  const TopologyDescription& source = *scenario.network.imported_topology;
  ImportedNetwork result{scenario.network.imported_topology, {network::to_clos_shape(source)}};
  if (source.tree_tiers.empty()) {
    const network::Topology topology = network::build_imported_topology(source);
    result.tier_counts = network::count_tiers(topology);
    result.graph_routes = route_graph(topology, scenario.network, fabric, warnings);
  } else {
    result.tier_counts = result.tree_network.count_tiers();
  }
  for (const char* key : {"nic_latency", "hop_latency"}) {
    if (source.has_delays && fabric.origins.is_user_specified(key))
      warnings.add(fabric.origins.get_location(key),
                   std::format("{} has no effect: {} gives the delays", key, source.path));
  }
  return result;
}

network::Topology ImportedNetwork::build_plane(Rate /*port_rate*/) const {
  return network::build_imported_topology(*description);
}

std::shared_ptr<const network::Routes> ImportedNetwork::make_routes(const network::Topology& plane) const {
  return graph_routes ? graph_routes : tree_network.make_routes(plane);
}

int compute_max_required_ports(const TopologyDescription& description, const Part& switch_part, Rate rate,
                               int plane_count) {
  const network::Topology topology = network::build_imported_topology(description);
  double max_fraction = 0;
  for (const network::Node& node : topology.get_nodes()) {
    double port_fraction = 0;
    for (int port = 0; port < node.links.count && node.tier > 0; ++port)
      port_fraction += 1.0 / switch_part.count_links(topology.get_link(node.links[port]).rate / plane_count);
    max_fraction = std::max(max_fraction, port_fraction);
  }
  return static_cast<int>(std::ceil(max_fraction * switch_part.count_links(rate) - 1e-6));
}

}  // namespace fabricast::design
