#include "analysis/validate/validate.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "analysis/validate/published_prediction.hpp"
#include "base/quantity_format.hpp"
#include "base/statistics.hpp"

namespace fabricast::validate {
namespace {

/// Minimum message size at which collectives are bandwidth-bound, as they are in training.
constexpr Bytes kBandwidthBoundSize = mebibytes(256);

std::vector<ValidatedResult> build_validated_results(const config::PublishedGroup& group,
                                                     const GroupPredictions& predicted,
                                                     const RefitResult* refit) {
  const auto find_holdout_predictions = [&](const config::MeasurementAttribution& attribution) {
    return refit == nullptr ? nullptr : &refit->holdout_predictions.at(attribution.source);
  };
  std::vector<ValidatedResult> results;
  for (std::size_t run_index = 0; run_index < group.runs.size(); ++run_index) {
    const config::PublishedRun& run = group.runs[run_index];
    if (run.attribution.error_set.empty()) continue;
    for (std::size_t i = 0; i < run.measurements.size(); ++i) {
      const config::PublishedMeasurement& reading = run.measurements[i];
      if (i == 0 || !reading.message_size) results.push_back({run.name, run.attribution, reading.metric});
      ValidatedPoint point{reading.message_size, *reading.measured_value, predicted[run_index][i]};
      if (const GroupPredictions* values = find_holdout_predictions(run.attribution))
        point.holdout_prediction = (*values)[run_index][i];
      results.back().points.push_back(point);
    }
  }
  for (const config::PublishedPair& pair : group.pairs) {
    if (pair.attribution.error_set.empty()) continue;
    const auto compute_ratio = [&](const GroupPredictions& values) {
      return values[pair.numerator_index].front() / values[pair.denominator_index].front();
    };
    ValidatedPoint point{{}, pair.measured_ratio, compute_ratio(predicted)};
    if (const GroupPredictions* values = find_holdout_predictions(pair.attribution))
      point.holdout_prediction = compute_ratio(*values);
    results.push_back({pair.name, pair.attribution, {}, {point}});
  }
  return results;
}

ErrorStats compute_error_stats(const std::vector<double>& errors) {
  return {std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size()),
          compute_median(errors), std::ranges::max(errors)};
}

/// Returns the error statistics of `results` over the points with a size of at least `min_size`; nullopt if
/// there are none.
std::optional<ErrorSummary> summarize_errors(std::string label,
                                             std::span<const ValidatedResult* const> results,
                                             std::optional<Bytes> min_size) {
  ErrorSummary summary{std::move(label)};
  std::vector<double> errors;
  std::vector<double> holdout_errors;
  for (const ValidatedResult* result : results) {
    std::vector<double> point_errors;
    std::vector<double> point_holdout_errors;
    for (const ValidatedPoint& point : result->points) {
      if (point.message_size < min_size) continue;
      point_errors.push_back(std::abs(point.compute_relative_error()));
      if (point.holdout_prediction)
        point_holdout_errors.push_back(std::abs(*point.holdout_prediction / point.measured_value - 1));
    }
    if (point_errors.empty()) continue;
    ++summary.result_count;
    summary.fitted_result_count += result->attribution.is_fitted ? 1 : 0;
    errors.push_back(compute_median(point_errors));
    if (!point_holdout_errors.empty()) holdout_errors.push_back(compute_median(point_holdout_errors));
  }
  if (errors.empty()) return std::nullopt;
  summary.error_stats = compute_error_stats(errors);
  if (!holdout_errors.empty()) summary.holdout_error_stats = compute_error_stats(holdout_errors);
  return summary;
}

/// Returns summaries of `results` grouped by the attribution member `label`, in order of first appearance.
std::vector<ErrorSummary> summarize_errors_by_label(std::span<const ValidatedResult> results,
                                                    std::string config::MeasurementAttribution::* label) {
  const bool by_set = label == &config::MeasurementAttribution::error_set;
  std::vector<std::string> labels;
  std::map<std::string, std::vector<const ValidatedResult*>> results_by_label;
  for (const ValidatedResult& result : results) {
    // When grouping by source, skip unfitted results and ratios; ratios have smaller errors than their runs
    // and would understate the source's error.
    if (!by_set && !(result.metric && result.attribution.is_fitted)) continue;
    auto& label_results = results_by_label[result.attribution.*label];
    if (label_results.empty()) labels.push_back(result.attribution.*label);
    label_results.push_back(&result);
  }
  std::vector<ErrorSummary> summaries;
  for (const std::string& name : labels) {
    summaries.push_back(*summarize_errors(name, results_by_label[name], {}));
    const auto large_size_summary =
        summarize_errors(std::format("{}, from {}", name, format_binary_size(kBandwidthBoundSize)),
                         results_by_label[name], kBandwidthBoundSize);
    if (by_set && large_size_summary) summaries.push_back(*large_size_summary);
  }
  return summaries;
}

std::vector<GroupPredictions> predict_groups(const ValidateRequest& request,
                                             const sim::StudyOptions& options) {
  std::vector<GroupPredictions> values;
  std::vector<std::pair<std::size_t, std::size_t>> run_indices;
  for (const config::PublishedGroup& group : request.groups) {
    for (std::size_t run = 0; run < group.runs.size(); ++run) run_indices.emplace_back(values.size(), run);
    values.emplace_back(group.runs.size());
  }
  sim::run_tasks(
      static_cast<int>(run_indices.size()), options, [&](int task, const sim::ProgressCallback& /*unused*/) {
        const auto [group, index] = run_indices[task];
        const config::PublishedRun& run = request.groups[group].runs[index];
        values[group][index] =
            predict_measurements(run, load_published_scenario(run, request.settings), options.seed);
      });
  return values;
}

}  // namespace

ValidationResult validate_model(const ValidateRequest& request, const sim::StudyOptions& options) {
  const std::vector<GroupPredictions> predicted = predict_groups(request, options);
  ValidationResult validation;
  for (const config::PublishedGroup& group : request.groups) {
    const GroupPredictions& values = predicted[validation.groups.size()];
    std::optional<RefitResult> refit_result;
    if (request.refit && !group.fit_parameters.empty())
      refit_result = refit_group(group, values, request.settings, options);
    ValidatedGroup& validated_group = validation.groups.emplace_back();
    validated_group = {group.name, group.citations,
                       build_validated_results(group, values, refit_result ? &*refit_result : nullptr)};
    validated_group.set_summaries =
        summarize_errors_by_label(validated_group.results, &config::MeasurementAttribution::error_set);
    if (!refit_result) continue;
    validated_group.source_summaries =
        summarize_errors_by_label(validated_group.results, &config::MeasurementAttribution::source);
    validated_group.refitted_parameters = std::move(refit_result->parameters);
  }
  return validation;
}

}  // namespace fabricast::validate
