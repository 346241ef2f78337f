#include "network/topology/imported_topology.hpp"

#include <gmock/gmock.h>

#include "network/routing/clos_routes.hpp"
#include "network/routing/shortest_routes.hpp"
#include "network/topology/clos.hpp"
#include "network/topology/tier_counts.hpp"

namespace fabricast::network {
namespace {

constexpr Rate kImportedLinkRate = gigabits_per_second(100);

/// Two pods of two leaves each. Spines connect to the cores by pairs of parallel half-rate links.
TopologyDescription make_three_tier_description() {
  return {.host_count = 8,
          .host_rate = kImportedLinkRate,
          .tree_tiers = {{2, 2, 1, kImportedLinkRate, nanoseconds(100), nanoseconds(1)},
                         {2, 4, 1, kImportedLinkRate, nanoseconds(200), nanoseconds(2)},
                         {4, 0, 2, kImportedLinkRate / 2, nanoseconds(400), nanoseconds(4)}}};
}

/// Host i is attached to switch i, which is node `switch_count` + i.
Topology make_one_host_per_switch_graph(int switch_count, const std::vector<std::pair<int, int>>& pairs) {
  TopologyDescription description{.host_count = switch_count};
  for (int node = 0; node < 2 * switch_count; ++node)
    description.node_names.push_back("n" + std::to_string(node));
  for (int host = 0; host < switch_count; ++host)
    description.cables.push_back({switch_count + host, host, kImportedLinkRate});
  for (const auto& [a, b] : pairs)
    description.cables.push_back({switch_count + a, switch_count + b, kImportedLinkRate});
  return build_imported_topology(description);
}

Topology make_ring_topology(int switch_count) {
  std::vector<std::pair<int, int>> pairs(switch_count);
  for (int i = 0; i < switch_count; ++i) pairs[i] = {i, (i + 1) % switch_count};
  return make_one_host_per_switch_graph(switch_count, pairs);
}

std::vector<LinkId> to_link_vector(const NextHopSet& next_hops) {
  std::vector<LinkId> links(next_hops.count);
  for (int i = 0; i < next_hops.count; ++i) links[i] = next_hops[i];
  return links;
}

std::vector<LinkId> get_static_path(const Topology& topology, const Routes& routes, int from, int to) {
  std::vector<LinkId> path;
  walk_path(
      topology, NicId(from), NicId(to),
      [&](NodeId node_id) { return routes.get_static_next_hop(node_id, NicId(to)); },
      [&](LinkId link) { path.push_back(link); });
  return path;
}

TEST(ImportedTree, LinkHasTierRateAndReceivingSwitchDelay) {
  const Topology topology = build_imported_topology(make_three_tier_description());
  std::vector<double> delays;
  std::vector<double> rates;
  for (const LinkId link :
       get_static_path(topology, ClosRoutes(to_clos_shape(make_three_tier_description()), topology), 0, 7)) {
    delays.push_back(topology.get_link(link).delay / nanoseconds(1));
    rates.push_back(topology.get_link(link).rate / kImportedLinkRate);
  }
  EXPECT_TRUE(topology.has_delays());
  EXPECT_THAT(delays, testing::ElementsAre(101, 202, 404, 402, 201, 100));
  EXPECT_THAT(rates, testing::ElementsAre(1, 1, 0.5, 0.5, 1, 1));
}

TEST(ImportedTree, TierCountsMatchForShapeAndGraph) {
  for (const auto& tiers : {count_tiers(to_clos_shape(make_three_tier_description())),
                            count_tiers(build_imported_topology(make_three_tier_description()))}) {
    EXPECT_THAT(tiers, testing::ElementsAre(testing::FieldsAre(4, 2, 2, 4, 8, 0),
                                            testing::FieldsAre(4, 2, 4, 6, 8, 0),
                                            testing::FieldsAre(4, 4, 0, 4, 16, 0)));
  }
}

TEST(NodeNames, AreNumberedPerTierAndRoundTrip) {
  const Topology topology = build_imported_topology(make_three_tier_description());
  EXPECT_EQ(topology.get_node_name(NodeId(3)), "nic3");
  EXPECT_EQ(topology.get_node_name(NodeId(8)), "leaf0");
  EXPECT_EQ(topology.get_node_name(NodeId(14)), "spine2");
  EXPECT_EQ(topology.get_node_name(NodeId(17)), "core1");
  for (int node = 0; node < topology.get_nodes().size(); ++node)
    EXPECT_EQ(topology.find_node(topology.get_node_name(NodeId(node))), NodeId(node));
  EXPECT_EQ(topology.find_node("Leaf1"), NodeId(9));
  for (const char* name : {"", "leaf", "leaf4", "leaf-1", "leaf1x", "core99999999999", "switch8"})
    EXPECT_FALSE(topology.find_node(name).is_valid()) << name;
  EXPECT_EQ(make_ring_topology(3).find_node("N4"), NodeId(4));
  EXPECT_FALSE(make_ring_topology(3).find_node("leaf0").is_valid());
}

TEST(ShortestRoutes, MatchClosRoutesOnFullFatTree) {
  const ClosShape shape = design_clos({TopologyKind::FatTree, 54, 1, 6, {}});
  ASSERT_EQ(shape.tiers.size(), 3);
  const Topology topology = build_clos(shape, kImportedLinkRate);
  const ClosRoutes clos_routes(shape, topology);
  const ShortestRoutes table_routes(topology);
  for (int node_id = shape.nic_count; node_id < topology.get_nodes().size(); ++node_id) {
    for (int to = 0; to < shape.nic_count; ++to) {
      ASSERT_EQ(to_link_vector(table_routes.get_next_hops(NodeId(node_id), NicId(to))),
                to_link_vector(clos_routes.get_next_hops(NodeId(node_id), NicId(to))));
    }
  }
  for (int to = 1; to < shape.nic_count; ++to)
    EXPECT_EQ(get_static_path(topology, table_routes, 0, to), get_static_path(topology, clos_routes, 0, to));
}

TEST(ShortestRoutes, UseShorterDirectionInRing) {
  const Topology ring = make_ring_topology(5);
  const ShortestRoutes routes(ring);
  for (int from = 0; from < 5; ++from) {
    const std::vector<LinkId> path = get_static_path(ring, routes, from, (from + 2) % 5);
    ASSERT_EQ(path.size(), 4);
    EXPECT_EQ(ring.get_link(path[1]).to, NodeId(5 + (from + 1) % 5));
  }
  EXPECT_THAT(count_tiers(ring), testing::ElementsAre(testing::FieldsAre(5, 1, 2, 3, 5, 5)));
  EXPECT_EQ(ShortestRoutes(make_ring_topology(4)).get_next_hops(NodeId(4), NicId(2)).count, 2);
}

TEST(ShortestRoutes, NextHopsMatchFloydWarshallOnRandomGraphs) {
  constexpr int kSwitchCount = 12;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed, "graph");
    std::vector<std::pair<int, int>> pairs;
    std::vector hops(kSwitchCount, std::vector(kSwitchCount, kSwitchCount));
    for (int i = 0; i < 2 * kSwitchCount; ++i) {
      const int a = 1 + i % (kSwitchCount - 1);
      const int b = random.sample_index(a);
      pairs.emplace_back(a, b);
      hops[a][b] = hops[b][a] = 1;
      hops[a][a] = hops[b][b] = 0;
    }
    for (int via = 0; via < kSwitchCount; ++via) {
      for (auto& row : hops) {
        for (int to = 0; to < kSwitchCount; ++to) row[to] = std::min(row[to], row[via] + hops[via][to]);
      }
    }
    const Topology topology = make_one_host_per_switch_graph(kSwitchCount, pairs);
    const ShortestRoutes routes(topology);
    for (int pair = 0; pair < kSwitchCount * kSwitchCount; ++pair) {
      const int from = pair / kSwitchCount;
      const int to = pair % kSwitchCount;
      const NodeId node_id(kSwitchCount + from);
      std::vector<LinkId> expected_links;
      for (int port = 0; port < topology.get_node(node_id).links.count; ++port) {
        const LinkId link = topology.get_node(node_id).links[port];
        ASSERT_EQ(topology.get_link(topology.get_link(link).reverse).reverse, link);
        const int peer = topology.get_link(link).to.get_index();
        if (peer < kSwitchCount ? peer == to : hops[peer - kSwitchCount][to] < hops[from][to])
          expected_links.push_back(link);
      }
      ASSERT_EQ(to_link_vector(routes.get_next_hops(node_id, NicId(to))), expected_links);
      ASSERT_THAT(expected_links, testing::Contains(routes.get_static_next_hop(node_id, NicId(to))));
    }
  }
}

}  // namespace
}  // namespace fabricast::network
