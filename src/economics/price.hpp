// Price ranges, and samples that select one price from each range.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/units.hpp"

namespace fabricast::economics {

struct PriceRange {
  Usd low;
  Usd high;
};

class PriceSample {
 public:
  static PriceSample make_minimum() { return PriceSample(0, std::nullopt); }
  static PriceSample make_midpoint() { return PriceSample(0.5, std::nullopt); }
  static PriceSample make_maximum() { return PriceSample(1, std::nullopt); }
  /// Returns a PriceSample that draws each item's price uniformly from its range. The sampled fraction
  /// depends only on `seed` and the item name, so a part has the same price in all candidates.
  static PriceSample make_random(std::uint64_t seed) { return PriceSample(0, seed); }

  Usd get_price(std::string_view item, PriceRange range) const;

 private:
  PriceSample(double position, std::optional<std::uint64_t> seed) : range_fraction_(position), seed_(seed) {}

  double range_fraction_;
  std::optional<std::uint64_t> seed_;
};

}  // namespace fabricast::economics
