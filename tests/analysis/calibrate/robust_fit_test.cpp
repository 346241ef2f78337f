#include "analysis/calibrate/robust_fit.hpp"

#include <gtest/gtest.h>

namespace fabricast::calibrate {
namespace {

TEST(RobustFit, SolvesCoupledUnknownsWithOutlier) {
  // Points on the line y = 2 + 3x, with an outlier at x = 5.
  std::vector<LinearResidual> residuals(8);
  for (int x = 0; x < 8; ++x) residuals[x] = {-(2.0 + 3 * x) + (x == 5 ? 100 : 0), {1, 1.0 * x}, 0.01};
  const std::vector<double> solution =
      solve_robust_fit(residuals, std::array{FitPrior{0, 100}, FitPrior{0, 100}});
  EXPECT_NEAR(solution[0], 2, 0.01);
  EXPECT_NEAR(solution[1], 3, 0.01);
}

TEST(RobustFit, ReturnsPriorWithoutDataAndRespectsUpperBound) {
  const std::array residuals{LinearResidual{-5, {0, 1}, 0.01}};
  const std::vector<double> solution =
      solve_robust_fit(residuals, std::array{FitPrior{0.3, 1}, FitPrior{0, 1, 0.5}});
  EXPECT_DOUBLE_EQ(solution[0], 0.3);
  EXPECT_DOUBLE_EQ(solution[1], 0.5);
}

}  // namespace
}  // namespace fabricast::calibrate
