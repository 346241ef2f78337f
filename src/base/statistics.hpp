#pragma once

#include <vector>

namespace fabricast::inline base {

/// Returns the quantile of `samples` at `fraction` in [0, 1], interpolated linearly between the nearest
/// ranks. `samples` must not be empty.
double compute_quantile(std::vector<double> samples, double fraction);
double compute_median(std::vector<double> samples);

}  // namespace fabricast::inline base
