#include "base/quantity_format.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/error_matchers.hpp"

namespace fabricast::inline base {
namespace {

using testing::HasSubstr;

template <class Q>
Q parse_test_quantity(std::string_view text) {
  return parse_quantity<Q>(text, "key", {"a.toml", 3});
}

TEST(QuantityFormat, DistinguishesBitsBytesAndBinaryPrefixes) {
  EXPECT_EQ(parse_test_quantity<Rate>("400Gb/s").count(), 50e9);
  EXPECT_EQ(parse_test_quantity<Rate>("400GB/s").count(), 400e9);
  EXPECT_EQ(parse_test_quantity<Bytes>("1GB").count(), 1'000'000'000);
  EXPECT_EQ(parse_test_quantity<Bytes>("1 GiB").count(), 1'073'741'824);
  EXPECT_EQ(parse_test_quantity<Bytes>("64mb").count(), 64'000'000);
  EXPECT_EQ(parse_test_quantity<Bytes>("6.5GB").count(), 6'500'000'000);
  EXPECT_EQ(parse_test_quantity<Duration>("2.5µs").count(), 2'500'000);
}

TEST(QuantityFormat, ParsesCommonLinkRateSpellings) {
  for (const char* text : {"400G", "400 Gbps", "400gbps", "400Gbit/s", "400GbE", "400g", "400gbe", "400Gb",
                           "400 Gb/sec", "400 Gbits/sec", "400000 Mbit/s", " 0.4Tb/s "}) {
    EXPECT_EQ(parse_test_quantity<Rate>(text), gigabits_per_second(400)) << text;
  }
}

TEST(QuantityFormat, ErrorsIncludeLocationKeyAndFix) {
  EXPECT_THAT(
      get_error_message([] { parse_test_quantity<Rate>("400"); }),
      "a.toml:3: key = 400 has no unit\n  fix: write a number with its unit, such as 400Gb/s or 50GB/s");
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Bytes>("1Gb"); }), HasSubstr("unknown unit 'Gb'"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Bytes>("1G"); }), HasSubstr("unknown unit 'G'"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Rate>("400 GB/S"); }), HasSubstr("bits or bytes"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Watts>("5mW"); }), HasSubstr("unknown unit"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Bytes>("-1GB"); }), HasSubstr("negative"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Bytes>("1e30GB"); }), HasSubstr("too large"));
  EXPECT_THAT(get_error_message([] { parse_test_quantity<Bytes>("nanB"); }),
              HasSubstr("does not start with a number"));
}

TEST(QuantityFormat, BenchmarkSizeSuffixesAreBinary) {
  EXPECT_EQ(parse_benchmark_size("8", "-b", {}), Bytes(8));
  EXPECT_EQ(parse_benchmark_size("8G", "-e", {}), gibibytes(8));
  EXPECT_EQ(parse_benchmark_size("128m", "-e", {}), mebibytes(128));
  EXPECT_EQ(parse_benchmark_size("2MB", "-e", {}), Bytes(2'000'000));
}

TEST(QuantityFormat, FormatsThreeSignificantDigits) {
  EXPECT_EQ(format_quantity(seconds(1.2345)), "1.23 s");
  EXPECT_EQ(format_quantity(microseconds(999.7)), "1.00 ms");
  EXPECT_EQ(format_quantity(Usd(6'234'000)), "$6.23M");
  EXPECT_EQ(format_binary_size(mebibytes(256)), "256 MiB");
  EXPECT_EQ(format_bit_rate(gigabytes_per_second(50)), "400 Gb/s");
  EXPECT_EQ(format_percent(0.0042), "0.42%");
}

RC_GTEST_PROP(QuantityFormat, ExactFormatRoundTrips, ()) {
  const Bytes size(*rc::gen::inRange<std::int64_t>(0, 1LL << 44));
  RC_ASSERT(parse_test_quantity<Bytes>(format_exact(size)) == size);
  const Duration duration(*rc::gen::inRange<std::int64_t>(0, 1LL << 44));
  RC_ASSERT(parse_test_quantity<Duration>(format_exact(duration)) == duration);
}

TEST(QuantityFormat, ParsesDollarPrefix) { EXPECT_EQ(parse_quantity<Usd>("$2.50", "price", {}), Usd(2.5)); }

}  // namespace
}  // namespace fabricast::inline base
