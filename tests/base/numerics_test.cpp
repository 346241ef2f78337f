#include "base/numerics.hpp"

#include <gtest/gtest.h>

namespace fabricast {
namespace {

TEST(Numerics, BisectionTakesExactlyStepCountSteps) {
  for (const int step_count : {1, 16, 40, 50}) {
    int call_count = 0;
    const double bound = bisect_lower_bound(0, 0.95, step_count, [&](double point) {
      ++call_count;
      return point < 0.3;
    });
    EXPECT_EQ(call_count, step_count);
    EXPECT_LT(bound, 0.3);
  }
  EXPECT_EQ(bisect_lower_bound(0, 8, 3, [](double point) { return point < 5.5; }), 5);
  EXPECT_EQ(bisect_lower_bound(0, 8, 3, [](double /*unused*/) { return false; }), 0);
}

TEST(Numerics, StudentTQuantileMatchesPublishedTable) {
  EXPECT_NEAR(compute_student_t_quantile(1, 0.975), 12.706, 5e-4);
  EXPECT_NEAR(compute_student_t_quantile(15, 0.975), 2.131, 5e-4);
}

}  // namespace
}  // namespace fabricast
