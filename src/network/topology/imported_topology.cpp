#include "network/topology/imported_topology.hpp"

#include <algorithm>
#include <tuple>

#include "network/topology/clos.hpp"

namespace fabricast::network {
namespace {

Topology build_imported_tree(const TopologyDescription& description) {
  const Topology uniform_clos = build_clos(to_clos_shape(description), description.host_rate);
  IdVector<LinkId, Link> links = uniform_clos.get_links();
  for (Link& link : links) {
    const int receiver_tier = uniform_clos.get_node(link.to).tier;
    const TierDescription& upper_tier =
        description.tree_tiers[std::max(uniform_clos.get_node(link.from).tier, receiver_tier) - 1];
    link.rate = upper_tier.rate;
    link.delay = upper_tier.link_latency +
                 (receiver_tier > 0 ? description.tree_tiers[receiver_tier - 1].switch_latency : Duration());
  }
  return {uniform_clos.get_nic_count(), uniform_clos.get_nodes(), std::move(links), description.has_delays};
}

/// A node's adjacent switches, sorted and distinct, and its NIC count.
struct NodeAdjacency {
  std::vector<NodeId> adjacent_switches;
  int nic_count = 0;
};

IdVector<NodeId, NodeAdjacency> compute_adjacency(int nic_count, int node_count,
                                                  const IdVector<LinkId, Link>& links) {
  IdVector<NodeId, NodeAdjacency> adjacency(node_count);
  for (const Link& link : links) {
    NodeAdjacency& entry = adjacency[link.from];
    if (link.to.get_index() < nic_count) {
      ++entry.nic_count;
    } else if (link.from.get_index() >= nic_count &&
               (entry.adjacent_switches.empty() || entry.adjacent_switches.back() != link.to)) {
      entry.adjacent_switches.push_back(link.to);
    }
  }
  return adjacency;
}

/// Returns true if `node` has NICs and fewer than two adjacent switches have at least twice its `nic_count`.
/// The second condition excludes spines with attached management hosts.
bool is_leaf_switch(NodeId node, const IdVector<NodeId, NodeAdjacency>& adjacency) {
  const auto has_more_nics = [&](NodeId peer) {
    return adjacency[peer].nic_count >= 2 * adjacency[node].nic_count;
  };
  return adjacency[node].nic_count > 0 &&
         std::ranges::count_if(adjacency[node].adjacent_switches, has_more_nics) < 2;
}

/// Changes a node from tier 3 to tier 1 if one leaf is adjacent to all of its neighbours. assign_tiers()
/// initially assigns tier 3 to a leaf without NICs.
void reclassify_empty_leaves(IdVector<NodeId, Node>& nodes,
                             const IdVector<NodeId, NodeAdjacency>& adjacency) {
  for (int index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[NodeId(index)];
    const std::vector<NodeId>& peers = adjacency[NodeId(index)].adjacent_switches;
    const auto is_covering_leaf = [&](NodeId other) {
      return nodes[other].tier == 1 && std::ranges::includes(adjacency[other].adjacent_switches, peers);
    };
    if (node.tier == 3 && std::ranges::any_of(adjacency[peers.front()].adjacent_switches, is_covering_leaf))
      node.tier = 1;
  }
}

/// Assigns each switch a tier by its distance from the nearest leaf. A switch that is unreachable from every
/// leaf is assigned the leaf tier.
void assign_tiers(int nic_count, IdVector<NodeId, Node>& nodes, const IdVector<LinkId, Link>& links) {
  const auto adjacency = compute_adjacency(nic_count, nodes.size(), links);
  std::vector<NodeId> reached;
  for (int index = nic_count; index < nodes.size(); ++index) {
    if (is_leaf_switch(NodeId(index), adjacency)) nodes[reached.emplace_back(index)].tier = 1;
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const NodeId current = reached[next];
    for (const NodeId peer : adjacency[current].adjacent_switches) {
      if (nodes[peer].tier == 0) nodes[reached.emplace_back(peer)].tier = nodes[current].tier + 1;
    }
  }
  reclassify_empty_leaves(nodes, adjacency);
  for (int index = nic_count; index < nodes.size(); ++index)
    nodes[NodeId(index)].tier = std::max(1, nodes[NodeId(index)].tier);
}

/// Returns (from, to, cable index) tuples in the order of the graph's links.
std::vector<std::tuple<int, int, int>> list_directed_cables(const TopologyDescription& description) {
  std::vector<std::tuple<int, int, int>> directed_links;
  directed_links.reserve(2 * description.cables.size());
  for (int index = 0; index < std::ssize(description.cables); ++index) {
    const Cable& cable = description.cables[index];
    directed_links.emplace_back(cable.node_a, cable.node_b, index);
    directed_links.emplace_back(cable.node_b, cable.node_a, index);
  }
  std::ranges::sort(directed_links);
  return directed_links;
}

Topology build_imported_graph(const TopologyDescription& description) {
  IdVector<NodeId, Node> nodes(description.node_names.size());
  IdVector<LinkId, Link> links;
  std::vector<LinkId> reverse_by_cable(description.cables.size());
  for (const auto& [from, to, index] : list_directed_cables(description)) {
    const Cable& cable = description.cables[index];
    const LinkId reverse_link = reverse_by_cable[index];
    const LinkId link = reverse_by_cable[index] =
        links.add({NodeId(from), NodeId(to), reverse_link, cable.rate, cable.delay});
    if (reverse_link.is_valid()) links[reverse_link].reverse = link;
    LinkRange& ports = nodes[NodeId(from)].links;
    if (ports.count++ == 0) ports.first = link;
  }
  assign_tiers(description.host_count, nodes, links);
  return {description.host_count, std::move(nodes), std::move(links), description.has_delays,
          description.node_names};
}

}  // namespace

ClosShape to_clos_shape(const TopologyDescription& description) {
  ClosShape shape{.nic_count = description.host_count};
  ClosTier previous_tier{.group_count = description.host_count, .up_port_count = 1};
  for (const TierDescription& tier : description.tree_tiers) {
    const int child_count = tier.down_port_count / tier.parallel_link_count;
    previous_tier = {
        previous_tier.group_count / child_count,
        previous_tier.switches_per_group * previous_tier.up_port_count / tier.parallel_link_count,
        child_count, tier.parallel_link_count, tier.up_port_count};
    shape.tiers.push_back(previous_tier);
  }
  return shape;
}

Topology build_imported_topology(const TopologyDescription& description) {
  return description.tree_tiers.empty() ? build_imported_graph(description)
                                        : build_imported_tree(description);
}

std::vector<LinkId> map_cables_to_links(const TopologyDescription& description) {
  std::vector<LinkId> links(description.cables.size());
  int link = 0;
  for (const auto& [from, to, index] : list_directed_cables(description)) {
    if (from == description.cables[index].node_a) links[index] = LinkId(link);
    ++link;
  }
  return links;
}

}  // namespace fabricast::network
