#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "engine/flow_test_cluster.hpp"

namespace fabricast::engine {
namespace {

/// Bytes that one NIC of the test cluster sends in one second.
constexpr Bytes kOneSecondNicBytes(50'000'000'000);
const TrafficSpec permutation_traffic{TrafficPattern::Permutation, kOneSecondNicBytes};
constexpr double kRelativeTolerance = 1e-6;

FlowTestCluster make_cluster_with_balancing(LoadBalancing balancing, int qps = 1) {
  FlowTestCluster cluster{.gpu_count = 256, .radix = 32};
  cluster.fabric.load_balancing = balancing;
  cluster.fabric.qps = qps;
  return cluster;
}

FlowTestCluster make_cluster_with_algorithm(Algorithm algorithm, Protocol protocol = Protocol::Simple) {
  FlowTestCluster cluster;
  cluster.nccl.algo = {algorithm};
  cluster.nccl.proto = {protocol};
  return cluster;
}

TEST(FlowEngine, FlowTimeIsSerializationWithHeadersPlusOneRtt) {
  FlowTestCluster cluster;
  cluster.fabric.header_size = Bytes(82);
  cluster.fabric.nic_latency = microseconds(2);
  cluster.fabric.hop_latency = microseconds(1);
  workload::TrafficSource source({{network::NicId(0), network::NicId(1), Bytes(4'096'000)},
                                  {network::NicId(2), network::NicId(63), Bytes(4'096'000)}});
  cluster.measure_seconds(source);
  EXPECT_NEAR(to_microseconds(source.get_flow_completion_times()[0]), 4'178'000 / 50e3 + 2 * (2 + 1), 1e-4);
  EXPECT_NEAR(to_microseconds(source.get_flow_completion_times()[1]), 4'178'000 / 50e3 + 2 * (2 + 3), 1e-4);
}

TEST(FlowEngine, IncastRunsAtReceiverRateUnderAnyLoadBalancing) {
  for (const auto balancing : {LoadBalancing::Static, LoadBalancing::Ecmp, LoadBalancing::Flowlet,
                               LoadBalancing::Adaptive, LoadBalancing::Spray}) {
    EXPECT_NEAR(make_cluster_with_balancing(balancing).measure_seconds(
                    {TrafficPattern::Incast, kOneSecondNicBytes, 32}),
                32, 32 * kRelativeTolerance);
  }
}

TEST(FlowEngine, MoreQueuePairsOrDynamicBalancingReduceEcmpCollisions) {
  const double single_qp_time =
      make_cluster_with_balancing(LoadBalancing::Ecmp).measure_seconds(permutation_traffic);
  const double multi_qp_time =
      make_cluster_with_balancing(LoadBalancing::Ecmp, 16).measure_seconds(permutation_traffic);
  EXPECT_GT(single_qp_time, 3);
  EXPECT_LT(multi_qp_time, 2);
  EXPECT_GT(multi_qp_time, 1.2);
  EXPECT_LT(make_cluster_with_balancing(LoadBalancing::Flowlet, 16).measure_seconds(permutation_traffic),
            multi_qp_time);
  EXPECT_NEAR(make_cluster_with_balancing(LoadBalancing::Adaptive).measure_seconds(permutation_traffic), 1,
              kRelativeTolerance);
  EXPECT_NEAR(make_cluster_with_balancing(LoadBalancing::Spray).measure_seconds(permutation_traffic), 1,
              kRelativeTolerance);
}

TEST(FlowEngine, StaticRoutingIsIndependentOfQueuePairCount) {
  EXPECT_NEAR(make_cluster_with_balancing(LoadBalancing::Static, 16).measure_seconds(permutation_traffic),
              make_cluster_with_balancing(LoadBalancing::Static).measure_seconds(permutation_traffic),
              kRelativeTolerance);
}

TEST(FlowEngine, OversubscribedUplinksLimitAllToAll) {
  // The 12 NICs of a leaf send to 36 other NICs over 4 uplinks.
  FlowTestCluster cluster{.gpu_count = 48, .oversubscription = 3};
  EXPECT_NEAR(cluster.measure_seconds({TrafficPattern::AllToAll, kOneSecondNicBytes}), 12 * 36 / 4.0, 1e-4);
}

TEST(FlowEngine, GoBackNResendsWindowAndSelectiveRepeatResendsPacket) {
  FlowTestCluster cluster{.loss_rate = 0.01};
  cluster.fabric.nic_latency = kibibytes(200) / cluster.server.nic_rate;  // 100 packets per round trip
  EXPECT_NEAR(cluster.measure_seconds(permutation_traffic), 2 / 0.99, 1e-4);
  cluster.fabric.recovery = Recovery::Selective;
  EXPECT_NEAR(cluster.measure_seconds(permutation_traffic), 1 / 0.99, 1e-4);
}

TEST(FlowEngine, RingUsesEveryNicOfServer) {
  for (const int nic_count : {1, 2, 8}) {
    FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
    cluster.server.nics_per_node = nic_count;
    EXPECT_NEAR(cluster.measure_seconds(Collective::AllReduce, kOneSecondNicBytes), 2 * 63.0 / 64 / nic_count,
                kRelativeTolerance)
        << nic_count;
  }
}

TEST(FlowEngine, TwoHalfRateNicsPerGpuMatchOneFullRateNic) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
  cluster.server.nics_per_node = 16;
  cluster.server.nic_rate = gigabytes_per_second(25);
  EXPECT_NEAR(cluster.measure_seconds(Collective::AllGather, kOneSecondNicBytes), 63.0 / 64 / 8,
              kRelativeTolerance);
}

TEST(FlowEngine, TreeWithOneChannelPerNicUsesAllNics) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Tree);
  cluster.gpu_count = 16;
  cluster.nccl.max_nchannels = 8;
  cluster.server.scaleup_rate = gigabytes_per_second(1000);
  EXPECT_NEAR(cluster.measure_seconds(Collective::AllReduce, kOneSecondNicBytes), 1.0 / 8, 1e-3);
}

