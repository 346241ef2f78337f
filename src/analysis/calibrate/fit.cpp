// Each parameter has points whose time depends on it alone, so a bounded one-dimensional search suffices. A
// joint fit to all sizes would let the medium sizes, where NCCL versions switch algorithms at different
// points, bias the physical parameters.
#include "analysis/calibrate/fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "analysis/calibrate/calibration_parameters.hpp"

namespace fabricast::calibrate {
namespace {

/// Number of passes over all parameters. The second pass refits the earlier parameters given the fitted later
/// ones.
constexpr int kFitSweepCount = 2;
/// Minimum absolute reduction of the fit error for which a parameter is changed.
constexpr double kMinFitErrorReduction = 0.01;

/// Returns the argmin of `cost` on [0, 1]. Times are not smooth where the bottleneck changes, so a grid
/// search precedes the golden-section search.
double minimize_on_unit_interval(const std::function<double(double)>& cost) {
  constexpr int kGridCellCount = 8;
  constexpr int kGoldenSectionIterationCount = 14;
  double best = 0;
  double best_cost = std::numeric_limits<double>::infinity();
  const auto evaluate_point = [&](double position) {
    const double position_cost = cost(position);
    if (position_cost < best_cost) std::tie(best, best_cost) = std::pair(position, position_cost);
    return position_cost;
  };
  for (int cell = 0; cell <= kGridCellCount; ++cell) evaluate_point(1.0 * cell / kGridCellCount);
  double outer_bound = std::max(0.0, best - 1.0 / kGridCellCount);
  double opposite_bound = std::min(1.0, best + 1.0 / kGridCellCount);
  double inner = outer_bound + (opposite_bound - outer_bound) / std::numbers::phi;
  double inner_cost = evaluate_point(inner);
  for (int iteration = 0; iteration < kGoldenSectionIterationCount; ++iteration) {
    const double mirror = outer_bound + opposite_bound - inner;
    if (const double mirror_cost = evaluate_point(mirror); mirror_cost < inner_cost) {
      opposite_bound = std::exchange(inner, mirror);
      inner_cost = mirror_cost;
    } else {
      outer_bound = std::exchange(opposite_bound, mirror);
    }
  }
  return best;
}

/// A perturbed parameter value, and the minimum relative change in time for a point to count as sensitive.
struct Perturbation {
  double perturbed_value = 0;
  double min_relative_time_change = 0;
};

Perturbation make_perturbation(FitUnit unit, double value) {
  switch (unit) {
    case FitUnit::Time:
      return {value + 2, 0.01};
    case FitUnit::Size:
      return {value < 512 ? value + 256 : value - 256, 0.01};
    case FitUnit::Fraction:
      break;
  }
  return {std::max(0.05, value * 0.9), 0.05};
}

class ParameterFitter {
 public:
  ParameterFitter(CalibrationModel& model, std::span<const MeasuredRun> runs,
                  const sim::StudyOptions& options)
      : initial_model_(model), fitted_model_(model), runs_(runs), options_(options) {}

  std::vector<CalibratedParameter> fit_all_parameters() {
    const auto parameters = get_calibration_parameters();
    for (int sweep = 0; sweep < kFitSweepCount; ++sweep) {
      results_.clear();
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (is_applicable(parameters[i])) fit_parameter(parameters[i]);
        if (options_.progress)
          options_.progress(
              (sweep + (1.0 + static_cast<double>(i)) / static_cast<double>(parameters.size())) /
              kFitSweepCount);
      }
      if (std::ranges::count(results_, FitStatus::Fitted, &CalibratedParameter::status) == 0) break;
    }
    return std::move(results_);
  }

 private:
  bool is_applicable(const CalibrationParameter& parameter) {
    if (parameter.owner == ParameterOwner::Library &&
        std::ranges::none_of(runs_, [](const MeasuredRun& run) { return run.collective.has_value(); }))
      return false;
    if (parameter.required_key.empty()) return true;
    const std::string required_value =
        get_parameter_text(initial_model_, parameter.owner, parameter.required_key);
    return !required_value.empty() && required_value != "0";
  }

