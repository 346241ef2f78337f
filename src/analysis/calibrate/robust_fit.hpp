// Robust linear regression with a pseudo-Huber loss, which bounds the influence of outliers.
#pragma once

#include <limits>
#include <span>
#include <vector>

namespace fabricast::calibrate {

/// The residual is `error` plus the dot product of `slopes` and the unknowns.
struct LinearResidual {
  double error = 0;
  std::vector<double> slopes;
  /// Scale at which the loss changes from quadratic to linear.
  double noise_scale = 1;
  double weight = 1;
};

struct FitPrior {
  double mean = 0;
  double standard_deviation = 1;
  double upper_bound = std::numeric_limits<double>::infinity();
};

/// Returns the unknowns that minimize the pseudo-Huber loss under normal priors.
std::vector<double> solve_robust_fit(std::span<const LinearResidual> residuals,
                                     std::span<const FitPrior> priors);

}  // namespace fabricast::calibrate
