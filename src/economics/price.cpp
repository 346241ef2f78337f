#include "economics/price.hpp"

#include <string>

#include "base/random.hpp"

namespace fabricast::economics {

Usd PriceSample::get_price(std::string_view item, PriceRange range) const {
  const double position =
      seed_ ? Random(*seed_, "price of " + std::string(item)).sample_uniform() : range_fraction_;
  return range.low + (range.high - range.low) * position;
}

}  // namespace fabricast::economics
