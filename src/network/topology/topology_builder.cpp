#include "network/topology/topology_builder.hpp"

#include "network/topology/imported_topology.hpp"

namespace fabricast::network {

TopologyBuilder::TopologyBuilder(int nic_count, Rate rate)
    : switch_link_rate_(rate), tier_by_node_(nic_count) {
  description_.host_count = nic_count;
  description_.has_delays = false;
  for (int nic = 0; nic < nic_count; ++nic) description_.node_names.push_back("nic" + std::to_string(nic));
}

void TopologyBuilder::add_switch(std::string name, int tier) {
  description_.node_names.push_back(std::move(name));
  tier_by_node_.push_back(tier);
}

void TopologyBuilder::attach_nic(NicId nic, int switch_index, Rate rate) {
  description_.cables.push_back({nic.get_index(), description_.host_count + switch_index, rate});
}

void TopologyBuilder::connect_switches(int a, int b, int parallel_link_count) {
  description_.cables.insert(description_.cables.end(), parallel_link_count,
                             {description_.host_count + a, description_.host_count + b, switch_link_rate_});
}

/// Overwrites the inferred tiers with `tier_by_node_`, so a switch without NICs retains its declared tier.
Topology TopologyBuilder::build_topology() && {
  const Topology graph = build_imported_topology(description_);
  IdVector<NodeId, Node> nodes = graph.get_nodes();
  for (int node = 0; node < nodes.size(); ++node) nodes[NodeId(node)].tier = tier_by_node_[node];
  return {graph.get_nic_count(), std::move(nodes), graph.get_links(), false,
          std::move(description_.node_names)};
}

}  // namespace fabricast::network
