// Tests of port arbitration, shared-buffer thresholds and ECN marking.
#include <gmock/gmock.h>

#include "network/transport/arbiter.hpp"
#include "network/transport/ecn.hpp"
#include "network/transport/serialization_rate.hpp"
#include "network/transport/shared_buffer.hpp"

namespace fabricast::network {
namespace {

using testing::ElementsAre;

/// Returns the order in which classes are served when class i is always backlogged with packets of `sizes[i]`
/// bytes.
std::vector<int> compute_service_order(const TrafficClasses& classes, const std::vector<int>& sizes,
                                       int packet_count) {
  const ArbiterConfig config(classes);
  const auto ready = static_cast<ClassSet>((1 << sizes.size()) - 1);
  Arbiter arbiter;
  std::vector<int> order;
  while (std::ssize(order) < packet_count) {
    int selected_class = config.try_select_class_stateless(ready);
    if (selected_class < 0) {
      selected_class = arbiter.select_class(ready, config);
      arbiter.charge_bytes(selected_class, sizes[selected_class], config);
    }
    order.push_back(selected_class);
  }
  return order;
}

double compute_served_byte_ratio(const TrafficClasses& classes, const std::vector<int>& sizes) {
  const std::vector<int> order = compute_service_order(classes, sizes, 20'000);
  const auto count_served_bytes = [&](int traffic_class) {
    return static_cast<double>(std::ranges::count(order, traffic_class)) * sizes[traffic_class];
  };
  return count_served_bytes(0) / count_served_bytes(1);
}

TEST(Arbiter, StrictClassStarvesOtherClasses) {
  EXPECT_THAT(compute_service_order({.strict_classes = {1}}, {4096, 4096, 4096}, 100), testing::Each(1));
  EXPECT_EQ(ArbiterConfig({.strict_classes = {1}}).try_select_class_stateless(to_class_bit(4)), 4);
}

TEST(Arbiter, StrictClassesAreServedByWeight) {
  const TrafficClasses classes{.strict_classes = {0, 1}, .weights = {128, 64, 64, 1, 1, 1, 1, 1}};
  EXPECT_NEAR(compute_served_byte_ratio(classes, {4096, 4096, 4096}), 2, 0.01);
  EXPECT_THAT(compute_service_order(classes, {4096, 4096, 4096}, 100), testing::Not(testing::Contains(2)));
}

TEST(Arbiter, DwrrMatchesWeightsForAnyPacketSize) {
  const TrafficClasses classes{.weights = {30, 10, 1, 1, 1, 1, 1, 1}};
  for (const std::vector<int>& sizes : {std::vector{4096, 4096}, {4178, 300}, {64, 1500}})
    EXPECT_NEAR(compute_served_byte_ratio(classes, sizes), 3, 0.03);
}

TEST(Arbiter, LaneTablesRoundQuantumUpToPacketBoundary) {
  TrafficClasses classes{.weights = {48, 16, 1, 1, 1, 1, 1, 1}, .scheduler = SchedulerKind::LaneTables};
  EXPECT_NEAR(compute_served_byte_ratio(classes, {4096, 4096}), 1, 0.01);
  EXPECT_NEAR(compute_served_byte_ratio(classes, {1024, 1024}), 3, 0.01);
  classes.weights = {192, 64, 1, 1, 1, 1, 1, 1};
  EXPECT_NEAR(compute_served_byte_ratio(classes, {4096, 4096}), 3, 0.01);
}

TEST(Arbiter, HighPriorityTableYieldsOnePacketAtStrictLimit) {
  TrafficClasses classes{
      .strict_classes = {0}, .scheduler = SchedulerKind::LaneTables, .strict_limit = kibibytes(12)};
  EXPECT_THAT(compute_service_order(classes, {4096, 4096}, 8), ElementsAre(0, 0, 0, 1, 0, 0, 0, 1));
  classes.strict_limit = Bytes(0);
  EXPECT_THAT(compute_service_order(classes, {4096, 4096, 4096}, 6), ElementsAre(0, 1, 0, 2, 0, 1));
}

using Admission = SharedBuffer::Admission;

TEST(SharedBuffer, SaturatedQueuesConvergeToDynamicThreshold) {
  for (const auto& [alpha, count] : {std::pair(0.125, 1), {0.125, 16}, {1.0, 3}, {8.0, 4}}) {
    const BufferConfig config{.pool_size = Bytes(10'000'000), .alpha = alpha};
    const double expected = alpha * 1e7 / (1 + count * alpha);
    SharedBuffer lossless;
    SharedBuffer lossy;
    std::vector<IngressState> ingresses(count);
    std::vector<std::int64_t> queues(count);
    for (int round = 0; round < 5000; ++round) {
      for (int i = 0; i < count; ++i) {
        lossless.admit_packet(ingresses[i], 1000, Bytes(), config);
        if (queues[i] + 1000 > lossy.get_queue_limit(config)) continue;
        queues[i] += 1000;
        lossy.adjust_lossy_usage(1000);
      }
    }
    for (int i = 0; i < count; ++i) {
      EXPECT_NEAR(static_cast<double>(ingresses[i].buffered_bytes) / expected, 1, 0.005);
      EXPECT_NEAR(static_cast<double>(queues[i]) / expected, 1, 0.005);
    }
  }
}

TEST(SharedBuffer, PausesAtXoffFillsHeadroomAndResumesAtXon) {
  const BufferConfig config{.xoff_threshold = Bytes(5000), .xon_offset = Bytes(2000)};
  SharedBuffer buffer;
  IngressState ingress;
  const auto admit_next_packet = [&] { return buffer.admit_packet(ingress, 1000, Bytes(3000), config); };
  for (int i = 0; i < 5; ++i) EXPECT_EQ(admit_next_packet(), Admission::Stored);
  EXPECT_EQ(admit_next_packet(), Admission::StoredAndPause);
  EXPECT_EQ(admit_next_packet(), Admission::Stored);
  EXPECT_EQ(admit_next_packet(), Admission::Stored);
  EXPECT_EQ(admit_next_packet(), Admission::Dropped);
  for (int remaining = 7; remaining >= 0; --remaining)
    EXPECT_EQ(buffer.release_packet(ingress, 1000, config), remaining == 3) << remaining;
}

TEST(SharedBuffer, ReserveIsExcludedFromPoolAndReleaseRestoresPool) {
  const BufferConfig config{
      .pool_size = Bytes(100'000), .alpha = 1, .reserved_size = Bytes(2500), .cell_size = 192};
  EXPECT_EQ(config.round_up_to_cells(193), 384);
  SharedBuffer buffer;
  IngressState ingress;
  for (int i = 0; i < 3; ++i) buffer.admit_packet(ingress, 1000, Bytes(), config);
  EXPECT_EQ(buffer.get_queue_limit(config), 2500 + 100'000 - 500);
  for (const int bytes : {200, 2000, 800}) buffer.release_packet(ingress, bytes, config);
  EXPECT_EQ(buffer.get_queue_limit(config), 2500 + 100'000);
}

TEST(Ecn, ProbabilityIsLinearBetweenThresholdsAndOneAboveMax) {
  const EcnCurve curve{Bytes(100'000), Bytes(400'000), 0.2};
  Random random(1, "marks");
  const auto measure_marked_fraction = [&](std::int64_t queue) {
    int mark_count = 0;
    for (int i = 0; i < 50'000; ++i) mark_count += curve.should_mark(Bytes(queue), random) ? 1 : 0;
    return mark_count / 50'000.0;
  };
  EXPECT_EQ(measure_marked_fraction(100'000), 0);
  EXPECT_NEAR(measure_marked_fraction(250'000), 0.1, 0.005);
  EXPECT_NEAR(measure_marked_fraction(400'000), 0.2, 0.005);
  EXPECT_EQ(measure_marked_fraction(400'001), 1);
}

TEST(SerializationRate, MatchesDivisionWithinOnePicosecond) {
  EXPECT_EQ(SerializationRate(gigabits_per_second(400)).compute_serialization_time(4122), nanoseconds(82.44));
  for (const double gigabits : {0.001, 25.0, 53.125, 333.0, 6400.0}) {
    const Rate rate = gigabits_per_second(gigabits);
    for (const int size : {1, 64, 4178, 35'000})
      EXPECT_NEAR(SerializationRate(rate).compute_serialization_time(size).to_double(),
                  (Bytes(size) / rate).to_double(), 1);
  }
}

}  // namespace
}  // namespace fabricast::network
