// Builds a Topology from a TopologyDescription.
#pragma once

#include "network/topology/clos_shape.hpp"
#include "network/topology/topology.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::network {

/// Converts `description` to a ClosShape, which has no tiers unless `description` is a regular tree.
ClosShape to_clos_shape(const TopologyDescription& description);

/// Builds the Topology of `description`. A tree is numbered as by build_clos(). In a graph, a node's ports
/// are sorted by peer node, and a switch's tier is one more than its distance from the nearest leaf.
Topology build_imported_topology(const TopologyDescription& description);

/// Returns, for each cable of a graph, the link from its `node_a` to its `node_b`.
std::vector<LinkId> map_cables_to_links(const TopologyDescription& description);

}  // namespace fabricast::network
