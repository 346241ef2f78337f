#include "network/topology/clos.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <set>

#include "network/routing/clos_routes.hpp"
#include "support/hardware.hpp"

namespace fabricast::network {
namespace {

using testing::ElementsAre;

std::vector<std::int64_t> count_switches_by_tier(const ClosShape& shape) {
  std::vector<std::int64_t> counts;
  counts.reserve(shape.tiers.size());
  for (const ClosTier& tier : shape.tiers) counts.push_back(tier.count_switches());
  return counts;
}

ClosShape design_rail_clos(int server_count, int radix, std::vector<double> oversubscription = {}) {
  return design_clos({TopologyKind::Rail, server_count, 8, radix, std::move(oversubscription)});
}

ClosRequest generate_clos_request() {
  const auto ratio = rc::gen::element(1.0, 1.0, 1.5, 2.0, 7.0);
  return {*rc::gen::element(TopologyKind::Rail, TopologyKind::FatTree),
          *rc::gen::inRange(1, 150),
          *rc::gen::element(1, 2, 3, 4, 8),
          *rc::gen::element(4, 7, 8, 16, 40, 64),
          {*ratio, *ratio}};
}

// NVIDIA's DGX SuperPOD reference architectures for H100, B200 (64 ports) and B300 (144 ports).
TEST(ClosShape, ReproducesTheSuperPodTables) {
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(31, 64)), ElementsAre(8, 4));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(95, 64)), ElementsAre(24, 16));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(256, 64)), ElementsAre(64, 32));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(512, 64)), ElementsAre(128, 128, 64));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(2048, 64)), ElementsAre(512, 512, 256));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(288, 144)), ElementsAre(32, 18));
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(1296, 144)), ElementsAre(144, 72));
  EXPECT_EQ(design_rail_clos(31, 64).count_switch_links(), 256);
  EXPECT_EQ(design_rail_clos(95, 64).count_switch_links(), 768);
  EXPECT_EQ(design_rail_clos(127, 64).count_switch_links(), 1024);
}

TEST(ClosShape, AddsTierWhenRadixIsExceeded) {
  EXPECT_EQ(design_rail_clos(8, 64).count_switches(), 1);
  EXPECT_EQ(design_rail_clos(8192, 64).tiers.size(), 3);  // 64^3 / 4 NICs
  EXPECT_EQ(design_rail_clos(8193, 64).tiers.size(), 4);
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(16384, 64)), ElementsAre(4096, 4096, 4096, 2048));
}

TEST(ClosShape, SmallClustersShareLeavesBetweenRails) {
  EXPECT_THAT(count_switches_by_tier(design_rail_clos(32, 128)), ElementsAre(4, 2));
}

TEST(ClosShape, AppliesRequestedOversubscriptionPerTier) {
  const ClosShape shape = design_rail_clos(4608, 64, {3, 7});
  ASSERT_EQ(shape.tiers.size(), 3);
  EXPECT_DOUBLE_EQ(shape.tiers[0].get_oversubscription(), 3);
  EXPECT_NEAR(shape.tiers[1].get_oversubscription(), 7, 0.2);
  EXPECT_DOUBLE_EQ(design_clos({TopologyKind::FatTree, 32, 8, 64, {2}}).tiers[0].get_oversubscription(), 2);
}

RC_GTEST_PROP(Clos, TopologyRespectsRadixAndMatchesShapeCounts, ()) {
  const ClosRequest request = generate_clos_request();
  const ClosShape shape = design_clos(request);
  const Topology topology = build_clos(shape, Rate(1));
  RC_ASSERT(topology.get_nodes().size() == shape.nic_count + shape.count_switches());
  RC_ASSERT(topology.get_links().size() == 2 * (shape.nic_count + shape.count_switch_links()));
  for (const Node& node : topology.get_nodes()) RC_ASSERT(node.links.count <= request.radix);
  for (const Link& link : topology.get_links()) {
    RC_ASSERT(link.reverse.is_valid());
    RC_ASSERT(topology.get_link(link.reverse).to == link.from);
  }
}

