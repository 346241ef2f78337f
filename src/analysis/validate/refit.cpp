// Each prediction is linearized in the parameters that increase it and in the inverses of those that decrease
// it, with slopes from one extra simulation per parameter that a run uses. The linearization fails when the
// bottleneck changes, so reported errors are simulated, not extrapolated.
#include "analysis/validate/refit.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/calibrate/fit_parameter.hpp"
#include "analysis/calibrate/robust_fit.hpp"
#include "analysis/validate/published_prediction.hpp"

namespace fabricast::validate {
namespace {

/// Log offset for the finite-difference slopes. Negative, because a fraction parameter cannot exceed 1.
constexpr double kFiniteDifferenceStep = -0.05;
constexpr double kDefaultResidualNoise = 0.1;
/// Iteration count and step fraction of the damped Gauss-Newton method.
constexpr int kGaussNewtonIterationCount = 16;
constexpr double kGaussNewtonDamping = 0.5;
/// Lower bound on the ratio of an extrapolated prediction to the original.
constexpr double kMinExtrapolationFactor = 0.05;

/// Returns the log of the prediction at `log_offsets`, and its slopes at that point.
calibrate::LinearResidual extrapolate_prediction(double value, std::vector<double> slopes,
                                                 std::span<const double> log_offsets) {
  double factor = 1;
  for (std::size_t parameter_index = 0; parameter_index < slopes.size(); ++parameter_index) {
    if (slopes[parameter_index] == 0) continue;
    const double growth =
        std::exp(slopes[parameter_index] > 0 ? log_offsets[parameter_index] : -log_offsets[parameter_index]);
    factor += std::abs(slopes[parameter_index]) * (growth - 1);
    slopes[parameter_index] *= growth;
  }
  factor = std::max(factor, kMinExtrapolationFactor);
  for (double& slope : slopes) slope /= factor;
  return {std::log(value * factor), std::move(slopes)};
}

class Refitter {
 public:
  Refitter(const config::PublishedGroup& group, const GroupPredictions& predicted,
           std::span<const config::Override> settings, const sim::StudyOptions& options)
      : group_(group),
        catalog_predictions_(predicted),
        settings_(settings),
        options_(options),
        parameters_(calibrate::make_fit_parameters(group.fit_parameters, settings)),
        slopes_(group.runs.size()) {}

