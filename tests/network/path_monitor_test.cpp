#include "network/transport/path_monitor.hpp"

#include <gmock/gmock.h>

#include <set>

namespace fabricast::network {
namespace {

class PathMonitorTest : public testing::Test {
 protected:
  int send_packet(Psn psn, double time_us) {
    return monitor.select_entropy(psn, sprayer, Time(microseconds(time_us)), random);
  }
  std::set<int> collect_entropies(double time_us) {
    std::set<int> entropies;
    for (int i = 0; i < 200; ++i) entropies.insert(send_packet(next_psn++, time_us));
    return entropies;
  }

  TransportSettings transport{.spraying = SprayingPolicy::Oblivious,
                              .entropy_count = 8,
                              .slow_path_factor = 1.5,
                              .retire_time = microseconds(100)};
  PathMonitor monitor{transport};
  Sprayer sprayer;
  Random random{1, "paths"};
  Psn next_psn = 0;
};

TEST_F(PathMonitorTest, LossRetiresEntropyForRetireTime) {
  send_packet(next_psn++, 0);
  const int lost_entropy = send_packet(next_psn++, 0);
  monitor.on_ack(1, microseconds(8));
  EXPECT_NE(send_packet(1, 10), lost_entropy);
  EXPECT_THAT(collect_entropies(109),
              testing::AllOf(testing::SizeIs(7), testing::Not(testing::Contains(lost_entropy))));
  EXPECT_THAT(collect_entropies(110), testing::SizeIs(8));
}

TEST_F(PathMonitorTest, TrimDoesNotRetireEntropy) {
  send_packet(next_psn++, 0);
  monitor.on_trimmed(0);
  send_packet(0, 10);
  EXPECT_THAT(collect_entropies(20), testing::SizeIs(8));
}

TEST_F(PathMonitorTest, RetiresAtMostThreeQuartersOfEntropies) {
  send_packet(next_psn++, 0);
  for (int attempt = 0; attempt < 50; ++attempt) send_packet(0, 1);
  EXPECT_THAT(collect_entropies(2), testing::SizeIs(2));
}

TEST_F(PathMonitorTest, SlowPathThresholdIsRelativeToMeanRtt) {
  EXPECT_FALSE(monitor.on_ack(0, microseconds(10)));
  EXPECT_TRUE(monitor.on_ack(0, microseconds(16)));
  for (int ack = 0; ack < 30; ++ack) monitor.on_ack(0, microseconds(16));
  EXPECT_FALSE(monitor.on_ack(0, microseconds(16)));
}

}  // namespace
}  // namespace fabricast::network
