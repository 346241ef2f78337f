#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "base/units.hpp"

namespace fabricast::inline base {

/// Log-linear histogram of durations with 64 buckets per power of two: fixed memory, quantile error below 1%.
class DurationHistogram {
 public:
  void add_sample(Duration sample) {
    const auto ticks = static_cast<std::uint64_t>(sample.count());
    const int shift = std::max(0, static_cast<int>(std::bit_width(ticks)) - kSubBucketBits - 1);
    ++bucket_counts_[(static_cast<std::uint64_t>(shift) << kSubBucketBits) + (ticks >> shift)];
  }

  DurationHistogram& operator+=(const DurationHistogram& other) {
    for (std::size_t i = 0; i < bucket_counts_.size(); ++i) bucket_counts_[i] += other.bucket_counts_[i];
    return *this;
  }

  /// Returns the nearest-rank quantile for `fraction` in [0, 1], or 0 if there are no samples.
  Duration compute_quantile(double fraction) const {
    const std::int64_t total = std::ranges::fold_left(bucket_counts_, std::int64_t{0}, std::plus());
    if (total == 0) return {};
    auto rank = std::max<std::int64_t>(
        1, static_cast<std::int64_t>(std::ceil(fraction * static_cast<double>(total))));
    int bucket = 0;
    while ((rank -= bucket_counts_[bucket]) > 0) ++bucket;
    const int shift = std::max(0, (bucket >> kSubBucketBits) - 1);
    return Duration((std::int64_t{bucket - (shift << kSubBucketBits)} << shift) +
                    (std::int64_t{1} << shift) / 2);
  }

 private:
  static constexpr int kSubBucketBits = 6;
  std::array<std::int64_t, (64 - kSubBucketBits) << kSubBucketBits> bucket_counts_{};
};

}  // namespace fabricast::inline base
