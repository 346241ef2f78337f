#include <gmock/gmock.h>

#include "engine/packet_test_cluster.hpp"

namespace fabricast::engine {
namespace {

// Li et al., SIGCOMM 2019, section 5.2: an incast runs at the target utilization with a near-empty queue.
TEST(Hpcc, IncastReachesTargetUtilizationWithNearEmptyQueue) {
  const auto run_incast = [](std::string_view congestion_keys) {
    auto cluster = std::make_unique<PacketTestCluster>("flow_control=pfc pause_above=2MB");
    cluster->apply_fabric_keys(congestion_keys);
    cluster->traced_nic = network::NicId(1);
    cluster->run_flows(make_incast_flows(8, compute_payload_size(2000)));
    return cluster;
  };
  const auto baseline = run_incast("congestion_control=none");
  EXPECT_GT(baseline->get_link_totals("leaf0", "nic0").mean_queue_depth, Bytes(5'000'000));

  for (const double target_utilization : {0.95, 0.7}) {
    const auto cluster =
        run_incast("congestion_control=hpcc hpcc_target=" + std::to_string(target_utilization));
    const LinkTotals last_hop = cluster->get_link_totals("leaf0", "nic0");
    // Utilization is the mean over the entire run, including the initial overshoot and the tail.
    EXPECT_NEAR(last_hop.utilization, target_utilization, 0.04);
    EXPECT_LT(last_hop.mean_queue_depth, Bytes(50'000));
    EXPECT_EQ(cluster->get_packet_totals().pause_count, 0);
    EXPECT_EQ(cluster->observer.filter_packets(PacketKind::Data).front().wire_size, Bytes(4000 + 42));
    EXPECT_THAT(cluster->observer.traced_values,
                testing::Contains(testing::Field(&TracedValue::variable_name, "load")));
  }
}

}  // namespace
}  // namespace fabricast::engine
