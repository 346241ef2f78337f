#include "network/routing/up_down.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

namespace fabricast::network {
namespace {

constexpr double kUnroutableLinkLoad = std::numeric_limits<double>::infinity();

/// Orders switches by `get_level`, breaking ties by node index.
template <class Level>
SwitchRanks rank_switches_by(const Topology& topology, Level get_level) {
  std::vector<int> order(topology.get_nodes().size() - topology.get_nic_count());
  std::ranges::iota(order | std::views::reverse, topology.get_nic_count());
  std::ranges::stable_sort(order, {}, [&](int node) { return get_level(NodeId(node)); });
  SwitchRanks ranks(topology.get_nodes().size());
  for (int rank = 0; rank < std::ssize(order); ++rank) ranks[NodeId(order[rank])] = rank + 1;
  return ranks;
}

SwitchRanks rank_switches_from_root(const Topology& topology, NodeId root) {
  const SwitchRanks no_ranks;
  PathSearch search(topology, no_ranks);
  search.search_paths_to(root);
  return rank_switches_by(topology, [&](NodeId node) { return -search.get_distance(node); });
}

/// Returns the maximum link load divided by link rate, under all-to-all traffic split evenly over all paths.
double compute_max_link_load(const Topology& topology, const std::vector<LeafSwitch>& leaves,
                             const SwitchRanks& ranks) {
  PathSearch search(topology, ranks);
  IdVector<LinkId, double> loads(topology.get_links().size());
  IdVector<NodeId, double> transit_load(topology.get_nodes().size());
  for (const LeafSwitch& to : leaves) {
    search.search_paths_to(to.node);
    for (const LeafSwitch& from : leaves) {
      if (search.get_distance(from.node) < 0) return kUnroutableLinkLoad;
      transit_load[from.node] = static_cast<double>(from.nic_links.size() * to.nic_links.size());
    }
    for (const NodeId switch_id : std::views::reverse(search.get_reached_switches())) {
      const double incoming_load = std::exchange(transit_load[switch_id], 0);
      for (const LinkId link : search.get_next_hops(switch_id)) {
        const double load_per_link =
            incoming_load / static_cast<double>(search.get_next_hops(switch_id).size());
        loads[link] += load_per_link / topology.get_link(link).rate.count();
        transit_load[topology.get_link(link).to] += load_per_link;
      }
    }
  }
  return std::ranges::max(loads);
}

/// Returns the leaf of NIC 0 and, per tier up to kMaxRootTier, the two switches with the most switch
/// neighbours. On a fat tree a leaf root is optimal, because all spines then rank above all other leaves.
std::vector<NodeId> find_candidate_roots(const Topology& topology) {
  constexpr int kMaxRootTier = 3;
  std::map<int, std::set<std::pair<std::ptrdiff_t, NodeId>>> by_tier;
  for (int index = topology.get_nic_count(); index < topology.get_nodes().size(); ++index) {
    const Node& node = topology.get_node(NodeId(index));
    std::set<NodeId> peers;
    for (int port = 0; port < node.links.count; ++port) {
      if (const NodeId peer = topology.get_link(node.links[port]).to; !topology.is_nic(peer))
        peers.insert(peer);
    }
    by_tier[std::min(node.tier, kMaxRootTier)].emplace(-std::ssize(peers), index);
  }
  std::vector<NodeId> roots{topology.get_link(topology.get_uplink(NicId(0))).to};
  for (const auto& [tier, switches] : by_tier) {
    for (const auto& [peers, node] : switches | std::views::take(2)) roots.push_back(node);
  }
  return roots;
}

}  // namespace

bool is_strictly_tiered(const Topology& topology) {
  return std::ranges::none_of(topology.get_links(), [&](const Link& link) {
    return topology.get_node(link.from).tier == topology.get_node(link.to).tier;
  });
}

SwitchRanks compute_up_down_ranks(const Topology& topology) {
  const std::vector<LeafSwitch> leaves = find_leaf_switches(topology);
  SwitchRanks best = rank_switches_by(topology, [&](NodeId node) { return topology.get_node(node).tier; });
  double min_load = compute_max_link_load(topology, leaves, best);
  if (min_load < kUnroutableLinkLoad && is_strictly_tiered(topology)) return best;
  for (const NodeId root : find_candidate_roots(topology)) {
    SwitchRanks ranks = rank_switches_from_root(topology, root);
    // Requires a relative improvement of 1e-9 over `min_load`, so that rounding errors do not break ties.
    if (const double load = compute_max_link_load(topology, leaves, ranks); load < min_load * (1 - 1e-9)) {
      min_load = load;
      best = std::move(ranks);
    }
  }
  return best;
}

double compute_detour_fraction(const Topology& topology, const SwitchRanks& ranks) {
  const std::vector<LeafSwitch> leaves = find_leaf_switches(topology);
  const SwitchRanks no_ranks;
  PathSearch unrestricted_search(topology, no_ranks);
  PathSearch up_down_search(topology, ranks);
  double detour_pair_count = 0;
  for (const LeafSwitch& to : leaves) {
    unrestricted_search.search_paths_to(to.node);
    up_down_search.search_paths_to(to.node);
    for (const LeafSwitch& from : leaves) {
      if (up_down_search.get_distance(from.node) > unrestricted_search.get_distance(from.node))
        detour_pair_count += static_cast<double>(from.nic_links.size() * to.nic_links.size());
    }
  }
  return detour_pair_count / topology.get_nic_count() / std::max(1, topology.get_nic_count() - 1);
}

}  // namespace fabricast::network
