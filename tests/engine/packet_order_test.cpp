// Tests the packet engine's event ordering structures against naive reference implementations.
#include <gmock/gmock.h>

#include <map>

#include "engine/packet/arrival_sorter.hpp"
#include "engine/packet/node_wakeup_tree.hpp"
#include "engine/packet/port_event_queue.hpp"

namespace fabricast::engine::packet {
namespace {

TEST(PortEventQueue, PopsByTimeThenInsertionOrder) {
  for (const int port_count : {1, 3, 64}) {
    Random random(port_count, "agenda");
    PortEventQueue queue(port_count);
    std::multimap<Time, int> reference;
    Time now;
    for (int step = 0; step < 5000; ++step) {
      if (std::ssize(reference) < port_count &&
          (reference.empty() || random.sample_index(9) < (step / 500 % 2 == 0 ? 6 : 3))) {
        const Time time = now + Duration(random.sample_index(2) == 0 ? 20 : random.sample_index(20));
        queue.push(time, step);
        reference.emplace(time, step);
      } else {
        now = reference.begin()->first;
        ASSERT_EQ(queue.pop(), reference.extract(reference.begin()).mapped());
      }
      ASSERT_EQ(queue.get_next_time(), reference.empty() ? Time::infinity() : reference.begin()->first);
    }
  }
}

TEST(NodeWakeupTree, FindsEarliestTimeAndAllDueNodes) {
  for (const int node_count : {1, 8, 37}) {
    Random random(node_count, "alarms");
    NodeWakeupTree wakeups(node_count);
    std::vector<Time> reference(node_count, Time::infinity());
    for (int step = 0; step < 2000; ++step) {
      const int node = random.sample_index(node_count);
      reference[node] =
          random.sample_index(4) == 0 ? Time::infinity() : Time(Duration(random.sample_index(50)));
      wakeups.set_wakeup_time(node, reference[node]);
      ASSERT_EQ(wakeups.get_earliest_time(), std::ranges::min(reference));
      const Time end(Duration(random.sample_index(50)));
      std::vector<int> due_nodes;
      std::vector<int> expected;
      wakeups.for_each_before(end, [&](int due_node) { due_nodes.push_back(due_node); });
      for (int other = 0; other < node_count; ++other) {
        if (reference[other] < end) expected.push_back(other);
      }
      ASSERT_EQ(due_nodes, expected);
    }
  }
}

TEST(ArrivalSorter, SortsByTimeAndPortAndDefersLatePackets) {
  Random random(1, "arrivals");
  ArrivalSorter arrivals;
  const Time start(seconds(3));
  // The cases cover 0 or 9 packets (insertion sort), 40 or 700 packets (bucket sort), and 2,000 packets at 3
  // distinct times (std::sort fallback).
  for (const auto& [packet_count, distinct_time_count] :
       {std::pair(0, 1), {9, 4}, {700, 1000}, {2000, 3}, {40, 40}}) {
    for (const Duration window : {Duration(7), nanoseconds(450), ArrivalSorter::kMaxWindowLength}) {
      std::array<PacketMailbox, 3> mailboxes{PacketMailbox(2), PacketMailbox(2), PacketMailbox(2)};
      std::vector<std::pair<Time, int>> expected;
      for (int i = 0; i < packet_count; ++i) {
        const Packet packet{.arrival_time = start + window * 2 * random.sample_index(distinct_time_count) /
                                                        distinct_time_count,
                            .port = static_cast<std::uint16_t>(random.sample_index(60'000))};
        mailboxes[random.sample_index(2)].post_packet(1, packet);
        if (packet.arrival_time < start + window) expected.emplace_back(packet.arrival_time, packet.port);
      }
      std::ranges::sort(expected);
      arrivals.collect_arrivals(1, std::array{mailboxes.data(), &mailboxes[1]}, start, start + window,
                                mailboxes[2]);
      std::vector<std::pair<Time, int>> sorted(arrivals.size());
      for (std::size_t i = 0; i < sorted.size(); ++i)
        sorted[i] = {arrivals[i].arrival_time, arrivals[i].port};
      EXPECT_EQ(sorted, expected);
      std::size_t deferred_count = 0;
      mailboxes[2].collect_packets(1, [&](Packet*, int batch_size) { deferred_count += batch_size; });
      EXPECT_EQ(deferred_count, packet_count - expected.size());
    }
  }
}

}  // namespace
}  // namespace fabricast::engine::packet
