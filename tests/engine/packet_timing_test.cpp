// Tests packet engine timing against closed-form results.
#include <gmock/gmock.h>

#include "engine/packet_test_cluster.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::engine {
namespace {

/// Returns a matcher for a Duration that equals `expected_ns` at picosecond resolution.
testing::Matcher<Duration> EqualsNanoseconds(double expected_ns) {
  return testing::Property(&Duration::count, nanoseconds(expected_ns).count());
}

TEST(PacketTiming, CutThroughSerializesOnceAndStoreAndForwardAtEverySwitch) {
  for (const auto& [to, switch_count] : {std::pair(1, 1), std::pair(15, 3)}) {
    PacketTestCluster cluster;
    cluster.radix = 8;
    const double cut_through_ns = 2 * (switch_count + 1) * 1000 + 10 * 80 + 1;
    EXPECT_THAT(cluster.run_flows({{0, to, compute_payload_size(10)}}), EqualsNanoseconds(cut_through_ns));
    EXPECT_NEAR(cluster.get_packet_totals().latency_median / nanoseconds((switch_count + 1) * 1000 + 80), 1,
                0.01);
    EXPECT_EQ(cluster.network_totals.spine_bytes, switch_count > 1 ? 40'000 : 0);
    cluster.apply_fabric_keys("cut_through=false");
    EXPECT_THAT(cluster.run_flows({{0, to, compute_payload_size(10)}}),
                EqualsNanoseconds(cut_through_ns + switch_count * (80 + 1)));
  }
}

TEST(PacketTiming, SlowestLinkSetsRateAndFasterLinkNeverUnderruns) {
  PacketTestCluster cluster("", make_switch_graph({0, 1}, {{0, 1}}, kTestLinkRate / 4));
  EXPECT_THAT(cluster.run_flows({{0, 1, compute_payload_size(10)}}), EqualsNanoseconds(6000 + 10 * 320 + 4));
  cluster.apply_fabric_keys("cut_through=false");
  EXPECT_THAT(cluster.run_flows({{0, 1, compute_payload_size(10)}}),
              EqualsNanoseconds(6000 + 10 * 320 + 4 + 2 * (80 + 1)));
}

TEST(PacketTiming, WireSizeIncludesAllHeaders) {
  PacketTestCluster cluster("header=82B first_header=16B last_header=4B padding=4B ack_size=86B");
  const int wire_bytes = 10'004 + 3 * 82 + 16 + 4;
  EXPECT_THAT(cluster.run_flows({{0, 1, Bytes(10'001)}}), EqualsNanoseconds(4000 + (wire_bytes + 86) / 50.0));
  EXPECT_EQ(cluster.get_link_totals("nic0", "leaf0").sent_bytes.count(), wire_bytes);
  // The receiver acknowledges the first and last packets.
  EXPECT_EQ(cluster.get_link_totals("nic1", "leaf0").sent_bytes.count(), 2 * 86);
  EXPECT_EQ(cluster.network_totals.payload_bytes, 10'001);
}

TEST(PacketTiming, CreditsLimitRateToOneBufferPerRoundTrip) {
  PacketTestCluster cluster("", make_switch_graph({0, 1}, {{0, 1}}));
  cluster.cable_delay = microseconds(10);
  const auto measure_thousand_packet_duration = [&] {
    return cluster.run_flows({{0, 1, compute_payload_size(2000)}}) -
           cluster.run_flows({{0, 1, compute_payload_size(1000)}});
  };
  EXPECT_THAT(measure_thousand_packet_duration(), EqualsNanoseconds(1000 * 80));
  EXPECT_EQ(cluster.get_packet_totals().credit_stall_count, 0);
  cluster.apply_fabric_keys("lane_buffer=40kB");
  EXPECT_THAT(measure_thousand_packet_duration(), EqualsNanoseconds(100 * (2 * 11'000 + 80)));
  EXPECT_GE(cluster.get_link_totals("s0", "s1").credit_stall_count, 99);
}

TEST(PacketTiming, StandingQueueEqualsExcessOfferedLoad) {
  PacketTestCluster cluster("flow_control=none queue_limit=10MB");
  cluster.run_flows(make_incast_flows(2, compute_payload_size(1000)));
  const LinkTotals last_hop = cluster.get_link_totals("leaf0", "nic0");
  EXPECT_NEAR(last_hop.max_queue_depth / compute_payload_size(1000), 1, 0.002);
  EXPECT_NEAR(last_hop.mean_queue_depth / compute_payload_size(500), 160.0 / 164, 0.002);
  EXPECT_NEAR(last_hop.utilization, 160.0 / 164, 0.001);
  EXPECT_NEAR(to_microseconds(cluster.get_packet_totals().latency_median), 2 + 40, 0.5);
  EXPECT_NEAR(to_microseconds(cluster.get_packet_totals().latency_p99), 2 + 79.2, 1);
}

TEST(PacketTiming, MessageRateLimitsOnlySmallMessages) {
  PacketTestCluster cluster("messages_per_second=1e6");
  EXPECT_THAT(cluster.run_flows(std::vector<FlowListEntry>(100, {0, 1, compute_payload_size(1)})),
              EqualsNanoseconds(99'000 + 4081));
  EXPECT_THAT(cluster.run_flows(std::vector<FlowListEntry>(10, {0, 1, compute_payload_size(25)})),
              EqualsNanoseconds(250 * 80 + 4001));

  // ACKs are not subject to the message rate limit.
  std::vector<FlowListEntry> bidirectional_flows(100, {0, 1, Bytes(50)});
  bidirectional_flows.push_back({2, 0, compute_payload_size(1)});
  cluster.run_flows(bidirectional_flows);
  EXPECT_THAT(cluster.flow_durations.back(), EqualsNanoseconds(4081));
}

TEST(PacketTiming, LibraryWindowAllowsEightMessagesPerRoundTrip) {
  PacketTestCluster cluster("", make_switch_graph({0, 1}, {{0, 1}}));
  cluster.cable_delay = microseconds(97);
  cluster.nccl.nchannels_per_net_peer = 1;
  cluster.nccl.p2p_net_chunksize = compute_payload_size(25);
  const Duration ten_window_time =
      cluster.measure_duration(Collective::SendRecv, compute_payload_size(25) * 8 * 15) -
      cluster.measure_duration(Collective::SendRecv, compute_payload_size(25) * 8 * 5);
  EXPECT_NEAR(to_microseconds(ten_window_time), 10 * (200 + 2), 2);
}

TEST(PacketTiming, InNetworkReductionHalvesRingAllReduceTraffic) {
  constexpr Bytes kCollectiveSize(16'000'000);
  PacketTestCluster cluster("in_switch_reduction=true load_balancing=static");
  cluster.gpu_count = 8;
  cluster.radix = 4;
  cluster.nccl.proto = {Protocol::Simple};
  cluster.nccl.algo = {Algorithm::Ring};
  EXPECT_NEAR(
      cluster.measure_duration(Collective::AllReduce, kCollectiveSize) / (kCollectiveSize / kTestLinkRate),
      2 * 7.0 / 8, 0.04);
  cluster.nccl.algo = {Algorithm::CollNetChain};
  cluster.oversubscription = 3;
  EXPECT_NEAR(
      cluster.measure_duration(Collective::AllReduce, kCollectiveSize) / (kCollectiveSize / kTestLinkRate), 1,
      0.04);
  for (const LinkTotals& link : cluster.get_packet_totals().links)
    EXPECT_EQ(link.sent_bytes.count(), kCollectiveSize.count());
}

TEST(PacketTiming, ReductionsBeyondSwitchLimitsAreSerialized) {
  const workload::Job job =
      workload::build_collective_job({Collective::AllReduce, compute_payload_size(1)}, 4);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): jobs are identified by address
  const workload::Job job_copy = job;
  const auto measure_finish_time_ratio = [&](std::string_view keys, int first_rank) {
    PacketTestCluster cluster(keys);
    cluster.fabric.in_switch_reduction = true;
    cluster.nccl.algo = {Algorithm::CollNetChain};
    workload::SingleJobSource first(job, 0);
    workload::SingleJobSource second(job_copy, first_rank);
    const auto results = cluster.run_workload_sources(std::array<workload::WorkSource*, 2>{&first, &second});
    return results[1].finish_time.get_elapsed() / results[0].finish_time.get_elapsed();
  };
  EXPECT_EQ(measure_finish_time_ratio("", 0), 2);
  EXPECT_LT(measure_finish_time_ratio("reductions_per_port=2", 0), 1.05);
  EXPECT_EQ(measure_finish_time_ratio("", 4), 1);
  EXPECT_EQ(measure_finish_time_ratio("reduction_trees=1", 4), 2);
}

/// Runs two equal flows in classes 1 and 2. Returns the first flow's duration divided by its uncontended
/// duration.
double measure_class_one_slowdown(std::string_view keys, int second_from, int second_to) {
  PacketTestCluster cluster(keys);
  cluster.run_flows(
      {{.source_host = 1, .destination_host = 0, .size = compute_payload_size(3000), .priority = 1},
       {.source_host = second_from,
        .destination_host = second_to,
        .size = compute_payload_size(3000),
        .priority = 2}});
  return (cluster.flow_durations[0] - microseconds(4)) / (compute_payload_size(3000) / kTestLinkRate);
}

TEST(PacketTiming, ClassesShareSwitchPortsAndNicsByPriorityAndWeight) {
  for (const auto& [from, to] : {std::pair(2, 0), std::pair(1, 2)}) {
    EXPECT_NEAR(measure_class_one_slowdown("", from, to), 2, 0.002);
    EXPECT_NEAR(measure_class_one_slowdown("strict_classes=1", from, to), 1, 0.002);
    EXPECT_NEAR(measure_class_one_slowdown("strict_classes=1 strict_limit=16kB", from, to), 1.25, 0.002);
    EXPECT_NEAR(measure_class_one_slowdown("flow_control=pfc class_weights=1,30,10,1,1,1,1,1", from, to),
                4.0 / 3, 0.002);
  }
}

TEST(PacketTiming, CollectivesUseJobTrafficClass) {
  const workload::Job job =
      workload::build_collective_job({Collective::SendRecv, compute_payload_size(2000)}, 2);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): jobs are identified by address
  const workload::Job job_copy = job;
  PacketTestCluster cluster("strict_classes=5");
  const Duration isolated_time = cluster.measure_duration(job);
  workload::SingleJobSource first(job, 0);
  workload::SingleJobSource second(job_copy, 0);
  cluster.source_traffic_classes = {-1, 5};
  const auto results = cluster.run_workload_sources(std::array<workload::WorkSource*, 2>{&first, &second});
  EXPECT_NEAR(results[1].finish_time.get_elapsed() / isolated_time, 1, 0.01);
  EXPECT_NEAR(results[0].finish_time.get_elapsed() / isolated_time, 2, 0.03);
}

TEST(PacketTiming, TriggersAndStartTimesAreExactWithinAWindow) {
  FlowList chain;
  TriggerId previous;
  for (int from = 0; from < 5; ++from) {
    const TriggerId done = chain.triggers.add({});
    chain.flows.push_back({from, from + 1, compute_payload_size(3), Duration(123'457), previous, done});
    previous = done;
  }
  EXPECT_THAT(PacketTestCluster().measure_duration(chain), EqualsNanoseconds(123.457 + 5 * 4241));
}

TEST(PacketEngineConfig, RejectsInconsistentSettings) {
  const auto get_config_error = [](std::string_view keys) {
    return get_error_message([&] { PacketTestCluster(keys).run_flows({{0, 1, Bytes(1)}}); });
  };
  EXPECT_THAT(get_config_error("lane_buffer=3kB"),
              HasSubstrings("lane_buffer", "cannot hold one packet", "4050 B"));
  EXPECT_THAT(get_config_error("flow_control=none queue_limit=3kB"),
              HasSubstrings("queue_limit", "cannot hold one packet"));
  EXPECT_THAT(get_config_error("congestion_control=dcqcn ecn_min=2MB ecn_max=1MB"),
              HasSubstrings("ecn_max", "below ecn_min"));
  EXPECT_EQ(get_config_error("congestion_control=dcqcn ecn_min=1MB ecn_max=1MB"), "(accepted)");
}

}  // namespace
}  // namespace fabricast::engine
