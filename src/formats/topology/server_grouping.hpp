// Groups the adapters of a discovered cluster into GPU servers. Simulated servers are homogeneous, so other
// hosts remain in the network but are idle.
#pragma once

#include <string>
#include <vector>

#include "formats/topology/topology_import.hpp"

namespace fabricast::formats {

struct HostPort {
  /// Host name; empty if unknown.
  std::string host;
  /// Adapter and port name on the host.
  std::string label;
  Rate rate;
  /// `leaf_id` is equal for ports on one switch; `pod_id` is equal for ports whose switches have a common
  /// neighbour.
  int leaf_id = 0;
  int pod_id = 0;
};

struct ServerGrouping {
  /// Permutation of all port indices: the ports of each server, with servers in cabling order, followed by
  /// the idle ports.
  std::vector<int> port_order;
  int server_count = 0;
  int nics_per_server = 1;
  /// Description of the grouping, for reports.
  std::string grouping_description;
};

ServerGrouping group_into_servers(const std::vector<HostPort>& ports, const TopologyImportHints& hints,
                                  const std::string& path);

}  // namespace fabricast::formats
