// A topology with server and NIC names, as required by export formats.
#pragma once

#include <string>
#include <vector>

#include "design/network_design.hpp"

namespace fabricast::design {

struct NamedNetwork {
  network::Topology topology;
  /// Per NIC: its server name (empty if the topology file gave none) and its device name within that server.
  std::vector<std::string> server_names;
  std::vector<std::string> nic_labels;
  /// Delay of every link, used if the topology has no per-link delays.
  Duration link_delay;
};

NamedNetwork make_named_network(const TopologyDescription& description);
NamedNetwork make_named_network(const Scenario& scenario, const Fabric& fabric, const NetworkDesign& design);

}  // namespace fabricast::design
