// Tests each congestion control algorithm step by step against its published rules.
#include <gmock/gmock.h>

#include "support/fabric_keys.hpp"

namespace fabricast::network {
namespace {

Time make_time_us(double count) { return Time(microseconds(count)); }

/// A 400 Gb/s sender on a path with a base RTT of 8 us.
class CongestionControlledSender {
 public:
  explicit CongestionControlledSender(std::string_view keys, bool trimming = true,
                                      bool receiver_credits = false) {
    Fabric fabric;
    set_fabric_keys(fabric, keys);
    const Rate line_rate = gigabits_per_second(400);
    algorithm = make_congestion_algorithm(
        fabric, {line_rate, microseconds(8), Bytes(4160), Bytes(4096), trimming, receiver_credits});
    state = algorithm->create_state(line_rate);
  }

  double get_rate_gbps_at(double time_us) const {
    state->advance_timers(make_time_us(time_us));
    return state->rate ? state->rate->count() * 8 / 1e9 : 400;
  }
  double get_traced_value(std::string_view name) const {
    double traced_value = -1;
    state->trace_variables([&](std::string_view variable, double value) {
      traced_value = variable == name ? value : traced_value;
    });
    return traced_value;
  }
  double get_target_rate_gbps() const { return get_traced_value("target_bytes_per_s") * 8 / 1e9; }
  void deliver_notification(double time_us) const {
    state->on_congestion_notification(make_time_us(time_us));
  }

