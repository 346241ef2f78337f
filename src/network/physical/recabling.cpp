#include "network/physical/recabling.hpp"

#include <algorithm>
#include <vector>

namespace fabricast::network {
namespace {

/// Returns each neighbour of `node_id` once, with its link count.
std::vector<std::pair<NodeId, int>> get_link_bundles(const Topology& topology, NodeId node_id) {
  std::vector<std::pair<NodeId, int>> bundles;
  const LinkRange ports = topology.get_node(node_id).links;
  for (int port = 0; port < ports.count; ++port) {
    const NodeId to = topology.get_link(ports[port]).to;
    if (bundles.empty() || bundles.back().first != to) bundles.emplace_back(to, 0);
    ++bundles.back().second;
  }
  return bundles;
}

}  // namespace

std::int64_t count_cables_to_move(const Topology& before, const Topology& after) {
  IdVector<NodeId, NodeId> node_mapping(before.get_nodes().size());
  for (int nic = 0; nic < std::min(before.get_nic_count(), after.get_nic_count()); ++nic)
    node_mapping[NodeId(nic)] = NodeId(nic);
  std::vector<NodeId> switches;
  switches.reserve(before.get_nodes().size());
  for (int index = before.get_nic_count(); index < before.get_nodes().size(); ++index)
    switches.emplace_back(index);
  std::ranges::stable_sort(switches, {}, [&](NodeId id) { return before.get_node(id).tier; });

  IdVector<NodeId, char> is_mapped(after.get_nodes().size());
  IdVector<NodeId, int> retained_by_candidate(after.get_nodes().size());
  std::int64_t retained_count = 0;
  std::vector<NodeId> candidates;
  for (const NodeId old_switch : switches) {
    // Each cable is counted once, when its second endpoint is mapped.
    for (const auto& [peer, old_link_count] : get_link_bundles(before, old_switch)) {
      if (!node_mapping[peer].is_valid()) continue;
      for (const auto& [candidate, new_link_count] : get_link_bundles(after, node_mapping[peer])) {
        if (is_mapped[candidate] != 0 || after.get_node(candidate).tier != before.get_node(old_switch).tier)
          continue;
        if (retained_by_candidate[candidate] == 0) candidates.push_back(candidate);
        retained_by_candidate[candidate] += std::min(old_link_count, new_link_count);
      }
    }
    if (candidates.empty()) continue;
    node_mapping[old_switch] =
        *std::ranges::max_element(candidates, {}, [&](NodeId id) { return retained_by_candidate[id]; });
    is_mapped[node_mapping[old_switch]] = 1;
    retained_count += retained_by_candidate[node_mapping[old_switch]];
    for (const NodeId candidate : candidates) retained_by_candidate[candidate] = 0;
    candidates.clear();
  }
  return before.get_links().size() / 2 - retained_count;
}

}  // namespace fabricast::network
