// Sizes each generated topology for a cluster and a fabric's switches.
#pragma once

#include "design/network_design.hpp"

namespace fabricast::design {

/// Returns the minimum number of planes that the fabric needs for a NIC of `nic_rate`.
int compute_min_plane_count(const Fabric& fabric, Rate nic_rate);
/// Returns the port count of the fabric's switch for links of `rate`.
int compute_switch_radix(const Scenario& scenario, const Fabric& fabric, Rate rate);

NetworkDesign design_generated_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

}  // namespace fabricast::design
