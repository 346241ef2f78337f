// Tests of the reliable sender and receiver, receiver credits and the sprayer.
#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>

#include "network/transport/receiver_credits.hpp"
#include "network/transport/reliable_receiver.hpp"
#include "network/transport/reliable_sender.hpp"
#include "network/transport/sprayer.hpp"

namespace fabricast::network {
namespace {

using Reply = ReliableReceiver::Reply;
using testing::ElementsAre;

ReliabilityConfig make_reliability_config(bool selective, int reorder_limit = 0) {
  return {selective, reorder_limit, Duration(reorder_limit), Bytes(4000), 1000, 50, 16, 4, 4};
}

TEST(ReliableSender, SegmentsMessagesWithHeadersAndPadding) {
  const ReliabilityConfig config = make_reliability_config(true);
  ReliableSender endpoint;
  for (const int size : {2001, 0, 1000}) endpoint.post_message({Bytes(size)}, config);
  std::vector<std::tuple<int, int, bool>> segments;
  while (endpoint.has_data()) {
    const bool is_message_start = endpoint.is_at_message_start(config);
    const Segment segment = endpoint.take_next_segment(Time(), config);
    EXPECT_EQ(segment.is_first, is_message_start);
    segments.emplace_back(segment.payload_bytes, segment.wire_bytes, segment.is_last);
  }
  EXPECT_THAT(segments,
              ElementsAre(std::tuple(1000, 1066, false), std::tuple(1000, 1050, false),
                          std::tuple(1, 58, true), std::tuple(0, 70, true), std::tuple(1000, 1070, true)));
  EXPECT_EQ(endpoint.get_in_flight_bytes(), Bytes(1066 + 1050 + 58 + 70 + 1070));
}

std::vector<Reply> collect_replies(const std::vector<Psn>& arrivals, const ReliabilityConfig& config) {
  ReliableReceiver endpoint;
  std::vector<Reply> replies;
  for (const Psn psn : arrivals) {
    replies.push_back(endpoint.on_packet(psn, 1050, false, config).reply);
    if (replies.back() != Reply::None) endpoint.make_acknowledgement(psn);
  }
  return replies;
}

TEST(ReliableReceiver, RepliesToFirstPacketAckIntervalDuplicatesAndGaps) {
  using enum ReliableReceiver::Reply;
  EXPECT_THAT(collect_replies({0, 1, 2, 3, 4, 2}, make_reliability_config(false)),
              ElementsAre(Ack, None, None, None, Ack, Ack));
  EXPECT_THAT(collect_replies({0, 2, 3, 1, 3}, make_reliability_config(false)),
              ElementsAre(Ack, Gap, None, None, Gap));
  EXPECT_THAT(collect_replies({0, 2, 3, 4}, make_reliability_config(false, 2)),
              ElementsAre(Ack, None, None, Gap));
  EXPECT_THAT(collect_replies({0, 2, 3}, make_reliability_config(true)), ElementsAre(Ack, Gap, Gap));
}

TEST(ReliableReceiver, OutOfOrderAckRequestIsAckedAgainWhenGapsClose) {
  const ReliabilityConfig config = make_reliability_config(true, 100);
  ReliableReceiver endpoint;
  EXPECT_EQ(endpoint.on_packet(2, 100, true, config).reply, Reply::Ack);
  EXPECT_EQ(endpoint.make_acknowledgement(2).sack_bitmap, std::uint64_t{1} << 63U);
  EXPECT_EQ(endpoint.on_packet(0, 100, false, config).reply, Reply::None);
  EXPECT_EQ(endpoint.on_packet(1, 100, false, config).reply, Reply::Ack);
  EXPECT_EQ(endpoint.get_expected_psn(), 3);
}

/// A sender and receiver connected by a channel. One packet is sent per tick, and the one-way delay is 20
/// ticks.
class SimulatedConnection {
 public:
  /// Returns the extra delay in ticks of each delivered copy of a packet; empty if the packet is lost.
  using ChannelModel = std::function<std::vector<int>(Psn psn, bool is_data)>;
  static constexpr Duration kRetransmissionTimeout{500};

