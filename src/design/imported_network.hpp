// A topology read from a file: a regular tree or an arbitrary graph.
#pragma once

#include "design/clos_network.hpp"

namespace fabricast::design {

struct ImportedNetwork {
  std::shared_ptr<const TopologyDescription> description;
  /// The Clos network of a regular tree; it has no tiers if the topology is a graph.
  ClosNetwork tree_network;
  std::vector<network::TierCount> tier_counts;
  /// Routes of a graph under the fabric's routing; null for a tree.
  std::shared_ptr<const network::Routes> graph_routes;

  /// `scenario.network.imported_topology` must be set.
  static ImportedNetwork design_shape(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

  ShapeTraits get_traits() const {
    return {.clos = graph_routes ? nullptr : &tree_network.clos_shape, .description = description.get()};
  }
  std::vector<network::TierCount> count_tiers() const { return tier_counts; }
  std::vector<double> compute_oversubscription() const { return tree_network.compute_oversubscription(); }
  /// `port_rate` is ignored, because the topology file specifies the link rates.
  network::Topology build_plane(Rate /*port_rate*/) const;
  std::shared_ptr<const network::Routes> make_routes(const network::Topology& plane) const;
};

/// Returns the port count that the largest switch of `description` needs, in ports of `rate`. A slower link
/// counts as the corresponding breakout fraction of a port.
int compute_max_required_ports(const TopologyDescription& description, const Part& switch_part, Rate rate,
                               int plane_count);

}  // namespace fabricast::design