  RefitResult refit_parameters() {
    compute_slopes();
    RefitResult result;
    const std::vector<double> full_fit_offsets = fit_excluding_source("");
    for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
      const double value =
          parameters_[parameter_index].compute_offset_value(full_fit_offsets[parameter_index]);
      result.parameters.push_back(
          {group_.fit_parameters[parameter_index].key, parameters_[parameter_index].get_unit(),
           parameters_[parameter_index].compute_offset_value(0), value, value, value});
    }
    std::map<std::string, std::vector<double>> log_offsets;
    for (const auto& [source, citation] : group_.citations) {
      result.holdout_predictions[source] = catalog_predictions_;
      if (!is_fitted_source(source)) continue;
      log_offsets[source] = fit_excluding_source(source);
      for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
        const double value =
            parameters_[parameter_index].compute_offset_value(log_offsets[source][parameter_index]);
        result.parameters[parameter_index].min_value =
            std::min(result.parameters[parameter_index].min_value, value);
        result.parameters[parameter_index].max_value =
            std::max(result.parameters[parameter_index].max_value, value);
      }
    }
    const std::vector<std::pair<std::string, std::size_t>> cases = list_holdout_cases();
    sim::run_tasks(
        static_cast<int>(cases.size()), options_, [&](int task, const sim::ProgressCallback& /*unused*/) {
          const auto& [source, index] = cases[task];
          Scenario scenario = load_published_scenario(group_.runs[index], settings_);
          for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index)
            parameters_[parameter_index].apply_offset(scenario, log_offsets.at(source)[parameter_index]);
          result.holdout_predictions.at(source)[index] =
              predict_measurements(group_.runs[index], scenario, options_.seed);
        });
    return result;
  }

 private:
  bool is_fitted_source(const std::string& source) const {
    const auto is_fitted_source_item = [&](const auto& item) {
      return item.attribution.is_fitted && item.attribution.source == source;
    };
    return std::ranges::any_of(group_.runs, is_fitted_source_item) ||
           std::ranges::any_of(group_.pairs, is_fitted_source_item);
  }

  std::vector<std::pair<std::string, std::size_t>> list_holdout_cases() const {
    std::set<std::pair<std::string, std::size_t>> cases;
    for (std::size_t index = 0; index < group_.runs.size(); ++index)
      cases.emplace(group_.runs[index].attribution.source, index);
    for (const config::PublishedPair& pair : group_.pairs) {
      cases.emplace(pair.attribution.source, pair.numerator_index);
      cases.emplace(pair.attribution.source, pair.denominator_index);
    }
    std::erase_if(cases, [&](const auto& holdout_case) { return !is_fitted_source(holdout_case.first); });
    return {cases.begin(), cases.end()};
  }

  bool is_used_in_fit(std::size_t index) const {
    return group_.runs[index].attribution.is_fitted ||
           std::ranges::any_of(group_.pairs, [&](const config::PublishedPair& pair) {
             return pair.attribution.is_fitted &&
                    (pair.numerator_index == index || pair.denominator_index == index);
           });
  }

  void compute_slopes() {
    sim::run_tasks(static_cast<int>(group_.runs.size()), options_,
                   [&](int index, const sim::ProgressCallback& /*unused*/) {
                     if (!is_used_in_fit(index)) return;
                     const config::PublishedRun& run = group_.runs[index];
                     const Scenario scenario = load_published_scenario(run, settings_);
                     slopes_[index].assign(run.measurements.size(), std::vector<double>(parameters_.size()));
                     for (std::size_t parameter_index = 0; parameter_index < parameters_.size();
                          ++parameter_index) {
                       Scenario perturbed = scenario;
                       if (!parameters_[parameter_index].apply_offset(perturbed, kFiniteDifferenceStep))
                         continue;
                       const std::vector<double> values = predict_measurements(run, perturbed, options_.seed);
                       for (std::size_t i = 0; i < values.size(); ++i)
                         slopes_[index][i][parameter_index] =
                             std::log(values[i] / catalog_predictions_[index][i]) / kFiniteDifferenceStep;
                     }
                   });
  }

  double get_noise_scale(const config::MeasurementAttribution& attribution) const {
    const auto noise_entry = group_.noise_by_error_set.find(attribution.error_set);
    return noise_entry == group_.noise_by_error_set.end() ? kDefaultResidualNoise : noise_entry->second;
  }

  std::vector<calibrate::LinearResidual> compute_residuals_excluding_source(
      const std::string& source, std::span<const double> log_offsets) const {
    const auto is_included = [&](const config::MeasurementAttribution& attribution) {
      return attribution.is_fitted && attribution.source != source;
    };
    const auto extrapolate_measurement = [&](std::size_t run, std::size_t measurement_index) {
      return extrapolate_prediction(catalog_predictions_[run][measurement_index],
                                    slopes_[run][measurement_index], log_offsets);
    };
    std::vector<calibrate::LinearResidual> residuals;
    for (std::size_t index = 0; index < group_.runs.size(); ++index) {
      const config::PublishedRun& run = group_.runs[index];
      for (std::size_t i = 0; is_included(run.attribution) && i < run.measurements.size(); ++i) {
        if (!run.measurements[i].measured_value) continue;
        calibrate::LinearResidual& residual = residuals.emplace_back(extrapolate_measurement(index, i));
        residual.error -= std::log(*run.measurements[i].measured_value);
        residual.noise_scale = get_noise_scale(run.attribution);
        // Errors within a size sweep are correlated, so weight each point by 1 / sqrt(point count).
        if (run.measurements[i].message_size) residual.weight = 1 / std::sqrt(run.measurements.size());
      }
    }
    for (const config::PublishedPair& pair : group_.pairs) {
      if (!is_included(pair.attribution)) continue;
      const calibrate::LinearResidual denominator = extrapolate_measurement(pair.denominator_index, 0);
      calibrate::LinearResidual& residual =
          residuals.emplace_back(extrapolate_measurement(pair.numerator_index, 0));
      residual.error -= denominator.error + std::log(pair.measured_ratio);
      for (std::size_t parameter_index = 0; parameter_index < log_offsets.size(); ++parameter_index)
        residual.slopes[parameter_index] -= denominator.slopes[parameter_index];
      residual.noise_scale = get_noise_scale(pair.attribution);
    }
    return residuals;
  }

  std::vector<double> fit_excluding_source(const std::string& source) const {
    std::vector<double> log_offsets(parameters_.size());
    std::vector<calibrate::FitPrior> priors(parameters_.size());
    for (int iteration = 0; iteration < kGaussNewtonIterationCount; ++iteration) {
      for (std::size_t parameter_index = 0; parameter_index < log_offsets.size(); ++parameter_index) {
        const calibrate::FitPrior& prior = parameters_[parameter_index].get_prior();
        priors[parameter_index] = {prior.mean - log_offsets[parameter_index], prior.standard_deviation,
                                   prior.upper_bound - log_offsets[parameter_index]};
      }
      const std::vector<double> steps =
          calibrate::solve_robust_fit(compute_residuals_excluding_source(source, log_offsets), priors);
      for (std::size_t parameter_index = 0; parameter_index < log_offsets.size(); ++parameter_index)
        log_offsets[parameter_index] += kGaussNewtonDamping * steps[parameter_index];
    }
    return log_offsets;
  }

  const config::PublishedGroup& group_;
  const GroupPredictions& catalog_predictions_;
  std::span<const config::Override> settings_;
  const sim::StudyOptions& options_;
  std::vector<calibrate::FitParameter> parameters_;
  /// Derivatives of each log prediction, indexed by run, measurement and parameter.
  std::vector<std::vector<std::vector<double>>> slopes_;
};

}  // namespace

RefitResult refit_group(const config::PublishedGroup& group, const GroupPredictions& predicted,
                        std::span<const config::Override> settings, const sim::StudyOptions& options) {
  return Refitter(group, predicted, settings, options).refit_parameters();
}

}  // namespace fabricast::validate
