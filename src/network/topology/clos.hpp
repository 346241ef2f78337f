#pragma once

#include "network/topology/clos_shape.hpp"
#include "network/topology/topology.hpp"

namespace fabricast::network {

/// Builds a Clos topology. Switches are numbered by tier, then by group. A switch's ports are its downlinks
/// in child order, then its uplinks in parent order; parallel links are adjacent.
Topology build_clos(const ClosShape& shape, Rate rate);

}  // namespace fabricast::network
