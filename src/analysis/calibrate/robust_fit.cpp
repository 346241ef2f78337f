#include "analysis/calibrate/robust_fit.hpp"

#include <algorithm>
#include <cmath>

namespace fabricast::calibrate {

/// The loss is convex, so iteratively reweighted coordinate descent reaches the minimum within the bounds.
std::vector<double> solve_robust_fit(std::span<const LinearResidual> residuals,
                                     std::span<const FitPrior> priors) {
  constexpr int kMaxSweepCount = 5000;
  constexpr double kConvergenceTolerance = 1e-5;
  std::vector<double> unknowns(priors.size());
  std::vector<double> errors;
  errors.reserve(residuals.size());
  for (const LinearResidual& residual : residuals) errors.push_back(residual.error);

  double max_step = 1;
  for (int sweep = 0; sweep < kMaxSweepCount && max_step > kConvergenceTolerance; ++sweep) {
    max_step = 0;
    for (std::size_t unknown_index = 0; unknown_index < priors.size(); ++unknown_index) {
      double curvature =
          1 / (priors[unknown_index].standard_deviation * priors[unknown_index].standard_deviation);
      double gradient = (unknowns[unknown_index] - priors[unknown_index].mean) * curvature;
      for (std::size_t residual_index = 0; residual_index < residuals.size(); ++residual_index) {
        const LinearResidual& residual = residuals[residual_index];
        const double slope = residual.slopes[unknown_index];
        if (slope == 0) continue;
        const double weight =
            residual.weight / residual.noise_scale / std::hypot(residual.noise_scale, errors[residual_index]);
        gradient += weight * slope * errors[residual_index];
        curvature += weight * slope * slope;
      }
      const double step =
          std::min(-gradient / curvature, priors[unknown_index].upper_bound - unknowns[unknown_index]);
      unknowns[unknown_index] += step;
      for (std::size_t residual_index = 0; residual_index < residuals.size(); ++residual_index)
        errors[residual_index] += residuals[residual_index].slopes[unknown_index] * step;
      max_step = std::max(max_step, std::abs(step));
    }
  }
  return unknowns;
}

}  // namespace fabricast::calibrate