RC_GTEST_PROP(ClosRoutes, EveryPathGoesUpThenDownToDestination, ()) {
  const ClosShape shape = design_clos(generate_clos_request());
  RC_PRE(shape.nic_count > 1);
  const Topology topology = build_clos(shape, Rate(1));
  const ClosRoutes routes(shape, topology);
  Random random(*rc::gen::arbitrary<std::uint64_t>(), "pairs");
  for (int trial = 0; trial < 50; ++trial) {
    const NicId from(random.sample_index(shape.nic_count));
    const NicId to((from.get_index() + 1 + random.sample_index(shape.nic_count - 1)) % shape.nic_count);
    const auto select_next_hop = [&](NodeId node_id) {
      return trial % 2 == 0 ? routes.get_static_next_hop(node_id, to)
                            : select_ecmp_next_hop(routes.get_next_hops(node_id, to),
                                                   make_flow_label(random.generate_uint64(), 0), node_id);
    };
    NodeId node_id = to_node_id(from);
    bool descending = false;
    walk_path(topology, from, to, select_next_hop, [&](LinkId id) {
      const Link& link = topology.get_link(id);
      RC_ASSERT(link.from == node_id);
      const bool is_downlink = topology.get_node(link.to).tier < topology.get_node(node_id).tier;
      RC_ASSERT(is_downlink || !descending);
      descending = is_downlink;
      node_id = link.to;
    });
  }
}

TEST(ClosRoutes, StaticRoutesHaveNoCollisionsForShiftPatterns) {
  for (const int nic_count : {16, 32, 64, 128}) {
    const ClosShape shape = design_clos({TopologyKind::FatTree, nic_count, 1, 8, {}});
    const Topology topology = build_clos(shape, Rate(1));
    const ClosRoutes routes(shape, topology);
    for (int shift = 1; shift < nic_count; ++shift) {
      std::set<LinkId> used;
      for (int from = 0; from < nic_count; ++from) {
        const NicId to((from + shift) % nic_count);
        walk_path(
            topology, NicId(from), to,
            [&](NodeId node_id) { return routes.get_static_next_hop(node_id, to); },
            [&](LinkId link) {
              ASSERT_TRUE(used.insert(link).second) << nic_count << " NICs, shift " << shift;
            });
      }
    }
  }
}

TEST(Ecmp, LinkOccupancyMatchesIndependentSampling) {
  // The expected fraction of links used by 32 flows over 32 links is 1 - (31/32)^32 = 63.8%.
  double used = 0;
  for (int node = 0; node < 500; ++node) {
    std::set<LinkId> links;
    for (int flow = 0; flow < 32; ++flow)
      links.insert(select_ecmp_next_hop({LinkId(0), 32}, make_flow_label(flow, 0), NodeId(node)));
    used += static_cast<double>(links.size()) / 32 / 500;
  }
  EXPECT_NEAR(used, 0.638, 0.01);
}

TEST(RankPlacement, ScatteredPlacementPermutesEntireDomains) {
  Server rack = make_test_server();
  rack.gpus_per_node = rack.nics_per_node = 4;
  rack.scaleup_domain = 72;
  const RankPlacement placement(rack, 72 * 9 + 8, PlacementKind::Scattered, 1);
  std::set<GpuId> gpus;
  int moved_count = 0;
  for (int rank = 0; rank < placement.get_gpu_count(); ++rank) {
    gpus.insert(placement.get_gpu(rank));
    moved_count += placement.get_gpu(rank) == GpuId(rank) ? 0 : 1;
    EXPECT_EQ(placement.get_domain_index(placement.get_gpu(rank)),
              placement.get_domain_index(placement.get_gpu(rank - rank % 72)));
  }
  EXPECT_EQ(gpus.size(), placement.get_gpu_count());
  EXPECT_EQ(gpus.rbegin()->get_index(), placement.get_gpu_count() - 1);
  EXPECT_GT(moved_count, 0);
}

TEST(RankPlacement, AssignsEveryNicForAnyNicCount) {
  for (const int nic_count : {1, 2, 3, 8, 12, 16}) {
    Server server = make_test_server();
    server.nics_per_node = nic_count;
    EXPECT_EQ(RankPlacement(server, 16, PlacementKind::Packed, 1).collect_rank_nics(0, 16).size(),
              2 * nic_count);
  }
}

}  // namespace
}  // namespace fabricast::network
