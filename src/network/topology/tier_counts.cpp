#include "network/topology/tier_counts.hpp"

#include <algorithm>

namespace fabricast::network {

std::vector<TierCount> count_tiers(const ClosShape& shape) {
  std::vector<TierCount> counts;
  std::int64_t cable_count = shape.nic_count;
  for (const ClosTier& tier : shape.tiers) {
    const int down_port_count = tier.child_count * tier.parallel_link_count;
    counts.push_back({tier.count_switches(), down_port_count, tier.up_port_count,
                      down_port_count + tier.up_port_count, cable_count});
    cable_count = tier.count_uplinks();
  }
  return counts;
}

std::vector<TierCount> count_tiers(const Topology& topology) {
  std::vector<TierCount> counts;
  for (const Node& node : topology.get_nodes()) {
    if (node.tier == 0) continue;
    if (node.tier > std::ssize(counts)) counts.resize(node.tier);
    TierCount& count = counts[node.tier - 1];
    int down_port_count = 0;
    for (int port = 0; port < node.links.count; ++port) {
      const Link& link = topology.get_link(node.links[port]);
      const int tier = topology.get_node(link.to).tier;
      if (tier < node.tier) ++down_port_count;
      if (tier == node.tier && link.from < link.to) ++count.intra_tier_link_count;
    }
    ++count.switch_count;
    count.max_down_ports = std::max(count.max_down_ports, down_port_count);
    count.max_up_ports = std::max(count.max_up_ports, node.links.count - down_port_count);
    count.max_ports = std::max(count.max_ports, node.links.count);
    count.downlink_count += down_port_count;
  }
  return counts;
}

}  // namespace fabricast::network
