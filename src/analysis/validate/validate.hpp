// The `validate` command: the model's error against published measurements.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/validate/refit.hpp"

namespace fabricast::validate {

struct ValidatedPoint {
  std::optional<Bytes> message_size;
  double measured_value = 0;
  double predicted_value = 0;
  /// Prediction with parameters fitted without the point's source. Set only after a refit.
  std::optional<double> holdout_prediction;

  double compute_relative_error() const { return predicted_value / measured_value - 1; }
};

/// One metric of one run at all its sizes, or the ratio of two runs.
struct ValidatedResult {
  std::string name;
  config::MeasurementAttribution attribution;
  /// The measured metric; nullopt for a ratio of two runs.
  std::optional<config::MetricKind> metric;
  std::vector<ValidatedPoint> points;
};

/// Statistics of absolute relative errors. Each result contributes the median over its points.
struct ErrorStats {
  double mean = 0;
  double median = 0;
  double max = 0;
};

struct ErrorSummary {
  /// Name of a data set or a source.
  std::string label;
  int result_count = 0;
  int fitted_result_count = 0;
  ErrorStats error_stats;
  std::optional<ErrorStats> holdout_error_stats;
};

struct ValidatedGroup {
  std::string name;
  config::Citations sources;
  std::vector<ValidatedResult> results;
  /// One summary per data set, plus a second summary of the large sizes for a set of size sweeps.
  std::vector<ErrorSummary> set_summaries;
  /// `source_summaries` and `refitted_parameters` are filled only after a refit.
  std::vector<ErrorSummary> source_summaries;
  std::vector<RefittedParameter> refitted_parameters;
};

struct ValidateRequest {
  std::vector<config::PublishedGroup> groups;
  std::vector<config::Override> settings;
  bool refit = false;
};

struct ValidationResult {
  std::vector<ValidatedGroup> groups;
};

ValidationResult validate_model(const ValidateRequest& request, const sim::StudyOptions& options);

}  // namespace fabricast::validate
