// Property tests of invariants that must hold for every combination of packet engine mechanisms.
#include <malloc.h>

#include "engine/flow/flow_engine.hpp"
#include "engine/random_packet_case.hpp"

namespace fabricast::engine {
namespace {

constexpr int kCasesPerBatch = 25;

void expect_bytes_conserved(RandomPacketCase& test_case, const RandomPacketCase::Result& result) {
  if (test_case.has_collective()) {
    const auto flow_engine_factory = [](const SimulationContext& context) {
      return make_flow_engine(context, {});
    };
    EXPECT_NEAR(result.totals.payload_bytes,
                test_case.run_simulation(flow_engine_factory).totals.payload_bytes, 1);
    return;
  }
  Bytes bytes;
  std::int64_t packet_count = 0;
  for (const FlowListEntry& flow : test_case.flow_list.flows) {
    bytes += flow.size;
    packet_count += divide_round_up(flow.size.count(), test_case.cluster.fabric.mtu.count());
  }
  EXPECT_EQ(result.totals.payload_bytes, bytes.to_double());
  EXPECT_EQ(result.totals.packets->data_packet_count, packet_count);
}

void expect_links_within_capacity(const PacketTestCluster& cluster, Time end_time) {
  for (const LinkTotals& link : cluster.get_packet_totals().links) {
    // Allow 1.1 extra packets, because the last packet may still be in transmission at `end_time`.
    EXPECT_LE(link.sent_bytes.count(), (cluster.topology->get_link(link.link).rate * end_time.get_elapsed() +
                                        compute_payload_size(1) * 1.1)
                                           .count());
  }
}

class PacketPropertyTest : public testing::TestWithParam<int> {};

TEST_P(PacketPropertyTest, DeliversAllBytesForAnyWindowSubdivision) {
  for (int i = 0; i < kCasesPerBatch; ++i) {
    RandomPacketCase test_case(GetParam() * kCasesPerBatch + i);
    SCOPED_TRACE(test_case.description);
    RandomPacketCase::Result result;
    ASSERT_NO_THROW(result = test_case.run_simulation());
    const PacketTotals& totals = *result.totals.packets;
    expect_links_within_capacity(test_case.cluster, std::ranges::max(result.finish_times));

    const Fabric& fabric = test_case.cluster.fabric;
    const bool is_in_order = fabric.load_balancing == LoadBalancing::Static ||
                             fabric.load_balancing == LoadBalancing::Ecmp ||
                             fabric.get_reorder_limit() > 1000;
    if (!test_case.can_drop_packets()) {
      EXPECT_EQ(totals.drop_count, 0);
      if (is_in_order && fabric.transport.timeout >= seconds(0.1)) {
        EXPECT_EQ(totals.retransmit_count, 0);
        EXPECT_LT(to_seconds(std::ranges::max(result.finish_times).get_elapsed()), 0.1);
      }
    }
    for (const int subdivisions : {2, 3}) {
      test_case.cluster.packet_options.window_subdivisions = subdivisions;
      EXPECT_TRUE(test_case.run_simulation() == result) << subdivisions << " parts";
    }
    expect_bytes_conserved(test_case, result);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, PacketPropertyTest, testing::Range(0, 8));

std::size_t get_allocated_heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(PacketMemory, DoesNotGrowWithTheBytesSent) {
  if (get_allocated_heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  for (const char* keys : {"flow_control=credit", "flow_control=pfc congestion_control=dcqcn",
                           "flow_control=none trimming=true load_balancing=spray recovery=selective "
                           "congestion_control=nscc receiver_credits=true"}) {
    const auto measure_peak_heap = [&](Bytes size) {
      PacketTestCluster cluster(keys);
      cluster.apply_fabric_keys("timeout=100us");
      cluster.radix = 8;
      cluster.loss_rate = 1e-4;
      std::size_t max_heap_bytes = 0;
      int call_count = 0;
      cluster.packet_options.on_progress = [&](std::int64_t) {
        max_heap_bytes = std::max(max_heap_bytes, ++call_count % 8 == 1 ? get_allocated_heap_bytes() : 0);
      };
      cluster.run_flows(make_incast_flows(8, size));
      return static_cast<double>(max_heap_bytes);
    };
    // The larger run sends 8 * 18,000 more packets, so the bound detects a leak of one byte per packet.
    EXPECT_LT(measure_peak_heap(compute_payload_size(20'000)),
              measure_peak_heap(compute_payload_size(2'000)) + 8 * 18'000)
        << keys;
  }
}

}  // namespace
}  // namespace fabricast::engine
