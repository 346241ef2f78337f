#include <gmock/gmock.h>

#include <numeric>

#include "base/random.hpp"
#include "base/statistics.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"

namespace fabricast::inline base {
namespace {

TEST(Units, TransmitTimeIsExactAboveFourGibibytes) {
  EXPECT_EQ((Bytes(64) / gigabits_per_second(800)).count(), 640);
  EXPECT_EQ((Bytes(13'000'000'000) / gigabits_per_second(400)).count(), 260'000'000'000);
}

TEST(Units, OverflowingDurationsSaturateAboveHorizon) {
  EXPECT_GT(Time() + Bytes(1) / Rate(0), Time::get_horizon());
  EXPECT_GT(Time::get_horizon() + seconds(1e30), Time::get_horizon());
}

TEST(Statistics, QuantilesInterpolate) {
  EXPECT_DOUBLE_EQ(compute_median({4, 1, 3, 2}), 2.5);
  EXPECT_DOUBLE_EQ(compute_quantile({4, 1, 3, 2}, 1), 4);
  EXPECT_DOUBLE_EQ(compute_quantile({10, 20}, 0.99), 19.9);
}

TEST(Random, StreamsAreDeterministicAndIndependent) {
  EXPECT_EQ(Random(1, "a").generate_uint64(), Random(1, "a").generate_uint64());
  EXPECT_NE(Random(1, "a").generate_uint64(), Random(1, "b").generate_uint64());
  EXPECT_NE(Random(1, "a").generate_uint64(), Random(2, "a").generate_uint64());
  EXPECT_NE(Random(1, "a", 0).generate_uint64(), Random(1, "a", 1).generate_uint64());
}

TEST(Random, NormalHasUnitVariance) {
  Random random(1, "normal");
  std::vector<double> samples(20'000);
  std::ranges::generate(samples, [&] { return random.sample_normal(); });
  EXPECT_NEAR(compute_median(samples), 0, 0.03);
  EXPECT_NEAR(std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) / 20'000, 1, 0.04);
}

TEST(Strings, SuggestsOnlyNamesWithSmallEditDistance) {
  const std::vector<std::string> known{"infiniband", "roce"};
  EXPECT_EQ(format_suggestion("infinband", known), "did you mean 'infiniband'?");
  EXPECT_EQ(format_suggestion("zero3", std::vector<std::string>{"none", "zero1"}),
            "use one of none or zero1");
  EXPECT_EQ(format_suggestion("token-ring", known), "use one of infiniband or roce");
}

TEST(Strings, FormatsThousandsSeparatorsAndPlurals) {
  EXPECT_EQ(format_integer(-131072), "-131,072");
  EXPECT_EQ(format_count(1, "switch"), "1 switch");
  EXPECT_EQ(format_count(2048, "switch"), "2,048 switches");
}

}  // namespace
}  // namespace fabricast::inline base
