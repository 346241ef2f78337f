// Tests each container against a naive reference implementation.
#include <gmock/gmock.h>

#include <deque>

#include "base/histogram.hpp"
#include "base/random.hpp"
#include "base/ring_buffer.hpp"

namespace fabricast::inline base {
namespace {

TEST(RingBuffer, MatchesDequeAcrossWraparoundAndGrowth) {
  Random random(1, "ring");
  RingBuffer<int> ring;
  std::deque<int> reference_deque;
  ring.pop_front(0);
  for (int step = 0; step < 5000; ++step) {
    if (random.sample_index(4) > 0) {
      ring.push_back(step);
      reference_deque.push_back(step);
    } else {
      const int count = std::min(random.sample_index(6), static_cast<int>(reference_deque.size()));
      ring.pop_front(count);
      reference_deque.erase(reference_deque.begin(), reference_deque.begin() + count);
    }
    ASSERT_EQ(ring.size(), std::ssize(reference_deque));
    if (reference_deque.empty()) continue;
    const int index = random.sample_index(static_cast<int>(reference_deque.size()));
    ASSERT_EQ(ring[index], reference_deque[index]);
    ASSERT_EQ(ring.front(), reference_deque.front());
  }
  EXPECT_GT(ring.size(), 256);
}

TEST(DurationHistogram, QuantilesAreWithinOnePercentAtEveryScale) {
  EXPECT_EQ(DurationHistogram().compute_quantile(0.5), Duration());
  Random random(1, "samples");
  std::vector<Duration> samples(2000);
  std::array<DurationHistogram, 2> histograms;
  for (Duration& sample : samples) {
    sample = Duration(static_cast<std::int64_t>(random.generate_uint64() >> (1 + random.sample_index(63))));
    histograms[random.sample_index(2)].add_sample(sample);
  }
  histograms[0] += histograms[1];
  std::ranges::sort(samples);
  for (int rank = 25; rank <= 2000; rank += 25) {
    const double expected = samples[rank - 1].to_double();
    EXPECT_NEAR(histograms[0].compute_quantile((rank - 0.5) / 2000).to_double(), expected, expected / 100);
  }
}

TEST(DurationHistogram, QuantileAtZeroIsTheMinimum) {
  DurationHistogram histogram;
  EXPECT_EQ(histogram.compute_quantile(0), Duration());
  for (const int ticks : {70, 40, 90}) histogram.add_sample(Duration(ticks));
  EXPECT_EQ(histogram.compute_quantile(0), Duration(40));
  EXPECT_EQ(histogram.compute_quantile(1), Duration(90));
}

}  // namespace
}  // namespace fabricast::inline base
