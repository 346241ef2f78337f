#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <set>

#include "support/error_matchers.hpp"
#include "support/hardware.hpp"
#include "workload/collective/double_tree.hpp"
#include "workload/collective/edges.hpp"

namespace fabricast::workload {
namespace {

using enum Algorithm;

/// A cluster of servers with eight GPUs and eight NICs each.
struct CollectiveFixture {
  Server server = make_test_server();
  CollectiveLibraryParams library = make_zero_overhead_library();
  NcclSettings settings;
  bool collnet_enabled = false;

  CollectiveEnvironment make_environment() const { return {server, library, settings, collnet_enabled}; }
  NcclTuner make_tuner(int node_count, int local_rank_count = 8) const {
    return {make_environment(),
            {node_count * local_rank_count, node_count, local_rank_count, local_rank_count, 1}};
  }

  std::vector<Edge> collect_edges(Collective collective, int rank_count, int stride = 1,
                                  Bytes size = gibibytes(1)) const {
    const network::RankPlacement placement(server, rank_count * stride, PlacementKind::Packed, 1);
    const GpuGroup group(placement, make_strided_gpus(rank_count, stride));
    CollectivePlanner planner(make_environment());
    const CollectivePlan& plan = planner.plan_collective(collective, size, group.get_shape());
    std::vector<Edge> edges;
    for_each_edge(plan, group, [&](const Edge& edge) { edges.push_back(edge); });
    return edges;
  }