  SimulatedConnection(const ReliabilityConfig& config, const std::vector<int>& message_sizes,
                      ChannelModel channel)
      : config_(config), channel_(std::move(channel)) {
    for (const int size : message_sizes) sender.post_message({Bytes(size)}, config_);
    for (; !sender.is_fully_acknowledged() && now < Time(Duration(1'000'000)); now = now + Duration(1)) {
      while (!events_.empty() && events_.begin()->first == now) events_.extract(events_.begin()).mapped()();
      if (sender.get_oldest_unacked_time(config_) <= Time(now.get_elapsed() - kRetransmissionTimeout)) {
        ++timeout_count;
        sender.expire_unacked_packets(Time(now.get_elapsed() - kRetransmissionTimeout), config_);
      }
      if (sender.has_data()) send_segment(sender.take_next_segment(now, config_));
    }
  }

  ReliableSender sender;
  Time now;
  std::vector<Psn> retransmitted_psns;
  std::vector<Psn> accepted_psns;
  std::int64_t payload_bytes = 0;
  int timeout_count = 0;

 private:
  void schedule_delivery(Psn psn, bool is_data, const std::function<void()>& on_arrival) {
    for (const int extra_delay : channel_(psn, is_data))
      events_.emplace(now + Duration(20 + extra_delay), on_arrival);
  }
  void send_segment(const Segment& segment) {
    if (segment.is_retransmission) retransmitted_psns.push_back(segment.psn);
    schedule_delivery(segment.psn, true,
                      [this, segment, send_time = now] { receive_segment(segment, send_time); });
  }
  void receive_segment(const Segment& segment, Time send_time) {
    const auto result = receiver_.on_packet(segment.psn, segment.wire_bytes,
                                            segment.is_last || segment.is_retransmission, config_);
    if (result.accepted) {
      accepted_psns.push_back(segment.psn);
      payload_bytes += segment.payload_bytes;
    }
    if (result.reply == Reply::None) return;
    schedule_delivery(segment.psn, false,
                      [this, result, send_time, ack = receiver_.make_acknowledgement(segment.psn)] {
                        sender.on_ack(ack, now, config_);
                        if (result.reply == Reply::Gap) sender.on_gap(ack, send_time, config_);
                      });
  }

