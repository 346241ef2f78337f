// All multithreaded engine tests. They are the only tests that `./dev tsan` builds.
#include "engine/packet/worker_pool.hpp"
#include "engine/random_packet_case.hpp"

namespace fabricast::engine {
namespace {

TEST(PacketThreads, WorkerPoolRunsRoundsAndPropagatesExceptions) {
  std::array<int, 3> completed_rounds{};
  packet::WorkerPool pool(3, [&](int worker_index) {
    if (++completed_rounds[worker_index] == 5 && worker_index == 2) throw StallError("member 2 gave up");
  });
  for (int round = 1; round <= 6; ++round) {
    if (round == 5) {
      EXPECT_THROW(pool.run_round(), StallError);
    } else {
      pool.run_round();
    }
    EXPECT_THAT(completed_rounds, testing::Each(round));
  }
}

class ThreadedPacketCase : public testing::TestWithParam<int> {};

TEST_P(ThreadedPacketCase, MatchesSingleThreadedResult) {
  constexpr int kCaseCount = 6;
  for (int i = 0; i < kCaseCount; ++i) {
    RandomPacketCase test_case(1000 + GetParam() * kCaseCount + i);
    SCOPED_TRACE(test_case.description);
    const RandomPacketCase::Result single_thread_result = test_case.run_simulation();
    // With `min_parallel_packets` = 100, these networks run both parallel and single-threaded windows.
    test_case.cluster.packet_options = {.thread_count = i == 0 ? 3 : 2, .min_parallel_packets = 100};
    EXPECT_TRUE(test_case.run_simulation() == single_thread_result);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, ThreadedPacketCase, testing::Range(0, 6));

TEST(PacketThreads, ThreadCountDoesNotChangeResultsOrObserverEvents) {
  for (const char* keys :
       {"load_balancing=adaptive reorder_limit=4096",
        "flow_control=pfc pause_above=50kB congestion_control=dcqcn",
        "flow_control=none trimming=true load_balancing=spray recovery=selective congestion_control=nscc"}) {
    std::vector<FlowListEntry> flows(256);
    for (int from = 0; from < 256; ++from)
      flows[from] = {from, (from / 2 * 74 + 101) % 256, compute_payload_size(60)};
    std::erase_if(flows, [](const FlowListEntry& flow) { return flow.source_host == flow.destination_host; });
    const auto run_with_threads = [&](int thread_count) {
      PacketTestCluster cluster(keys);
      cluster.gpu_count = 256;
      cluster.traced_nic = network::NicId(0);
      cluster.packet_options.thread_count = thread_count;
      cluster.run_flows(flows);
      std::vector<std::pair<Time, double>> observed_events;
      observed_events.reserve(cluster.observer.packets.size());
      for (const PacketRecord& packet : cluster.observer.packets)
        observed_events.emplace_back(packet.time, packet.wire_size.to_double());
      for (const TracedValue& value : cluster.observer.traced_values)
        observed_events.emplace_back(value.time, value.value);
      EXPECT_GT(observed_events.size(), 60);
      return std::tuple(cluster.flow_durations, cluster.network_totals, observed_events);
    };
    EXPECT_TRUE(run_with_threads(1) == run_with_threads(2)) << keys;
  }
}

}  // namespace
}  // namespace fabricast::engine
