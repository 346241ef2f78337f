// Builds networks from copies of one plane, whose NICs represent NIC ports.
//
//   multi-plane      one plane per NIC port
//   rail-only        one plane per NIC of a server; the planes are not connected
//   dual top-of-rack one plane, with two consecutive ports per NIC
//
// A multi-port NIC is two nodes: the NIC, and an internal switch that is connected to it at the full NIC rate
// and distributes packets over the ports. Nodes are numbered NICs first, then internal switches, then the
// planes' switches.
#pragma once

#include "network/topology/topology.hpp"

namespace fabricast::network {

struct Planes {
  int plane_count = 1;
  int ports_per_nic = 1;

  bool is_single_plane_single_port() const { return plane_count == 1 && ports_per_nic == 1; }
  bool has_isolated_rails() const { return plane_count > ports_per_nic; }

  struct Endpoint {
    int plane_index = 0;
    NicId plane_nic;
  };
  Endpoint get_endpoint(NicId nic, int port) const {
    const int port_index = nic.get_index() * ports_per_nic + port;
    return {port_index % plane_count, NicId(port_index / plane_count)};
  }
};

Topology build_planes(const Topology& plane, Planes planes);

}  // namespace fabricast::network