  ReliabilityConfig config_;
  ChannelModel channel_;
  ReliableReceiver receiver_;
  std::multimap<Time, std::function<void()>> events_;
};

/// Drops a data packet once per occurrence of its PSN in `lost_data`, and its reply once per occurrence in
/// `lost_replies`.
SimulatedConnection::ChannelModel make_lossy_channel(std::multiset<Psn> lost_data,
                                                     std::multiset<Psn> lost_replies = {}) {
  return [lost_data = std::move(lost_data), lost_replies = std::move(lost_replies)](Psn psn,
                                                                                    bool is_data) mutable {
    return (is_data ? lost_data : lost_replies).extract(psn) ? std::vector<int>() : std::vector{0};
  };
}

TEST(ReliableConnection, GoBackNRetransmitsOneRttAndSelectiveRepeatOnePacket) {
  const SimulatedConnection go_back_n(make_reliability_config(false), {200'000}, make_lossy_channel({50}));
  EXPECT_EQ(go_back_n.retransmitted_psns.size(), 41);
  EXPECT_EQ(go_back_n.timeout_count, 0);
  const SimulatedConnection selective_repeat(make_reliability_config(true), {200'000},
                                             make_lossy_channel({50, 50, 70}));
  EXPECT_THAT(selective_repeat.retransmitted_psns, ElementsAre(50, 70, 50));
  EXPECT_EQ(selective_repeat.timeout_count, 0);
}

TEST(ReliableConnection, TimeoutRecoversTailLossAndLostFinalAckOrNak) {
  for (const bool selective : {false, true}) {
    for (const auto& channel : {make_lossy_channel({98, 99}), make_lossy_channel({}, {99})}) {
      const SimulatedConnection connection(make_reliability_config(selective), {100'000}, channel);
      EXPECT_GE(connection.timeout_count, 1);
      EXPECT_LT(connection.now.get_elapsed().count(), 100 + 500 + 100);
      EXPECT_EQ(connection.payload_bytes, 100'000);
    }
    const SimulatedConnection lost_nak(make_reliability_config(selective), {100'000},
                                       make_lossy_channel({50}, {51}));
    EXPECT_EQ(lost_nak.timeout_count, selective ? 0 : 1);
    EXPECT_TRUE(
        SimulatedConnection(make_reliability_config(selective), {100'000}, make_lossy_channel({}, {4, 8, 12}))
            .retransmitted_psns.empty());
  }
}

TEST(ReliableConnection, ReorderingWithinLimitCausesNoRetransmission) {
  for (const bool selective : {false, true}) {
    Random random(1, "lateness");
    const SimulatedConnection connection(make_reliability_config(selective, 100), {1'000'000},
                                         [&](Psn, bool) { return std::vector{random.sample_index(99)}; });
    EXPECT_FALSE(std::ranges::is_sorted(connection.accepted_psns));
    EXPECT_TRUE(connection.retransmitted_psns.empty());
  }
}

TEST(ReliableConnection, EveryPacketIsAcceptedOnceUnderLossReorderingAndDuplication) {
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, "channel");
    const ReliabilityConfig config = make_reliability_config(seed % 2 == 0, std::array{0, 5, 300}[seed % 3]);
    std::vector<int> message_sizes(1 + random.sample_index(12));
    for (int& size : message_sizes) size = random.sample_index(random.sample_index(2) == 0 ? 2000 : 80'000);
    const double loss_probability = 0.2 * random.sample_uniform() * random.sample_uniform();
    const int max_extra_delay = std::array{1, 8, 150, 700}[random.sample_index(4)];
    const SimulatedConnection connection(config, message_sizes, [&](Psn, bool) {
      std::vector<int> copy_delays(
          random.sample_uniform() < loss_probability ? 0 : 1 + random.sample_index(20) / 19);
      for (int& extra_delay : copy_delays)
        extra_delay = random.sample_index(8) == 0 ? random.sample_index(max_extra_delay) : 0;
      return copy_delays;
    });
    ASSERT_TRUE(connection.sender.is_fully_acknowledged());
    EXPECT_EQ(connection.sender.get_in_flight_bytes(), Bytes());
    EXPECT_FALSE(connection.sender.has_data() || connection.sender.is_awaiting_ack());
    EXPECT_EQ(connection.payload_bytes, std::reduce(message_sizes.begin(), message_sizes.end()));
    EXPECT_EQ(std::set(connection.accepted_psns.begin(), connection.accepted_psns.end()).size(),
              connection.accepted_psns.size());
    EXPECT_TRUE(config.is_selective || config.reorder_limit > 0 ||
                std::ranges::is_sorted(connection.accepted_psns));
  }
}

TEST(ReliableSender, TrimmedPacketIsRetransmittedOnceBeforeNewData) {
  const ReliabilityConfig config = make_reliability_config(true);
  ReliableSender endpoint;
  endpoint.post_message({Bytes(5000)}, config);
  for (int i = 0; i < 3; ++i) endpoint.take_next_segment(Time(), config);
  EXPECT_EQ(endpoint.on_trimmed(1, config), 1050);
  EXPECT_EQ(endpoint.on_trimmed(1, config), 0);
  EXPECT_EQ(endpoint.take_next_segment(Time(), config).psn, 1);
  EXPECT_EQ(endpoint.take_next_segment(Time(), config).psn, 3);
}

TEST(ReceiverCredits, CumulativeGrantsCoverBacklogTrimsAndLostGrants) {
  SenderCredit sender;
  ReceiverCredit receiver;
  sender.add_speculative_credit(Bytes(1000));
  receiver.on_request(sender.consume_credit(Bytes(1000), Bytes(9000), Bytes(5000)), Bytes(1000));
  EXPECT_FALSE(sender.can_send());
  EXPECT_EQ(receiver.grant_credit(Bytes(4000)), Bytes(4000));
  EXPECT_EQ(receiver.grant_credit(Bytes(4000)), Bytes(2000));
  EXPECT_FALSE(receiver.has_pending_request());
  sender.on_grant(receiver.get_allowed_bytes());
  sender.on_grant(Bytes(5000));
  int packet_count = 0;
  for (; sender.can_send(); ++packet_count) sender.consume_credit(Bytes(1000), Bytes(9000), Bytes(5000));
  EXPECT_EQ(packet_count, 6);
}

TEST(ReceiverCredits, SenderWithoutPendingGrantCanSendOneRequestPacket) {
  SenderCredit sender;
  sender.add_speculative_credit(Bytes(1000));
  sender.consume_credit(Bytes(1000), Bytes(), Bytes(5000));
  ASSERT_TRUE(sender.can_send());
  EXPECT_EQ(sender.consume_credit(Bytes(1000), Bytes(3000), Bytes(5000)).requested_bytes, Bytes(5000));
  EXPECT_FALSE(sender.can_send());
}

class SprayerTest : public testing::Test {
 protected:
  std::vector<int> select_entropies(int count, Time now = Time()) {
    std::vector<int> values(count);
    for (int& value : values) value = sprayer.select_entropy(transport, now, random);
    return values;
  }
  void send_feedback(std::initializer_list<int> values,
                     Sprayer::Feedback feedback = Sprayer::Feedback::Unmarked) {
    for (const int value : values) sprayer.on_feedback(transport, value, feedback);
  }
  static std::size_t count_distinct(const std::vector<int>& values) {
    return std::set(values.begin(), values.end()).size();
  }

  TransportSettings transport;
  Sprayer sprayer;
  Random random{1, "spray"};
};

TEST_F(SprayerTest, ObliviousUsesEveryEntropyPerRoundAndIgnoresFeedback) {
  transport = {.spraying = SprayingPolicy::Oblivious, .entropy_count = 256};
  const std::vector<int> first = select_entropies(256);
  send_feedback({1, 2}, Sprayer::Feedback::Trimmed);
  const std::vector<int> second = select_entropies(256);
  EXPECT_EQ(count_distinct(first), 256);
  EXPECT_THAT(second, testing::UnorderedElementsAreArray(first));
  EXPECT_NE(first, second);
}

TEST_F(SprayerTest, BitmapPenaltyIsOnePerMarkFourPerTrimAndAtMostFifteen) {
  transport = {.spraying = SprayingPolicy::Bitmap, .entropy_count = 16};
  const auto count_skipped_rounds = [&] { return 30 - std::ranges::count(select_entropies(30 * 16), 5); };
  send_feedback({5}, Sprayer::Feedback::Marked);
  EXPECT_THAT(select_entropies(15), testing::Not(testing::Contains(5)));
  EXPECT_THAT(select_entropies(17), testing::Contains(5));
  send_feedback({5}, Sprayer::Feedback::Trimmed);
  EXPECT_NEAR(static_cast<double>(count_skipped_rounds()), 4, 1);
  send_feedback({5, 5, 5, 5, 5, 5}, Sprayer::Feedback::Trimmed);
  EXPECT_NEAR(static_cast<double>(count_skipped_rounds()), 15, 1);
}

TEST_F(SprayerTest, RepsAndMixedReuseLastEightUnmarkedEntropiesInFifoOrder) {
  for (const SprayingPolicy spraying : {SprayingPolicy::Reps, SprayingPolicy::Mixed}) {
    transport.spraying = spraying;
    send_feedback({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    send_feedback({11}, Sprayer::Feedback::Marked);
    EXPECT_THAT(select_entropies(8), ElementsAre(3, 4, 5, 6, 7, 8, 9, 10));
    const std::vector<int> uncached = select_entropies(63);
    EXPECT_GT(count_distinct(uncached), 30);
    EXPECT_TRUE(spraying == SprayingPolicy::Reps || std::ranges::count(uncached, 11) == 0);
  }
}

TEST_F(SprayerTest, RepsFreezesCachedEntropiesForTenMillisecondsAfterTimeout) {
  transport.spraying = SprayingPolicy::Reps;
  send_feedback({7, 9});
  sprayer.on_timeout(transport, Time());
  EXPECT_THAT(select_entropies(6, Time(seconds(0.0099))), ElementsAre(7, 9, 7, 9, 7, 9));
  select_entropies(1, Time(seconds(0.0101)));
  send_feedback({7});
  EXPECT_GT(count_distinct(select_entropies(15)), 8);
  EXPECT_THAT(select_entropies(1), ElementsAre(7));
}

}  // namespace
}  // namespace fabricast::network
