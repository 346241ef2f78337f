// Renders a topology of any size as a compact SVG diagram.
#pragma once

#include <functional>

#include "network/topology/topology.hpp"
#include "report/common/html.hpp"

namespace fabricast::report {

/// Returns the load of a directed link, as a multiple of the load of the busiest NIC.
using LinkLoadFunction = std::function<double(network::LinkId)>;

/// Renders one row per tier. In a tier with more than `max_boxes` nodes, adjacent nodes share a box, and one
/// line represents all links between two boxes. If `link_load` is set, each line is colored by the maximum
/// load of its links, and a legend is added.
Html render_topology_diagram(const network::Topology& topology, int max_boxes = 16,
                             const LinkLoadFunction& link_load = {});

}  // namespace fabricast::report
