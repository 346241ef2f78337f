// Refits a group's parameters to all sources, and with leave-one-source-out cross-validation.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "config/published_measurements.hpp"
#include "sim/tasks.hpp"

namespace fabricast::validate {

/// Predicted values, indexed by run and then by measurement.
using GroupPredictions = std::vector<std::vector<double>>;

struct RefittedParameter {
  std::string key;
  std::string unit;
  double catalog_value = 0;
  double refitted_value = 0;
  /// Minimum and maximum fitted value over the leave-one-source-out fits.
  double min_value = 0;
  double max_value = 0;
};

struct RefitResult {
  std::vector<RefittedParameter> parameters;
  /// Per source: predictions for its runs and pairs, simulated with parameters fitted without that source.
  std::map<std::string, GroupPredictions> holdout_predictions;
};

/// Refits `group.fit_parameters` to all sources and with each source held out. `predicted` holds the
/// predictions at the catalog's parameter values.
RefitResult refit_group(const config::PublishedGroup& group, const GroupPredictions& predicted,
                        std::span<const config::Override> settings, const sim::StudyOptions& options);

}  // namespace fabricast::validate