  /// Delivers an ACK of `bytes` with a queueing delay of `delay_us`, and returns the window change in bytes.
  double deliver_ack(double time_us, double delay_us, int bytes, bool marked = false) const {
    const Bytes before = state->window;
    state->on_ack(
        {make_time_us(time_us), make_time_us(time_us - 8 - delay_us), Bytes(bytes), Bytes(100'000), marked});
    return (state->window - before).to_double();
  }
  double signal_loss(double time_us, LossSignal::Cause cause, int bytes) const {
    const Bytes before = state->window;
    state->on_loss({cause, make_time_us(time_us), make_time_us(time_us - 9), Bytes(bytes), Bytes(100'000)});
    return (state->window - before).to_double();
  }

  std::unique_ptr<CongestionControlAlgorithm> algorithm;
  std::unique_ptr<CongestionState> state;
};

constexpr double kRateToleranceGbps = 1e-9;

TEST(DcqcnPaper, EachCnpDecreasesRateAndFastRecoveryTakesFiveSteps) {
  const CongestionControlledSender flow("congestion_control=dcqcn dcqcn_variant=paper");
  EXPECT_EQ(flow.algorithm->get_requirements().min_notification_interval, microseconds(50));
  EXPECT_EQ(flow.get_rate_gbps_at(0), 400);
  flow.deliver_notification(0);
  EXPECT_EQ(flow.get_rate_gbps_at(0), 200);
  flow.deliver_notification(50);
  EXPECT_EQ(flow.get_rate_gbps_at(104), 100);
  int step = 0;
  for (const double rate : {150.0, 175.0, 187.5, 193.75, 196.875}) {
    EXPECT_EQ(flow.get_rate_gbps_at(50 + 55 * ++step), rate);
    EXPECT_EQ(flow.get_target_rate_gbps(), 200);
  }
  EXPECT_NEAR(flow.get_rate_gbps_at(50 + 55 * 6), (196.875 + 200.04) / 2, kRateToleranceGbps);
  // The increase remains additive, because hyper increase also requires the byte counter stage to exceed
  // `dcqcn_fast_steps`.
  flow.get_rate_gbps_at(50 + 55 * 105);
  EXPECT_NEAR(flow.get_target_rate_gbps(), 200 + 100 * 0.04, kRateToleranceGbps);
}

TEST(DcqcnPaper, AlphaDecaysBetweenCnpsAndIncreasesOnCnp) {
  const CongestionControlledSender flow("congestion_control=dcqcn dcqcn_variant=paper");
  flow.deliver_notification(0);
  flow.deliver_notification(55 * 200 + 1);
  const double alpha = std::pow(255.0 / 256, 200);
  EXPECT_NEAR(flow.get_rate_gbps_at(55 * 200 + 1), 400 * (1 - alpha / 2), kRateToleranceGbps);
  EXPECT_NEAR(flow.get_traced_value("alpha"), alpha * 255 / 256 + 1.0 / 256, kRateToleranceGbps);
}

TEST(DcqcnPaper, HyperIncreaseRequiresBothCountersPastFastRecovery) {
  const CongestionControlledSender flow("congestion_control=dcqcn dcqcn_variant=paper");
  flow.deliver_notification(0);
  flow.deliver_notification(0);
  for (int i = 0; i < 6; ++i) flow.state->on_send(make_time_us(1), Bytes(10'000'000));
  flow.get_rate_gbps_at(55 * 6);
  EXPECT_NEAR(flow.get_target_rate_gbps(), 200 + 7 * 0.04, kRateToleranceGbps);
  flow.get_rate_gbps_at(55 * 7);
  EXPECT_NEAR(flow.get_target_rate_gbps(), 200 + 7 * 0.04 + 0.2, kRateToleranceGbps);
}

TEST(DcqcnNvidia, DecreasesOncePerPeriodAndRetainsTargetRate) {
  const CongestionControlledSender flow("congestion_control=dcqcn dcqcn_byte_counter=0B");
  for (const double time : {0.0, 1.5, 2.5, 3.5}) flow.deliver_notification(time);
  EXPECT_EQ(flow.get_rate_gbps_at(3.9), 400);
  constexpr double kAlphaDecay = 1019.0 / 1024;
  double alpha = kAlphaDecay;  // the first CNP only starts the timers
  for (int i = 0; i < 3; ++i) alpha = alpha * kAlphaDecay + 5.0 / 1024;
  double rate = 400 * (1 - alpha / 2);
  EXPECT_NEAR(flow.get_rate_gbps_at(4), rate, kRateToleranceGbps);

  flow.deliver_notification(7.5);
  alpha = alpha * std::pow(kAlphaDecay, 4) + 5.0 / 1024;
  rate *= 1 - alpha / 2;
  EXPECT_NEAR(flow.get_rate_gbps_at(307), rate, kRateToleranceGbps);
  EXPECT_EQ(flow.get_target_rate_gbps(), 400);

  // After a timer-driven increase, the next decrease lowers the target rate. Fast recovery, additive and
  // hyper steps follow.
  rate = (rate + 400) / 2;
  EXPECT_NEAR(flow.get_rate_gbps_at(308), rate, kRateToleranceGbps);
  flow.deliver_notification(309);
  int step = 0;
  for (const double increase : {0.0, 0.005, 0.055, 0.105}) {
    flow.get_rate_gbps_at(312 + 300 * ++step);
    EXPECT_NEAR(flow.get_target_rate_gbps(), rate + increase, kRateToleranceGbps);
  }
}

TEST(DcqcnNvidia, AlphaHalvesIn142Microseconds) {
  const CongestionControlledSender flow("congestion_control=dcqcn");
  flow.deliver_notification(0);
  flow.deliver_notification(141.5);
  flow.get_rate_gbps_at(144);
  EXPECT_NEAR(flow.get_traced_value("alpha"), 0.5, 0.002);
}

TEST(DcqcnNvidia, ClampsToMinRateScalesWindowAndRecoversToLineRate) {
  const CongestionControlledSender flow("congestion_control=dcqcn dcqcn_least_rate=1Gb/s dcqcn_window=400kB");
  EXPECT_EQ(flow.state->window, Bytes(400'000));
  for (int time = 0; time < 100; ++time) flow.deliver_notification(time);
  EXPECT_EQ(flow.get_rate_gbps_at(100), 1);
  EXPECT_EQ(flow.state->window, Bytes(1000));
  flow.get_rate_gbps_at(10'000);
  EXPECT_EQ(flow.state->rate, std::nullopt);
  EXPECT_EQ(flow.state->window, Bytes(400'000));
}

TEST(Becn, NotificationIncrementsIndexAndTimerDecrementsIt) {
  const CongestionControlledSender flow(
      "congestion_control=becn becn_increase=4 becn_limit=10 becn_timer=10us");
  flow.deliver_notification(1);
  EXPECT_DOUBLE_EQ(flow.get_rate_gbps_at(1), 400 / 1.5);
  flow.deliver_notification(2);
  flow.deliver_notification(3);
  EXPECT_DOUBLE_EQ(flow.get_rate_gbps_at(10.9), 400 / (1 + 10 / 8.0));
  EXPECT_DOUBLE_EQ(flow.get_rate_gbps_at(21), 200);
  flow.get_rate_gbps_at(101);
  EXPECT_EQ(flow.state->rate, std::nullopt);
}

// At 400 Gb/s and an 8 us RTT: target delay 6 us, maximum window 600 kB, alpha 3,641 B/us, fi 54,613 B, eta
// 1,638 B and fast increase gain 2/3.
CongestionControlledSender make_nscc_with_half_window(std::string_view keys = "congestion_control=nscc") {
  CongestionControlledSender flow(keys);
  EXPECT_EQ(flow.state->window, Bytes(600'000));
  EXPECT_EQ(flow.signal_loss(0, LossSignal::Cause::Timeout, 300'000), -300'000);
  return flow;
}

TEST(Nscc, IncreaseDependsOnDelayAndEcnMark) {
  EXPECT_NEAR(make_nscc_with_half_window().deliver_ack(1, 2, 40'000), 3641 * 40'000.0 * (6 - 2) / 300'000, 1);
  EXPECT_NEAR(make_nscc_with_half_window().deliver_ack(1, 6, 40'000), 54'613 * 40'000.0 / 300'000, 1);
  EXPECT_EQ(make_nscc_with_half_window().deliver_ack(1, 2, 40'000, true), 0);
  EXPECT_EQ(make_nscc_with_half_window().deliver_ack(9, 2, 4000, true), 1638);
  // A window adjustment requires more than eight acknowledged packets.
  EXPECT_EQ(make_nscc_with_half_window().deliver_ack(1, 2, 8 * 4160), 0);
}

TEST(Nscc, TargetDelayIsOneRttWithoutTrimming) {
  const CongestionControlledSender flow("congestion_control=nscc", false);
  flow.signal_loss(0, LossSignal::Cause::Gap, 300'000);
  EXPECT_NEAR(flow.deliver_ack(1, 7, 40'000), 3641 * 40'000.0 * (8 - 7) / 300'000, 1);
}

TEST(Nscc, FastIncreaseStartsAfterOneLowDelayWindow) {
  const CongestionControlledSender flow = make_nscc_with_half_window();
  flow.deliver_ack(1, 0.5, 300'000);
  EXPECT_EQ(flow.deliver_ack(1, 0.5, 3000), 0);  // the window exceeds the low-delay byte count
  flow.deliver_ack(1, 0.5, 40'000);
  EXPECT_EQ(flow.deliver_ack(2, 0.5, 3000), 2000);
  EXPECT_EQ(flow.deliver_ack(3, 1.5, 3000), 0);
  for (int i = 0; i < 100; ++i) flow.deliver_ack(4, 0, 30'000);
  EXPECT_EQ(flow.state->window, Bytes(600'000));
}

TEST(Nscc, DecreasesOncePerRttByAtMostHalf) {
  for (const double delay : {8.0, 23.0}) {
    const CongestionControlledSender flow("congestion_control=nscc");
    for (int i = 0; i < 200; ++i) flow.deliver_ack(1, delay, 0, true);
    const double mean = delay * (1 - std::pow(1 - 0.0125, 201));
    EXPECT_NEAR(flow.deliver_ack(8.5, delay, 0, true),
                -600'000 * std::min(0.5, 0.8 * (mean - 6) / mean) + 1638, 10);
    EXPECT_EQ(flow.deliver_ack(16, delay, 0, true), 0);
    EXPECT_LT(flow.deliver_ack(17, delay, 0, true), -50'000);
  }
}

TEST(Nscc, QuickAdaptSetsWindowToAckedBytesAndIgnoresInFlightBytes) {
  const CongestionControlledSender flow("congestion_control=nscc");
  flow.deliver_ack(10, 2, 4160);  // starts a quick adapt period of 14 us
  flow.deliver_ack(12, 2, 50'000);
  EXPECT_EQ(flow.signal_loss(20, LossSignal::Cause::Trimmed, 4160), -4160);
  flow.signal_loss(25, LossSignal::Cause::Trimmed, 4160);
  EXPECT_EQ(flow.state->window, Bytes(50'000));
  EXPECT_EQ(flow.signal_loss(26, LossSignal::Cause::Trimmed, 96'000), 0);
  EXPECT_EQ(flow.signal_loss(27, LossSignal::Cause::Trimmed, 4160), -4160);
  flow.signal_loss(28, LossSignal::Cause::Timeout, 1'000'000);
  EXPECT_EQ(flow.state->window, Bytes(4160));
}

TEST(Nscc, IgnoresLastHopTrimsWithReceiverCreditsAndUpdatesBaseRtt) {
  const CongestionControlledSender flow("congestion_control=nscc", true, true);
  EXPECT_EQ(flow.signal_loss(10, LossSignal::Cause::TrimmedAtLastHop, 4160), 0);
  flow.deliver_ack(11, -4, 4160);
  EXPECT_EQ(flow.state->window, Bytes(300'000));
}

TEST(CongestionRegistry, ListsKeysOfUnusedAlgorithms) {
  Fabric fabric;
  EXPECT_EQ(make_congestion_algorithm(fabric, {}), nullptr);
  set_fabric_keys(fabric, "congestion_control=nscc");
  EXPECT_THAT(get_unused_congestion_keys(fabric), testing::IsSupersetOf({"dcqcn_gain", "becn_timer"}));
  EXPECT_THAT(get_unused_congestion_keys(fabric), testing::Not(testing::Contains("nscc_target")));
  EXPECT_THROW(set_fabric_keys(fabric, "congestion_control=reno"), InputError);
}

TEST(RttBasedControl, WindowMovesHalfwayToTargetPerRtt) {
  const CongestionControlledSender flow("congestion_control=rtt rtt_target=4us");
  EXPECT_FALSE(flow.algorithm->get_requirements().needs_ecn_marking);
  const double initial_window = 50e3 * (8 + 4) + 2 * 4160;
  EXPECT_EQ(flow.state->window.to_double(), initial_window);
  // At an RTT of 24 us, the target window is `initial_window` / 2, so the default gain of 0.5 gives a change
  // of -`initial_window` / 4 plus 1/8 packet.
  EXPECT_NEAR(flow.deliver_ack(100, 16, 1'000'000), -initial_window / 4 + 4160.0 / 8, 1);
  EXPECT_NEAR(flow.deliver_ack(200, 4, 1'000'000), 4160.0 / 8, 1);
  EXPECT_GT(flow.deliver_ack(300, 0, 4160), 1000);
}

TEST(DelayWindow, KeysSetGainAdditiveIncreaseAndMinimumWindow) {
  for (const char* keys :
       {"congestion_control=rtt rtt_target=4us rtt_gain=1 rtt_additive_increase=2 rtt_min_window=1",
        "congestion_control=last-hop last_hop_queue=200kB last_hop_gain=1 last_hop_additive_increase=2 "
        "last_hop_min_window=1"}) {
    const CongestionControlledSender flow(keys);
    std::vector<std::byte> header(flow.algorithm->get_requirements().header_memory_size);
    flow.algorithm->update_header(header.data(),
                                  {.queue_length = Bytes(800'000), .rate = gigabits_per_second(400)});
    const double initial_window = flow.state->window.to_double();
    // The RTT is 24 us with 16 us of queueing, so a gain of 1 halves `initial_window` to reach the 4 us
    // target delay.
    flow.state->on_ack(
        {make_time_us(100), make_time_us(76), Bytes(1'000'000), Bytes(), false, 1, header.data()});
    EXPECT_NEAR(flow.state->window.to_double(), initial_window / 2 + 2 * 4160, 1) << keys;
    for (int round = 1; round <= 10; ++round)
      flow.signal_loss(100 + 20 * round, LossSignal::Cause::Timeout, 4160);
    EXPECT_EQ(flow.state->window, Bytes(4160)) << keys;
  }
}

TEST(RttBasedControl, LossHalvesWindowOnceAndSubPacketWindowIsPaced) {
  const CongestionControlledSender flow("congestion_control=rtt rtt_target=4us");
  const double initial_window = flow.state->window.to_double();
  EXPECT_NEAR(flow.signal_loss(100, LossSignal::Cause::Gap, 4160), -initial_window / 2, 1);
  EXPECT_EQ(flow.signal_loss(101, LossSignal::Cause::Gap, 4160), 0);
  for (int round = 1; round <= 8; ++round)
    flow.signal_loss(100 + 20 * round, LossSignal::Cause::Timeout, 4160);
  EXPECT_NEAR(flow.get_rate_gbps_at(300), initial_window / 512 * 8 / 12e3, 0.01);
}

TEST(LastHop, OnlyLastHopQueueDecreasesWindow) {
  const auto compute_window_change = [](Bytes first_queue, Bytes last_queue) {
    const CongestionControlledSender flow("congestion_control=last-hop last_hop_queue=50kB");
    std::vector<std::byte> header(flow.algorithm->get_requirements().header_memory_size);
    for (const Bytes queue : {first_queue, last_queue})
      flow.algorithm->update_header(header.data(), {.queue_length = queue, .rate = gigabits_per_second(400)});
    const Bytes before = flow.state->window;
    flow.state->on_ack({make_time_us(100), make_time_us(72), Bytes(4160), Bytes(), false, 2, header.data()});
    return (flow.state->window - before).to_double();
  };
  EXPECT_EQ(compute_window_change(Bytes(1'000'000), Bytes(0)), 0);
  // The last-hop delay of 2 us exceeds the 1 us target, so the update uses the path's 20 us queueing delay at
  // an RTT of 28 us.
  EXPECT_NEAR(compute_window_change(Bytes(900'000), Bytes(100'000)), -4160 * 0.5 * 19 / 28, 10);
}

/// Simulates a CUBIC sender that fills its window in every RTT.
class CubicTest : public testing::Test {
 protected:
  double get_window_packets() const { return flow.state->window / Bytes(4160); }
  void run_round_trips(int round_trip_count, Duration rtt) {
    for (int round = 0; round < round_trip_count; ++round, now = now + rtt)
      flow.state->on_ack({now + rtt, now, flow.state->window, Bytes()});
  }
  void signal_loss(LossSignal::Cause cause) {
    flow.state->on_loss({cause, now, now + microseconds(-1), Bytes(4160), flow.state->window});
  }

  CongestionControlledSender flow{"congestion_control=cubic"};
  Time now = make_time_us(10);
};

TEST_F(CubicTest, SlowStartEndsAtLossAndGrowthIsRenoAtShortRtt) {
  run_round_trips(4, microseconds(10));
  EXPECT_EQ(get_window_packets(), 160);
  signal_loss(LossSignal::Cause::Gap);
  signal_loss(LossSignal::Cause::Gap);
  EXPECT_NEAR(get_window_packets(), 112, 0.01);
  run_round_trips(10, microseconds(10));
  EXPECT_NEAR(get_window_packets(), 112 + 10 * 0.9 / 1.7, 0.01);
  signal_loss(LossSignal::Cause::Timeout);
  EXPECT_EQ(get_window_packets(), 1);
}

TEST_F(CubicTest, WindowFollowsCubicFunctionAtLongRtt) {
  run_round_trips(6, seconds(0.1));
  signal_loss(LossSignal::Cause::Gap);
  // K, the time to return to W_max = 640 packets, is cbrt(640 x 0.3 / 0.4) = 7.83 s.
  run_round_trips(39, seconds(0.1));
  EXPECT_NEAR(get_window_packets(), 640 - 192.0 / 8, 1);
  run_round_trips(39, seconds(0.1));
  EXPECT_NEAR(get_window_packets(), 640, 0.1);
}

TEST_F(CubicTest, ApplicationLimitedWindowDoesNotGrow) {
  flow.state->on_ack({now + microseconds(8), now, Bytes(4160), Bytes()});
  EXPECT_EQ(get_window_packets(), 10);
}

}  // namespace
}  // namespace fabricast::network