TEST(FlowEngine, FlagOverheadIsHalfForLlAndOneSixteenthForLl128) {
  const double simple_protocol_time =
      make_cluster_with_algorithm(Algorithm::Ring).measure_seconds(Collective::AllGather, kOneSecondNicBytes);
  EXPECT_NEAR(make_cluster_with_algorithm(Algorithm::Ring, Protocol::LL)
                      .measure_seconds(Collective::AllGather, kOneSecondNicBytes) /
                  simple_protocol_time,
              2, kRelativeTolerance);
  EXPECT_NEAR(make_cluster_with_algorithm(Algorithm::Ring, Protocol::LL128)
                      .measure_seconds(Collective::AllGather, kOneSecondNicBytes) /
                  simple_protocol_time,
              16.0 / 15, kRelativeTolerance);
}

TEST(FlowEngine, SmallCollectiveTimeIsSumOfHopLatencies) {
  const auto measure_microseconds = [](Algorithm algorithm) {
    FlowTestCluster cluster = make_cluster_with_algorithm(algorithm, Protocol::LL);
    cluster.library.launch_latency = microseconds(7);
    cluster.library.local_hop_latency[0] = microseconds(1);
    cluster.fabric.nic_latency = microseconds(5);
    return cluster.measure_seconds(Collective::AllReduce, Bytes(8)) * 1e6;
  };
  EXPECT_NEAR(measure_microseconds(Algorithm::Tree), 7 + 2 * (7 * 1 + 3 * 5), 0.01);
  EXPECT_NEAR(measure_microseconds(Algorithm::Ring), 7 + 2 * 63 * (7 * 1 + 5) / 8.0, 0.01);
}

TEST(FlowEngine, ReceiverWindowLimitsHighLatencyPath) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
  cluster.fabric.nic_latency = microseconds(1000);
  // Each of 16 channels sends 4 MiB per round trip, which is two latencies plus one 1 MiB slice.
  const double round_trip = 2e-3 + 0x1p20 / 50e9;
  EXPECT_NEAR(cluster.measure_seconds(Collective::AllGather, gibibytes(64)),
              63.0 * 1024 / 16 / 4 * round_trip, 1e-3);
}

