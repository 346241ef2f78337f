// Physical installation of one network: topology, rack layout and cable plan.
#pragma once

#include "design/network_design.hpp"
#include "network/physical/cable_plan.hpp"

namespace fabricast::design {

/// The plane, rack layout and cable plan of a packet-switched network; an OCS torus has none. The fabric must
/// outlive the Installation.
struct Installation {
  /// Throws InputError if a rack cannot hold a server or a switch, or if a link has no compatible parts.
  Installation(const Scenario& scenario, const Fabric& fabric, const NetworkDesign& design);
  /// Not movable: the members hold references to each other.
  Installation(Installation&&) = delete;

  network::Topology plane;
  network::RackLayout rack_layout;
  network::CablePlan cable_plan;
};

}  // namespace fabricast::design