  bool is_identified(std::string_view key) const {
    const auto result = std::ranges::find(results_, key, &CalibratedParameter::key);
    return result != results_.end() && result->status != FitStatus::Unidentified;
  }

  bool is_at_fastest_bound(std::string_view key) {
    const CalibrationParameter& parameter =
        *std::ranges::find(get_calibration_parameters(), key, &CalibrationParameter::key);
    return is_identified(key) && get_parameter_value(fitted_model_, parameter) == parameter.fastest_bound;
  }

  bool is_usable(const MeasuredRun& run, Bytes size) const {
    // The time of two fabric traversals is small compared with the launch time, so UsableSizes::Small
    // requires that `launch` is identified.
    if (run.usable_sizes == UsableSizes::Small) return run.is_small_size(size) && is_identified("launch");
    return run.usable_sizes == UsableSizes::All ||
           (run.usable_sizes == UsableSizes::Large && run.is_large_size(size));
  }

  std::vector<RunPointRef> select_identifying_points(const CalibrationParameter& parameter) const {
    std::vector<RunPointRef> points;
    for (const MeasuredRun& run : runs_) {
      for (const CalibrationPoint& point : run.report.points) {
        if (!point.is_held_out && parameter.is_identified_by(run, point.size) && is_usable(run, point.size))
          points.push_back({&run, &point});
      }
    }
    return points;
  }

  std::vector<Duration> predict_times(const CalibrationParameter& parameter, double value,
                                      std::span<const RunPointRef> points) const {
    CalibrationModel trial_model = fitted_model_;
    set_parameter_value(trial_model, parameter, value);
    return predict_points(points, trial_model, options_);
  }

  /// Returns the `points` whose predicted time changes by at least `min_relative_time_change` when `value` is
  /// perturbed. For a FitUnit::Fraction, also keeps a point if both its measured time and its time at `value`
  /// * kNearBottleneckFactor exceed the baseline by a factor of kMinSignificantSlowdown.
  std::vector<RunPointRef> select_sensitive_points(const CalibrationParameter& parameter, double value,
                                                   std::span<const RunPointRef> points) const {
    const Perturbation perturbation = make_perturbation(parameter.unit, value);
    const std::vector<Duration> baseline_times = predict_times(parameter, value, points);
    const std::vector<Duration> perturbed_times =
        predict_times(parameter, perturbation.perturbed_value, points);
    constexpr double kMinSignificantSlowdown = 1.08;
    constexpr double kNearBottleneckFactor = 0.7;
    const std::vector<Duration> degraded_times =
        parameter.unit == FitUnit::Fraction
            ? predict_times(parameter, std::max(0.05, value * kNearBottleneckFactor), points)
            : baseline_times;
    std::vector<RunPointRef> sensitive_points;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const bool is_near_bottleneck = std::min(degraded_times[i], points[i].point->measured_time) >
                                      baseline_times[i] * kMinSignificantSlowdown;
      if (is_near_bottleneck ||
          std::abs(perturbed_times[i] / baseline_times[i] - 1) >= perturbation.min_relative_time_change)
        sensitive_points.push_back(points[i]);
    }
    return sensitive_points;
  }

