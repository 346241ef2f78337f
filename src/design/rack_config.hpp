// Derives the rack space and power requirements of a network's servers and switches.
#pragma once

#include "design/network_design.hpp"

namespace fabricast::design {

/// Returns the fastest link rate of an imported topology that mixes rates; otherwise nullopt.
std::optional<Rate> find_max_imported_rate(const NetworkDesign& design);
/// Returns the port rate used to select the design's switches.
Rate get_switch_port_rate(const NetworkDesign& design);

/// Returns the server and switch footprints of `design`. Racks are planned before the media are selected, so
/// each footprint includes the power of one module per cage.
network::RackLayoutConfig make_rack_config(const Scenario& scenario, const Fabric& fabric,
                                           const NetworkDesign& design);

/// Returns `fabric.cable_length_in_latency`, or nullopt if `fabric.is_instant` or if the scenario specifies
/// its own delays or cable lengths.
std::optional<Length> find_included_cable_length(const Scenario& scenario, const Fabric& fabric);

}  // namespace fabricast::design
