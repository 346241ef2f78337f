#include "network/routing/up_down.hpp"

#include <gtest/gtest.h>

#include <set>

#include "network/routing/shortest_routes.hpp"
#include "network/routing/subnet_manager.hpp"
#include "network/topology/clos.hpp"
#include "network/topology/imported_topology.hpp"

namespace fabricast::network {
namespace {

using SwitchPairs = std::vector<std::pair<int, int>>;

/// Host h is attached to switch `switch_by_host[h]`.
Topology make_switch_graph(int switch_count, const std::vector<int>& switch_by_host,
                           const SwitchPairs& pairs) {
  constexpr Rate kRate = gigabits_per_second(100);
  const int host_count = static_cast<int>(switch_by_host.size());
  TopologyDescription description{.host_count = host_count,
                                  .node_names = std::vector<std::string>(host_count + switch_count)};
  for (int host = 0; host < host_count; ++host)
    description.cables.push_back({host, host_count + switch_by_host[host], kRate});
  for (const auto& [a, b] : pairs) description.cables.push_back({host_count + a, host_count + b, kRate});
  return build_imported_topology(description);
}

Topology make_random_switch_graph(std::uint64_t seed) {
  Random random(seed, "graph");
  const int switch_count = 3 + random.sample_index(12);
  SwitchPairs pairs;
  for (int i = 0, cable_count = switch_count - 1 + random.sample_index(2 * switch_count); i < cable_count;
       ++i) {
    const int a = 1 + i % (switch_count - 1);
    pairs.emplace_back(a, random.sample_index(a));
  }
  std::vector<int> switch_by_host(2 + random.sample_index(20));
  for (int& switch_index : switch_by_host) switch_index = random.sample_index(switch_count);
  return make_switch_graph(switch_count, switch_by_host, pairs);
}

/// Returns true if the channel dependency graph of `routes` has a cycle. Repeatedly removes dependencies on
/// links that have no dependencies; any remaining dependency implies a cycle.
bool has_cyclic_channel_dependency(const Topology& topology, const Routes& routes) {
  std::set<std::pair<LinkId, LinkId>> dependencies;
  for (int to = 0; to < topology.get_nic_count(); ++to) {
    std::set<LinkId> visited;
    std::vector<LinkId> pending;
    pending.reserve(topology.get_nic_count());
    for (int from = 0; from < topology.get_nic_count(); ++from)
      pending.push_back(topology.get_uplink(NicId(from)));
    while (!pending.empty()) {
      const LinkId link = pending.back();
      pending.pop_back();
      if (topology.is_nic(topology.get_link(link).to) || !visited.insert(link).second) continue;
      const NextHopSet next_hops = routes.get_next_hops(topology.get_link(link).to, NicId(to));
      EXPECT_GT(next_hops.count, 0);
      for (int i = 0; i < next_hops.count; ++i)
        dependencies.emplace(link, pending.emplace_back(next_hops[i]));
    }
  }
  while (true) {
    std::set<LinkId> dependent_links;
    for (const auto& dependency : dependencies) dependent_links.insert(dependency.first);
    if (std::erase_if(dependencies, [&](const auto& dependency) {
          return !dependent_links.contains(dependency.second);
        }) == 0)
      return !dependencies.empty();
  }
}

TEST(UpDown, IsDeadlockFreeOnRandomGraphsUnlikeShortestPaths) {
  int shortest_path_deadlock_count = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const Topology topology = make_random_switch_graph(seed);
    const SwitchRanks ranks = compute_up_down_ranks(topology);
    ASSERT_FALSE(has_cyclic_channel_dependency(topology, ShortestRoutes(topology, ranks))) << seed;
    for (const auto build_tables : {build_up_down_tables, build_fat_tree_tables}) {
      const TableTrace trace = trace_tables(topology, build_tables(topology, ranks));
      ASSERT_TRUE(trace.broken_routes.empty() && trace.credit_loop.empty()) << seed;
    }
    const ForwardingTables shortest_path_tables = build_forwarding_tables(topology, ShortestRoutes(topology));
    const bool has_loop = !trace_tables(topology, shortest_path_tables).credit_loop.empty();
    ASSERT_EQ(has_loop, has_cyclic_channel_dependency(topology, TableRoutes(shortest_path_tables))) << seed;
    if (has_loop) ++shortest_path_deadlock_count;
  }
  EXPECT_GT(shortest_path_deadlock_count, 0);
}

TEST(UpDown, PreservesTreePathsWithSpineHostsAndEmptyLeaf) {
  SwitchPairs pairs;
  for (int link = 0; link < 12; ++link) pairs.emplace_back(link / 3, 4 + link % 3);
  const Topology topology = make_switch_graph(7, {0, 0, 0, 1, 1, 1, 2, 2, 2, 4, 5}, pairs);
  for (int index = 0; index < 7; ++index)
    EXPECT_EQ(topology.get_node(NodeId(11 + index)).tier, index < 4 ? 1 : 2);
  const SwitchRanks ranks = compute_up_down_ranks(topology);
  EXPECT_EQ(compute_detour_fraction(topology, ranks), 0);
  const ShortestRoutes routes(topology, ranks);
  for (int leaf = 0; leaf < 3; ++leaf)
    EXPECT_EQ(routes.get_next_hops(NodeId(11 + leaf), NicId((3 * leaf + 3) % 9)).count, 3);
}

TEST(UpDown, DetoursTwoOfTwentyPathsInFiveSwitchRing) {
  const Topology ring = make_switch_graph(5, {0, 1, 2, 3, 4}, {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 0}});
  EXPECT_DOUBLE_EQ(compute_detour_fraction(ring, compute_up_down_ranks(ring)), 0.1);
}

TEST(FatTreeTables, ShiftPatternsUseDisjointLinks) {
  for (const int nic_count : {16, 32, 128}) {
    const Topology topology =
        build_clos(design_clos({TopologyKind::FatTree, nic_count, 1, 8, {}}), gigabits_per_second(100));
    const ForwardingTables tables = build_fat_tree_tables(topology, compute_up_down_ranks(topology));
    for (int shift = 1; shift < nic_count; ++shift) {
      std::set<LinkId> used;
      for (int from = 0; from < nic_count; ++from) {
        const NicId to((from + shift) % nic_count);
        walk_path(
            topology, NicId(from), to, [&](NodeId node) { return tables.get_entry(node, to); },
            [&](LinkId link) { ASSERT_TRUE(used.insert(link).second) << nic_count << " by " << shift; });
      }
    }
  }
}

}  // namespace
}  // namespace fabricast::network
