// Accumulates the switches and cables of a generated topology, in any order.
#pragma once

#include <string>
#include <vector>

#include "network/topology/topology.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::network {

class TopologyBuilder {
 public:
  /// `rate` is the rate of inter-switch links.
  TopologyBuilder(int nic_count, Rate rate);

  /// Adds a switch named `name` in `tier`. Switch indices start at 0 and follow call order.
  void add_switch(std::string name, int tier);
  void attach_nic(NicId nic, int switch_index, Rate rate);
  void connect_switches(int a, int b, int parallel_link_count = 1);
  /// Returns the Topology, with each switch's links sorted by peer node.
  Topology build_topology() &&;

 private:
  TopologyDescription description_;
  Rate switch_link_rate_;
  std::vector<int> tier_by_node_;
};

}  // namespace fabricast::network
