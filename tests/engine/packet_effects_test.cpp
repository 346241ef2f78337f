// Tests the known effects and limitations of each flow control, congestion control and routing mechanism.
#include <gmock/gmock.h>

#include <set>

#include "engine/packet_test_cluster.hpp"
#include "support/error_matchers.hpp"

namespace fabricast::engine {
namespace {

using testing::ThrowsMessage;

constexpr Rate kDcqcnPaperRate = gigabits_per_second(40);
/// DCQCN parameters from Zhu et al., SIGCOMM 2015.
constexpr std::string_view kDcqcnPaperKeys =
    "congestion_control=dcqcn dcqcn_variant=paper ecn_min=5kB ecn_max=200kB ecn_probability=0.01 "
    "notice_class=6 strict_classes=6";
constexpr std::string_view kUltraEthernetKeys =
    "flow_control=none trimming=true load_balancing=spray recovery=selective congestion_control=nscc "
    "ack_class=6 strict_classes=6 timeout=100us";

/// Returns the fraction of line rate that a victim flow achieves when it shares only an underutilized trunk
/// with an 8:1 incast.
double measure_victim_rate_fraction(std::string_view flow_control, std::string_view congestion_control = "") {
  PacketTestCluster cluster(flow_control, make_switch_graph({0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0}, {{0, 1}},
                                                            kDcqcnPaperRate * 4, kDcqcnPaperRate));
  cluster.apply_fabric_keys(congestion_control);
  std::vector<FlowListEntry> flows = make_incast_flows(8, Bytes(20'000'000));
  flows.push_back({9, 10, Bytes(4'000'000), microseconds(15'000)});
  cluster.run_flows(flows);
  EXPECT_EQ(cluster.get_packet_totals().drop_count, 0);
  return flows.back().size / kDcqcnPaperRate / cluster.flow_durations.back();
}

// The trunk gets 1/7 of the incast's bottleneck link, and the victim gets the same rate as each of the two
// incast senders that use the trunk.
TEST(PacketEffects, PfcBlocksVictimFlowUnlessDcqcnIsEnabled) {
  EXPECT_LT(measure_victim_rate_fraction("flow_control=pfc pause_above=300kB"), 0.15);
  EXPECT_GT(measure_victim_rate_fraction("flow_control=pfc pause_above=300kB", kDcqcnPaperKeys), 0.95);
}

TEST(PacketEffects, CreditsSpreadCongestionUnlessBecnIsEnabled) {
  EXPECT_LT(measure_victim_rate_fraction("flow_control=credit"), 0.15);
  EXPECT_GT(measure_victim_rate_fraction("flow_control=credit", "congestion_control=becn"), 0.95);
}

TEST(PacketEffects, OnlyTheRootOfCongestionSetsFecn) {
  PacketTestCluster cluster("congestion_control=becn becn_limit=1",
                            make_switch_graph({0, 0, 0, 1, 1}, {{0, 1}}, kTestLinkRate * 4));
  cluster.run_flows(make_incast_flows(4, compute_payload_size(2000)));
  EXPECT_GT(cluster.get_link_totals("s1", "s0").max_queue_depth, compute_payload_size(80));
  EXPECT_LT(cluster.get_link_totals("s1", "s0").ecn_mark_count * 10,
            cluster.get_link_totals("s0", "h0").ecn_mark_count);
}

TEST(PacketEffects, EcnAloneDropsUnderHeavyIncast) {
  const auto count_drops = [](std::string_view flow_control, int sender_count) {
    PacketTestCluster cluster(flow_control,
                              make_switch_graph(std::vector(33, 0), {}, kDcqcnPaperRate, kDcqcnPaperRate));
    cluster.apply_fabric_keys("switch_buffer=9MB timeout=1ms");
    cluster.apply_fabric_keys(kDcqcnPaperKeys);
    cluster.run_flows(make_incast_flows(sender_count, Bytes(2'000'000)));
    EXPECT_GT(cluster.get_packet_totals().congestion_notification_count, 0);
    return cluster.get_packet_totals().drop_count;
  };
  EXPECT_EQ(count_drops("flow_control=none", 2), 0);
  EXPECT_GT(count_drops("flow_control=none", 32), 1000);
  EXPECT_EQ(count_drops("flow_control=pfc", 32), 0);
}

TEST(PacketEffects, CnpsRespectMinIntervalAndFirstCnpHalvesRate) {
  PacketTestCluster cluster(
      "flow_control=pfc ecn_min=20kB ecn_max=20kB congestion_control=dcqcn dcqcn_variant=paper");
  cluster.traced_nic = network::NicId(1);
  cluster.run_flows(make_incast_flows(8, compute_payload_size(500)));
  const auto notifications = cluster.observer.filter_packets(PacketKind::CongestionNotification);
  ASSERT_GT(notifications.size(), 2);
  for (std::size_t i = 1; i < notifications.size(); ++i)
    EXPECT_GE(notifications[i].time - notifications[i - 1].time, microseconds(50));
  const auto first_rate_decrease =
      std::ranges::find_if(cluster.observer.traced_values, [](const TracedValue& value) {
        return value.variable_name == "rate_bytes_per_s" && value.value < kTestLinkRate.count();
      });
  ASSERT_NE(first_rate_decrease, cluster.observer.traced_values.end());
  EXPECT_EQ(first_rate_decrease->value, kTestLinkRate.count() / 2);
}

TEST(PacketEffects, ShrinkingWindowNeverWaitsForUnrequestedAck) {
  for (int sender_count = 2; sender_count < 10; ++sender_count) {
    PacketTestCluster cluster(
        "flow_control=pfc congestion_control=dcqcn dcqcn_window=300kB dcqcn_least_rate=1Gb/s ecn_min=10kB "
        "ack_interval=200kB");
    cluster.run_flows(make_incast_flows(sender_count, compute_payload_size(300)));
    EXPECT_EQ(cluster.get_packet_totals().timeout_count, 0) << sender_count;
  }
}

TEST(PacketEffects, SlowSenderRequestsAckBeforeTimeout) {
  PacketTestCluster cluster("timeout=100us ack_interval=1MiB");
  cluster.run_flows(std::vector<FlowListEntry>(50, {0, 1, compute_payload_size(100)}));
  EXPECT_EQ(cluster.get_packet_totals().timeout_count, 0);
}

TEST(PacketEffects, LowLossRateSlowsGoBackNMoreThanSelectiveRepeat) {
  constexpr Bytes kFlowSize = compute_payload_size(40'000);
  PacketTestCluster cluster("timeout=200us", make_switch_graph({0, 1}, {{0, 1}}));
  cluster.cable_delay = microseconds(37);  // 1,000 packets per round trip
  cluster.loss_rate = 1e-3;
  EXPECT_NEAR(kFlowSize / kTestLinkRate / cluster.run_flows({{0, 1, kFlowSize}}), 1 / (1 + 1e-3 * 1000), 0.1);
  cluster.apply_fabric_keys("recovery=selective");
  EXPECT_GT(kFlowSize / kTestLinkRate / cluster.run_flows({{0, 1, kFlowSize}}), 0.93);
  EXPECT_EQ(cluster.get_packet_totals().retransmit_count,
            cluster.get_link_totals("s1", "h1").corrupted_packet_count);
}

TEST(PacketEffects, TailLossTriggersTimeoutWithExponentialBackoff) {
  for (const char* keys : {"timeout=100us recovery=go-back-n", "timeout=100us recovery=selective"}) {
    PacketTestCluster cluster(keys);
    cluster.loss_rate = 0.3;
    std::set<std::int64_t> observed_loss_counts;
    for (cluster.seed = 1; cluster.seed <= 30; ++cluster.seed) {
      const Duration time = cluster.run_flows({{0, 1, compute_payload_size(1)}});
      const std::int64_t loss_count = cluster.get_packet_totals().corrupted_packet_count;
      EXPECT_EQ(time, microseconds(100) * ((1 << loss_count) - 1) + nanoseconds(4081));
      observed_loss_counts.insert(loss_count);
    }
    EXPECT_THAT(observed_loss_counts, testing::IsSupersetOf({0, 1, 2}));
  }
}

TEST(PacketEffects, AckResetsBackoff) {
  // `dcqcn_window=1B` limits the sender to one packet in flight.
  PacketTestCluster cluster("timeout=100us congestion_control=dcqcn dcqcn_window=1B");
  cluster.loss_rate = 0.2;
  cluster.traced_nic = network::NicId(0);
  cluster.run_flows({{0, 1, compute_payload_size(200)}});
  const auto sent_packets = cluster.observer.filter_packets(PacketKind::Data);
  ASSERT_GT(sent_packets.size(), 250);
  for (std::size_t i = 2; i < sent_packets.size(); ++i) {
    if (sent_packets[i].psn != sent_packets[i - 1].psn || sent_packets[i].psn == sent_packets[i - 2].psn)
      continue;
    ASSERT_EQ(to_microseconds(sent_packets[i].time - sent_packets[i - 1].time), 100);
  }
}

TEST(PacketEffects, ConnectionFailsAtRetryLimit) {
  PacketTestCluster cluster("timeout=10us timeout_limit=20us retries=2");
  cluster.loss_rate = 1;
  EXPECT_THAT([&] { cluster.run_flows({{3, 5, compute_payload_size(1)}}); },
              ThrowsMessage<StallError>(
                  HasSubstrings("nic3 cannot reach nic5", "failed at 70 us", "2 retries of 20 us")));
}

TEST(PacketEffects, LinkRetryRecoversEachLossInOneLinkRoundTrip) {
  PacketTestCluster cluster("link_retry=true");
  cluster.loss_rate = 0.01;
  const Duration time = cluster.run_flows({{0, 1, compute_payload_size(5000)}});
  const std::int64_t retry_count = cluster.get_link_totals("leaf0", "nic1").link_retry_count;
  EXPECT_NEAR(static_cast<double>(retry_count), 50, 20);
  EXPECT_NEAR(to_microseconds(time), 404 + 2.08 * static_cast<double>(retry_count), 4.2);
  EXPECT_EQ(cluster.get_packet_totals().drop_count + cluster.get_packet_totals().retransmit_count, 0);
}

TEST(PacketEffects, LinkRetryDoesNotDelayPauseFrames) {
  PacketTestCluster cluster("flow_control=pfc pause_above=20kB link_retry=true");
  cluster.loss_rate = 0.1;
  cluster.run_flows(make_incast_flows(8, compute_payload_size(1000)));
  EXPECT_GT(cluster.get_packet_totals().pause_count, 100);
  EXPECT_EQ(cluster.get_packet_totals().drop_count, 0);
}

TEST(PacketEffects, HeadroomMustCoverCableRoundTrip) {
  const auto count_drops = [](std::string_view headroom, double cable_meters) {
    PacketTestCluster cluster("flow_control=pfc pause_above=100kB timeout=1ms",
                              make_switch_graph({0, 0, 0, 0, 1}, {{0, 1}}));
    cluster.apply_fabric_keys(headroom);
    cluster.cable_delay = NetworkSettings{.cable_length = Length(cable_meters)}.get_cable_delay();
    cluster.run_flows(make_incast_flows(4, compute_payload_size(1000)));
    EXPECT_GT(cluster.get_packet_totals().pause_count, 0);
    return cluster.get_packet_totals().drop_count;
  };
  // A 2 us round trip holds 100 kB in flight, and 500 m of cable adds 250 kB.
  EXPECT_GT(count_drops("headroom=50kB", 0), 0);
  EXPECT_EQ(count_drops("headroom=120kB", 0), 0);
  EXPECT_GT(count_drops("headroom=120kB", 500), 0);
  EXPECT_EQ(count_drops("", 500), 0);
}

/// Runs flows on a ring of five switches, from each host to the host two switches ahead, and returns their
/// duration.
Duration run_ring_traffic(PacketTestCluster& cluster, int last_flow_class = -1) {
  cluster.topology_description = make_switch_graph({0, 1, 2, 3, 4}, {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 0}});
  std::vector<FlowListEntry> flows(5);
  for (int from = 0; from < 5; ++from) flows[from] = {from, (from + 2) % 5, compute_payload_size(2000)};
  flows.back().priority = last_flow_class;
  return cluster.run_flows(flows);
}

TEST(PacketEffects, WatchdogBreaksPfcDeadlock) {
  PacketTestCluster cluster("flow_control=pfc pause_above=40kB timeout=1ms");
  EXPECT_THAT([&] { run_ring_traffic(cluster); },
              ThrowsMessage<StallError>(HasSubstrings("deadlock", "is paused by",
                                                      "s0 -> s1 -> s2 -> s3 -> s4 -> s0", "pfc_watchdog")));
  cluster.apply_fabric_keys("pfc_watchdog=100us");
  run_ring_traffic(cluster);
  EXPECT_GT(cluster.get_packet_totals().watchdog_flush_count, 0);
  EXPECT_GT(cluster.get_packet_totals().drop_count, 0);
  EXPECT_EQ(cluster.network_totals.payload_bytes, (compute_payload_size(2000) * 5).to_double());
}

TEST(PacketEffects, SecondVirtualLaneBreaksCreditDeadlock) {
  PacketTestCluster cluster("lane_buffer=20kB");
  EXPECT_THAT(
      [&] { run_ring_traffic(cluster); },
      ThrowsMessage<StallError>(HasSubstrings("waits for credit from", "s0 -> s1 -> s2 -> s3 -> s4 -> s0")));
  run_ring_traffic(cluster, 1);
  EXPECT_EQ(cluster.get_packet_totals().drop_count, 0);
}

TEST(PacketEffects, PersistentPauseRetriggersWatchdog) {
  // A strict-priority class starves the trunk's traffic for 800 us, so a single pause lasts that long.
  PacketTestCluster cluster("flow_control=pfc pause_above=40kB pfc_watchdog=100us strict_classes=1",
                            make_switch_graph({0, 0, 1}, {{0, 1}}));
  cluster.run_flows(
      {{.source_host = 1, .destination_host = 0, .size = compute_payload_size(10'000), .priority = 1},
       {2, 0, compute_payload_size(100)}});
  EXPECT_EQ(cluster.get_link_totals("s1", "s0").watchdog_flush_count, 4);
}

TEST(PacketEffects, TrimmingReplacesIncastTimeoutsWithFastRetransmits) {
  constexpr Bytes kFlowSize = compute_payload_size(500);
  PacketTestCluster cluster(kUltraEthernetKeys);
  EXPECT_LT(cluster.run_flows(make_incast_flows(15, kFlowSize)) / (kFlowSize * 15 / kTestLinkRate), 1.05);
  EXPECT_GT(cluster.get_packet_totals().trim_count, 100);
  EXPECT_EQ(cluster.get_packet_totals().retransmit_count, cluster.get_packet_totals().trim_count);
  EXPECT_EQ(cluster.get_packet_totals().drop_count + cluster.get_packet_totals().timeout_count, 0);
  cluster.apply_fabric_keys("trimming=false queue_limit=200kB");
  cluster.run_flows(make_incast_flows(15, kFlowSize));
  EXPECT_GT(cluster.get_packet_totals().timeout_count, 0);
}

TEST(PacketEffects, CreditsMakeUltraEthernetLossless) {
  PacketTestCluster cluster(kUltraEthernetKeys);
  cluster.apply_fabric_keys("flow_control=credit");
  EXPECT_LT(cluster.run_flows(make_incast_flows(15, compute_payload_size(500))) /
                (compute_payload_size(500) * 15 / kTestLinkRate),
            1.05);
  EXPECT_GT(cluster.get_packet_totals().credit_stall_count, 0);
  EXPECT_EQ(cluster.get_packet_totals().drop_count + cluster.get_packet_totals().trim_count +
                cluster.get_packet_totals().retransmit_count,
            0);
}

TEST(PacketEffects, ReceiverCreditsShareIncastFairlyAndTrimOnlyInitialBurst) {
  PacketTestCluster cluster(kUltraEthernetKeys);
  cluster.apply_fabric_keys("congestion_control=none receiver_credits=true");
  EXPECT_NEAR(cluster.run_flows(make_incast_flows(15, compute_payload_size(2000))) /
                  (compute_payload_size(2000) * 15 / kTestLinkRate),
              1 / 0.99, 0.01);
  EXPECT_GT(std::ranges::min(cluster.flow_durations) / std::ranges::max(cluster.flow_durations), 0.95);
  EXPECT_LE(cluster.get_packet_totals().trim_count, 15 * 77);  // speculative credit: 77 packets per sender
}

TEST(PacketEffects, ReceiverCreditsDisableLastHopEcnMarking) {
  PacketTestCluster cluster(kUltraEthernetKeys, make_switch_graph({0, 0, 0, 1, 1}, {{0, 1}}));
  cluster.apply_fabric_keys("receiver_credits=true");
  cluster.run_flows(make_incast_flows(4, compute_payload_size(500)));
  EXPECT_GT(cluster.get_link_totals("s1", "s0").ecn_mark_count, 0);
  EXPECT_GT(cluster.get_link_totals("s0", "h0").trim_count, 0);
  EXPECT_EQ(cluster.get_link_totals("s0", "h0").ecn_mark_count, 0);
}

TEST(PacketEffects, SenderRequestsCreditImmediatelyWhenExhausted) {
  PacketTestCluster cluster("recovery=selective receiver_credits=true");
  cluster.nccl.algo = {Algorithm::Ring};
  cluster.nccl.buffsize = mebibytes(1);
  cluster.gpu_count = 4;
  for (const double block_rate : {5, 10, 15, 20, 22, 24}) {
    cluster.library.channel_rate = gigabytes_per_second(block_rate);
    EXPECT_LT(to_seconds(cluster.measure_duration(Collective::AllReduce, mebibytes(8))), 0.01) << block_rate;
  }
}

/// Returns the slowdown of flows from host i of one leaf to host i of another, with eight hosts per leaf and
/// eight spines.
double measure_cross_leaf_slowdown(PacketTestCluster& cluster, bool has_slow_spine = false) {
  std::vector<int> host_switches(16, 1);
  std::vector<std::pair<int, int>> trunks;
  std::vector<FlowListEntry> flows;
  for (int i = 0; i < 8; ++i) {
    host_switches[i] = 0;
    trunks.insert(trunks.end(), {{0, 2 + i}, {1, 2 + i}});
    flows.push_back({i, 8 + i, compute_payload_size(2000)});
  }
  cluster.topology_description = make_switch_graph(host_switches, trunks);
  if (has_slow_spine) {
    cluster.topology_description->cables.back().rate = kTestLinkRate / 10;
    flows.resize(4);
  }
  return (cluster.run_flows(flows) - microseconds(8)) / (compute_payload_size(2000) / kTestLinkRate);
}

TEST(PacketEffects, EcmpCollidesUnlikeStaticFlowletAndAdaptiveRouting) {
  const auto measure_slowdown = [](std::string_view keys) {
    PacketTestCluster cluster(keys);
    return measure_cross_leaf_slowdown(cluster);
  };
  const double single_qp_slowdown = measure_slowdown("load_balancing=ecmp");
  EXPECT_GE(single_qp_slowdown, 1.99);
  EXPECT_NEAR(single_qp_slowdown, std::round(single_qp_slowdown), 0.01);
  EXPECT_THAT(measure_slowdown("load_balancing=ecmp qps=64"),
              testing::AllOf(testing::Gt(1.02), testing::Lt(1.4)));
  EXPECT_NEAR(measure_slowdown("load_balancing=static"), 1, 0.001);
  EXPECT_NEAR(measure_slowdown("load_balancing=flowlet"), 1, 0.001);
  EXPECT_NEAR(measure_slowdown("load_balancing=adaptive reorder_limit=4096"), 1, 0.01);
}

TEST(PacketEffects, StaticRoutesCollideByDestination) {
  PacketTestCluster cluster("load_balancing=static qps=8");
  cluster.radix = 8;
  EXPECT_NEAR(cluster.run_flows({{0, 4, compute_payload_size(2000)}, {1, 8, compute_payload_size(2000)}}) /
                  microseconds(8 + 320),
              1, 0.01);
}

TEST(PacketEffects, SprayingRequiresOutOfOrderReception) {
  PacketTestCluster cluster("load_balancing=spray recovery=go-back-n timeout=50us");
  const double go_back_n_slowdown = measure_cross_leaf_slowdown(cluster);
  cluster.apply_fabric_keys("recovery=selective");
  EXPECT_GT(go_back_n_slowdown, 2 * measure_cross_leaf_slowdown(cluster));
}

TEST(PacketEffects, FeedbackDrivenSprayingAvoidsSlowPath) {
  const auto measure_slowdown = [](std::string_view keys) {
    PacketTestCluster cluster(kUltraEthernetKeys);
    cluster.apply_fabric_keys(keys);
    return measure_cross_leaf_slowdown(cluster, true);
  };
  const double oblivious_slowdown = measure_slowdown("spraying=oblivious");
  for (const char* keys : {"spraying=reps", "spraying=mixed", "spraying=bitmap"})
    EXPECT_LT(measure_slowdown(keys), 0.9 * oblivious_slowdown) << keys;
}

TEST(PacketEffects, RttMonitoringAvoidsSlowPathWithoutEcn) {
  PacketTestCluster cluster(
      "flow_control=none load_balancing=spray recovery=selective congestion_control=rtt");
  const double baseline_slowdown = measure_cross_leaf_slowdown(cluster, true);
  cluster.apply_fabric_keys("slow_path=1.1");
  EXPECT_LT(measure_cross_leaf_slowdown(cluster, true), 0.8 * baseline_slowdown);
  EXPECT_EQ(cluster.get_packet_totals().ecn_mark_count, 0);
}

TEST(PacketEffects, RetiringEntropyValuesAvoidsLossyPath) {
  PacketTestCluster cluster(
      "flow_control=none load_balancing=spray spraying=oblivious recovery=selective queue_limit=100kB "
      "reorder_limit=64 timeout=50us");
  measure_cross_leaf_slowdown(cluster, true);
  const std::int64_t baseline_drops = cluster.get_packet_totals().drop_count;
  cluster.apply_fabric_keys("retire_time=10ms");
  measure_cross_leaf_slowdown(cluster, true);
  EXPECT_LT(cluster.get_packet_totals().drop_count, baseline_drops / 3);
}

TEST(PacketEffects, AdaptiveRoutingDoesNotPinSteadyFlowsToPorts) {
  std::vector<FlowListEntry> flows(128);
  std::vector<int> order(128);
  std::ranges::iota(order, 0);
  Random(1, "permutation").shuffle(std::span(order));
  for (int i = 0; i < 128; ++i) flows[i] = {order[i], order[(i + 1) % 128], compute_payload_size(500)};
  const auto measure_duration = [&](std::string_view keys) {
    PacketTestCluster cluster(
        "flow_control=pfc cut_through=false ack_interval=1B ack_size=64B load_balancing=adaptive "
        "reorder_limit=4096");
    cluster.gpu_count = 128;
    cluster.apply_fabric_keys(keys);
    return cluster.run_flows(flows);
  };
  const Duration random_routing_time = measure_duration("adaptive_step=1GiB");
  EXPECT_LT(measure_duration("") / random_routing_time, 1.01);
  EXPECT_GT(measure_duration("adaptive_step=1B") / random_routing_time, 1.05);
}

}  // namespace
}  // namespace fabricast::engine