  /// Returns the maximum bytes that leave any node, as a fraction of the buffer size.
  double compute_max_node_egress(Collective collective, int rank_count, int stride = 1) const {
    std::map<int, double> fractions;
    for (const Edge& edge : collect_edges(collective, rank_count, stride)) {
      if (edge.kind != EdgeKind::Local)
        fractions[edge.from.get_index() / server.scaleup_domain] += edge.payload_fraction;
    }
    return std::ranges::max_element(fractions, {}, &std::pair<const int, double>::second)->second;
  }
};

CollectiveFixture make_fixture_with_algorithm(scenario::Algorithm algorithm) {
  CollectiveFixture fixture;
  fixture.settings.algo = {algorithm};
  fixture.collnet_enabled = true;
  return fixture;
}

TEST(NcclTuner, MatchesNcclLatencyEstimatesFor16HopperNodes) {
  const CollectiveFixture fixture;
  const auto get_latency_us = [&](scenario::Algorithm algorithm, Protocol protocol) {
    return to_microseconds(
        fixture.make_tuner(16).estimate_cost(Collective::AllReduce, algorithm, protocol)->latency);
  };
  EXPECT_NEAR(get_latency_us(Tree, Protocol::LL), 55.2, 0.05);
  EXPECT_NEAR(get_latency_us(Tree, Protocol::LL128), 99.5, 0.05);
  EXPECT_NEAR(get_latency_us(NvlsTree, Protocol::Simple), 192.2, 0.05);
  EXPECT_NEAR(get_latency_us(Ring, Protocol::LL), 311.6, 0.05);
  EXPECT_NEAR(get_latency_us(Ring, Protocol::Simple), 1190, 0.05);
}

TEST(NcclTuner, ChannelCountsMatchNcclLogs) {
  const CollectiveFixture fixture;
  EXPECT_EQ(fixture.make_tuner(1).get_channel_count(), 24);
  EXPECT_EQ(fixture.make_tuner(16).get_channel_count(), 16);
  EXPECT_EQ(fixture.make_tuner(16, 1).get_channel_count(), 4);
  EXPECT_EQ(fixture.make_tuner(2, 1).compute_channels_per_peer(), 4);
  EXPECT_EQ(fixture.make_tuner(10).compute_channels_per_peer(), 1);
}

TEST(NcclTuner, SelectsBandwidthOptimalAlgorithmsAsSizeGrows) {
  const CollectiveFixture fixture;
  const auto select_algorithm_and_protocol = [&](int node_count, Bytes size) {
    const AlgorithmSelection selection =
        fixture.make_tuner(node_count).select_algorithm(Collective::AllReduce, size);
    return std::pair(selection.algorithm, selection.protocol);
  };
  EXPECT_EQ(select_algorithm_and_protocol(16, Bytes(8)), std::pair(Tree, Protocol::LL));
  EXPECT_EQ(select_algorithm_and_protocol(16, mebibytes(4)), std::pair(Tree, Protocol::LL128));
  EXPECT_EQ(select_algorithm_and_protocol(16, mebibytes(512)), std::pair(NvlsTree, Protocol::Simple));
  EXPECT_EQ(select_algorithm_and_protocol(16, gibibytes(32)), std::pair(Ring, Protocol::Simple));
  EXPECT_EQ(select_algorithm_and_protocol(1, gibibytes(1)), std::pair(Nvls, Protocol::Simple));
  EXPECT_EQ(fixture.make_tuner(256, 1).select_algorithm(Collective::AllGather, mebibytes(8)).algorithm, Pat);
}

TEST(NcclTuner, RespectsNcclSettings) {
  CollectiveFixture fixture;
  fixture.collnet_enabled = true;
  EXPECT_EQ(fixture.make_tuner(64).select_algorithm(Collective::AllReduce, gibibytes(4)).algorithm, Nvls);
  fixture.settings.nvls_enable = false;
  EXPECT_NE(fixture.make_tuner(64).select_algorithm(Collective::AllReduce, gibibytes(4)).algorithm, Nvls);
  fixture.settings.min_nchannels = 24;
  EXPECT_EQ(fixture.make_tuner(64).get_channel_count(), 24);
  fixture.settings.algo = {Tree};
  EXPECT_THAT(
      get_error_message([&] { fixture.make_tuner(4).select_algorithm(Collective::AllGather, mebibytes(1)); }),
      testing::HasSubstr("no algorithm for all_gather"));
}

TEST(Edges, NodeEgressMatchesClosedFormForEachAlgorithm) {
  constexpr double kTolerance = 1e-9;
  EXPECT_NEAR(make_fixture_with_algorithm(Ring).compute_max_node_egress(Collective::AllReduce, 32),
              2 * 31.0 / 32, kTolerance);
  EXPECT_NEAR(make_fixture_with_algorithm(Ring).compute_max_node_egress(Collective::AllGather, 32), 31.0 / 32,
              kTolerance);
  EXPECT_NEAR(make_fixture_with_algorithm(Ring).compute_max_node_egress(Collective::Broadcast, 32), 1,
              kTolerance);
  for (const scenario::Algorithm tree : {Tree, NvlsTree}) {
    EXPECT_NEAR(make_fixture_with_algorithm(tree).compute_max_node_egress(Collective::AllReduce, 16), 1,
                kTolerance);
    EXPECT_NEAR(make_fixture_with_algorithm(tree).compute_max_node_egress(Collective::AllReduce, 24), 1.5,
                kTolerance);
    EXPECT_NEAR(make_fixture_with_algorithm(tree).compute_max_node_egress(Collective::AllReduce, 128), 2,
                kTolerance);
  }
  for (const scenario::Algorithm algorithm : {Nvls, CollNetDirect, CollNetChain}) {
    EXPECT_NEAR(make_fixture_with_algorithm(algorithm).compute_max_node_egress(Collective::AllReduce, 128), 1,
                kTolerance);
  }
  EXPECT_NEAR(make_fixture_with_algorithm(Pat).compute_max_node_egress(Collective::AllGather, 11, 8),
              10.0 / 11, kTolerance);
  EXPECT_NEAR(CollectiveFixture().compute_max_node_egress(Collective::AllToAll, 32), 8 * 24.0 / 32,
              kTolerance);
}

TEST(Edges, RingsStayOnTheirRailUnlessCrossNicIsOne) {
  for (const int node_count : {2, 3, 8}) {
    for (const int cross_nic : {0, 1, 2}) {
      CollectiveFixture fixture = make_fixture_with_algorithm(Ring);
      fixture.settings.cross_nic = cross_nic;
      for (const Edge& edge : fixture.collect_edges(Collective::AllReduce, 8 * node_count)) {
        if (edge.kind != EdgeKind::Fabric) continue;
        ASSERT_EQ(edge.from_nic.get_index() % 8 == edge.to_nic.get_index() % 8, cross_nic != 1);
      }
    }
  }
}

TEST(Edges, PxnKeepsAllToAllOnRails) {
  const auto is_cross_rail = [](const Edge& edge) {
    return edge.from_nic.get_index() % 8 != edge.to_nic.get_index() % 8;
  };
  CollectiveFixture fixture;
  EXPECT_TRUE(std::ranges::none_of(fixture.collect_edges(Collective::AllToAll, 32), is_cross_rail));
  fixture.settings.pxn_disable = true;
  EXPECT_TRUE(std::ranges::any_of(fixture.collect_edges(Collective::AllToAll, 32), is_cross_rail));
}

RC_GTEST_PROP(Edges, RingAllGatherSendsAndReceivesExpectedBytesPerGpu, ()) {
  CollectiveFixture fixture = make_fixture_with_algorithm(Ring);
  fixture.settings.pxn_disable = true;
  fixture.server.nics_per_node = *rc::gen::element(1, 2, 3, 8, 16);
  const int rank_count = *rc::gen::inRange(2, 50);
  const int stride = *rc::gen::element(1, 2, 3, 8);
  std::map<network::GpuId, double> sent;
  std::map<network::GpuId, double> received;
  for (const Edge& edge : fixture.collect_edges(Collective::AllGather, rank_count, stride,
                                                Bytes(*rc::gen::inRange(1, 1 << 30)))) {
    sent[edge.from] += edge.payload_fraction;
    received[edge.to] += edge.payload_fraction;
  }
  for (const network::GpuId gpu : make_strided_gpus(rank_count, stride)) {
    RC_ASSERT(std::abs(sent[gpu] - (rank_count - 1.0) / rank_count) < 1e-9);
    RC_ASSERT(std::abs(received[gpu] - (rank_count - 1.0) / rank_count) < 1e-9);
  }
}

TEST(Edges, AllToAllConnectsEveryPairOnceAcrossPhases) {
  CollectiveFixture fixture;
  fixture.settings.pxn_disable = true;
  for (const int rank_count : {12, 140, 264}) {
    std::map<std::pair<network::GpuId, network::GpuId>, double> fractions;
    for (const Edge& edge : fixture.collect_edges(Collective::AllToAll, rank_count))
      fractions[{edge.from, edge.to}] += edge.payload_fraction;
    ASSERT_EQ(fractions.size(), rank_count * (rank_count - 1));
    for (const auto& [pair, fraction] : fractions) ASSERT_NEAR(fraction * rank_count, 1, 1e-9);
  }
}

RC_GTEST_PROP(DoubleTree, BothTreesAreBinarySpanningTrees, ()) {
  const int node_count = *rc::gen::inRange(1, 300);
  for (const int tree : {0, 1}) {
    std::map<int, int> child_counts;
    std::set<int> roots;
    for (int node = 0; node < node_count; ++node) {
      if (const auto parent = find_tree_parent(node_count, tree, node))
        RC_ASSERT(++child_counts[parent->node_index] <= 2);
      int ancestor = node;
      for (int depth = 0; const auto parent = find_tree_parent(node_count, tree, ancestor); ++depth) {
        RC_ASSERT((1 << depth) < node_count);
        ancestor = parent->node_index;
      }
      roots.insert(ancestor);
    }
    RC_ASSERT(roots.size() == 1U);
  }
}

}  // namespace
}  // namespace fabricast::workload