  /// Returns the mean absolute log error of `points` at `value`, which is robust to outliers, smoothed by
  /// kLossSmoothing so that the minimum is unique. A large size has weight sqrt(size / largest size), because
  /// some clusters reach peak bandwidth only at the largest sizes.
  double compute_fit_error(const CalibrationParameter& parameter, double value,
                           std::span<const RunPointRef> points) const {
    constexpr double kLossSmoothing = 0.005;
    const std::vector<Duration> times = predict_times(parameter, value, points);
    double sum = 0;
    double weight_sum = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto& [run, point] = points[i];
      const double weight =
          run->is_large_size(point->size) ? std::sqrt(point->size / run->report.points.back().size) : 1;
      sum +=
          weight * (std::hypot(std::log(times[i] / point->measured_time), kLossSmoothing) - kLossSmoothing);
      weight_sum += weight;
    }
    return sum / weight_sum;
  }

  /// Returns `parameter.fastest_bound`, or `initial_value` for a header size with Provenance::Specified,
  /// which the fit must not reduce.
  double get_fastest_bound(const CalibrationParameter& parameter, double initial_value) const {
    const bool is_lower_bound =
        parameter.unit == FitUnit::Size &&
        initial_model_.fabric.origins.has_provenance(parameter.key, Provenance::Specified);
    return is_lower_bound ? initial_value : parameter.fastest_bound;
  }

  double find_best_value(const CalibrationParameter& parameter, double initial_value,
                         std::span<const RunPointRef> points) const {
    const double fastest = get_fastest_bound(parameter, initial_value);
    const double slowest = parameter.primary_key.empty() ? parameter.slowest_bound : initial_value;
    // Geometric interpolation, offset by 1 so that a bound can be zero.
    const auto interpolate_value = [&](double fraction) {
      return std::exp(std::lerp(std::log1p(fastest), std::log1p(slowest), fraction)) - 1;
    };
    // Among values with equal error, prefer the one nearest to `initial_value`.
    constexpr double kRegularizationWeight = 1e-3;
    const double fraction = minimize_on_unit_interval([&](double position) {
      return compute_fit_error(parameter, interpolate_value(position), points) +
             kRegularizationWeight *
                 std::abs(std::log1p(interpolate_value(position)) - std::log1p(initial_value));
    });
    if (fraction == 0) return fastest;
    return fraction == 1 ? slowest : interpolate_value(fraction);
  }

  void fit_if_identified(const CalibrationParameter& parameter, double initial_value,
                         CalibratedParameter& result) {
    const std::vector<RunPointRef> identifying_points = select_identifying_points(parameter);
    const std::vector<RunPointRef> points =
        select_sensitive_points(parameter, initial_value, identifying_points);
    result.point_count = static_cast<int>(points.size());
    if (result.point_count < parameter.min_point_count) {
      result.status_reason =
          points.size() < identifying_points.size() ? FitNote::OtherBottleneck : FitNote::BenchmarkMissing;
      return;
    }
    const double best = find_best_value(parameter, initial_value, points);
    const double error = compute_fit_error(parameter, initial_value, points);
    if (error - compute_fit_error(parameter, best, points) <
        std::max(kMinFitErrorReduction, parameter.min_error_reduction * error)) {
      result.status = FitStatus::Unchanged;
      result.status_reason = FitNote::NoBetterValue;
      result.error_before = std::expm1(error);
    } else if (best == parameter.slowest_bound) {
      result.status_reason = FitNote::NoPlausibleValue;
    } else {
      result.status = FitStatus::Fitted;
      set_parameter_value(fitted_model_, parameter, best);
      if (best == parameter.fastest_bound) result.status_reason = FitNote::AtBound;
    }
  }

  void fit_parameter(const CalibrationParameter& parameter) {
    const double initial_value = get_parameter_value(initial_model_, parameter);
    const double scale = parameter.unit == FitUnit::Time ? 1e-6 : 1;
    CalibratedParameter result{
        .key = std::string(parameter.key),
        .owner = parameter.owner,
        .formatted_value_before = get_parameter_text(initial_model_, parameter.owner, parameter.key),
        .value_before = initial_value * scale,
        .unit = parameter.unit,
        .identifying_benchmark = parameter.identifying_benchmark};
    set_parameter_text(fitted_model_, parameter, result.formatted_value_before);
    if (parameter.primary_key.empty() || is_at_fastest_bound(parameter.primary_key))
      fit_if_identified(parameter, initial_value, result);
    if (!parameter.primary_key.empty() && result.status != FitStatus::Fitted) return;
    result.formatted_value_after = get_parameter_text(fitted_model_, parameter.owner, parameter.key);
    result.value_after = get_parameter_value(fitted_model_, parameter) * scale;
    results_.push_back(std::move(result));
  }

  CalibrationModel initial_model_;
  CalibrationModel& fitted_model_;
  std::span<const MeasuredRun> runs_;
  const sim::StudyOptions& options_;
  std::vector<CalibratedParameter> results_;
};

}  // namespace

std::vector<CalibratedParameter> fit_parameters(CalibrationModel& model, std::span<const MeasuredRun> runs,
                                                const sim::StudyOptions& options) {
  return ParameterFitter(model, runs, options).fit_all_parameters();
}

}  // namespace fabricast::calibrate
