// Root finding and distributions. Only numerics.cpp includes Boost.Math, which is slow to compile.
#pragma once

#include <functional>

namespace fabricast::inline base {

/// Bisects [`low`, `high`] `step_count` times and returns the final lower bound. `is_below_root` must be true
/// below the root and false above it; it is not called at `low` or `high`.
double bisect_lower_bound(double low, double high, int step_count,
                          const std::function<bool(double)>& is_below_root);

double compute_student_t_quantile(int degrees_of_freedom, double probability);

}  // namespace fabricast::inline base
