#include "base/numerics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/tools/roots.hpp>

#include <cmath>

namespace fabricast::inline base {

double bisect_lower_bound(double low, double high, int step_count,
                          const std::function<bool(double)>& is_below_root) {
  if (low >= high) return low;
  const auto get_sign = [&](double point) {
    return point == low || (point != high && is_below_root(point)) ? -1.0 : 1.0;
  };
  // `tolerance` lies between the interval widths after `step_count` and `step_count` - 1 steps, so that
  // rounding cannot change the number of steps.
  const double tolerance = std::ldexp(1.5 * (high - low), -step_count);
  const auto is_converged = [&](double lower, double upper) { return upper - lower <= tolerance; };
  return boost::math::tools::bisect(get_sign, low, high, is_converged).first;
}

double compute_student_t_quantile(int degrees_of_freedom, double probability) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), probability);
}

}  // namespace fabricast::inline base