TEST(FlowEngine, InNetworkReductionHalvesBytesEvenWhenOversubscribed) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::CollNetChain);
  cluster.server.gpus_per_node = cluster.server.scaleup_domain = cluster.server.nics_per_node = 1;
  cluster.fabric.in_switch_reduction = true;
  cluster.oversubscription = 7;
  EXPECT_NEAR(cluster.measure_seconds(Collective::AllReduce, kOneSecondNicBytes), 1, 1e-4);
}

TEST(FlowEngine, HostMemoryLimitsRateWithoutGpuDirect) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
  cluster.server.gpudirect = false;
  EXPECT_NEAR(cluster.measure_seconds(Collective::AllGather, kOneSecondNicBytes), 63.0 / 64 * 50 / 100,
              kRelativeTolerance);
}

TEST(FlowEngine, SingleScaleUpDomainSendsNoFabricTraffic) {
  FlowTestCluster rack_cluster = make_cluster_with_algorithm(Algorithm::Nvls);
  rack_cluster.gpu_count = rack_cluster.server.scaleup_domain = 72;
  EXPECT_NEAR(rack_cluster.measure_seconds(Collective::AllReduce, kOneSecondNicBytes),
              (1 + 1.0 / 32) * 50 / 450, 1e-3);
  EXPECT_EQ(rack_cluster.network_totals.payload_bytes, 0);

  FlowTestCluster pcie_cluster = make_cluster_with_algorithm(Algorithm::Ring);
  pcie_cluster.gpu_count = 8;
  pcie_cluster.server.scaleup = ScaleUp::Pcie;
  pcie_cluster.server.pcie_rate = gigabytes_per_second(25);
  EXPECT_NEAR(pcie_cluster.measure_seconds(Collective::AllGather, kOneSecondNicBytes), 7.0 / 8 * 2,
              kRelativeTolerance);
}

TEST(FlowEngine, RailTopologyAvoidsHashCollisionsForPackedRing) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
  cluster.gpu_count = 512;
  cluster.radix = 64;
  cluster.topology_kind = TopologyKind::Rail;
  cluster.fabric.load_balancing = LoadBalancing::Ecmp;
  const double packed_time = cluster.measure_seconds(Collective::AllGather, kOneSecondNicBytes);
  cluster.placement_kind = PlacementKind::Scattered;
  EXPECT_LE(packed_time, 1.51 / 8);
  EXPECT_GT(cluster.measure_seconds(Collective::AllGather, kOneSecondNicBytes), 1.5 * packed_time);
}

RC_GTEST_PROP(FlowEngine, ConservesBytesAndNeverExceedsNicRate, ()) {
  FlowTestCluster cluster = make_cluster_with_algorithm(Algorithm::Ring);
  const int node_count = *rc::gen::inRange(2, 20);
  cluster.gpu_count = 8 * node_count;
  cluster.topology_kind = *rc::gen::element(TopologyKind::Rail, TopologyKind::FatTree);
  cluster.placement_kind = *rc::gen::element(PlacementKind::Packed, PlacementKind::Scattered);
  cluster.fabric.load_balancing = static_cast<LoadBalancing>(*rc::gen::inRange(0, 5));
  cluster.fabric.qps = *rc::gen::inRange(1, 5);
  const Bytes size(*rc::gen::inRange<std::int64_t>(1 << 10, 1LL << 36));
  const bool is_alltoall = *rc::gen::arbitrary<bool>();
  const double time =
      cluster.measure_seconds(is_alltoall ? Collective::AllToAll : Collective::AllReduce, size);
  const double bytes_per_node =
      size.to_double() *
      (is_alltoall ? 8.0 * (node_count - 1) / node_count : 2.0 * (cluster.gpu_count - 1) / cluster.gpu_count);
  RC_ASSERT(std::abs(cluster.network_totals.payload_bytes / (bytes_per_node * node_count) - 1) < 1e-9);
  RC_ASSERT(time >= bytes_per_node / 400e9 * (1 - 1e-3));
}

}  // namespace
}  // namespace fabricast::engine
