// Collects a file's hosts, switches and cables, in any order, into a routable TopologyDescription.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::formats {

constexpr int kMaxGraphSwitches = 1 << 13;
constexpr int kMaxGraphCables = 1 << 21;

class CableList {
 public:
  explicit CableList(std::string file) : file_name_(std::move(file)) {}

  // add_host() and add_switch() return the node index for add_cable(). Hosts and switches each keep their
  // insertion order.
  int add_host(std::string name, int host_number);
  int add_switch(std::string name);
  /// Adds `cable`. Throws InputError at `line_number` for a self-loop, a host-to-host cable, or a second
  /// cable on a host.
  void add_cable(const Cable& cable, int line_number);

  /// Builds the TopologyDescription, omitting hosts without a cable. Throws InputError if the hosts are
  /// disconnected or the network exceeds the limits of validate_routing_cost().
  TopologyDescription build_topology_description(std::string format, Warnings& warnings) const;

 private:
  struct Device {
    std::string name;
    bool is_host = false;
    int host_number = 0;
    /// Line number of a host's cable; 0 if the host has no cable.
    int cable_line_number = 0;
  };

  void validate_connectivity() const;

  std::string file_name_;
  std::vector<Device> devices_;
  std::vector<Cable> cables_;
};

}  // namespace fabricast::formats
