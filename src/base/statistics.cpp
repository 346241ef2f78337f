#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"

namespace fabricast::inline base {

double compute_quantile(std::vector<double> samples, double fraction) {
  ensure(!samples.empty(), "a quantile needs samples");
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto lower = samples.begin() + static_cast<std::ptrdiff_t>(position);
  std::ranges::nth_element(samples, lower);
  if (lower + 1 == samples.end()) return *lower;
  return std::lerp(*lower, *std::min_element(lower + 1, samples.end()), position - std::floor(position));
}

double compute_median(std::vector<double> samples) { return compute_quantile(std::move(samples), 0.5); }

}  // namespace fabricast::inline base
