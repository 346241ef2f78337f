// The parameters that calibration may change, and the measurements that identify each.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/calibrate/measured_run.hpp"

namespace fabricast::calibrate {

struct CalibrationParameter {
  std::string_view key;
  ParameterOwner owner = ParameterOwner::Fabric;
  FitUnit unit = FitUnit::Time;
  /// Range of values for healthy hardware: in microseconds, in bytes or dimensionless, according to `unit`.
  double fastest_bound = 0;
  double slowest_bound = 0;
  /// Returns true for the runs and message sizes that identify the parameter. The fit then drops the points
  /// that are insensitive to it.
  bool (*is_identified_by)(const MeasuredRun&, Bytes) = nullptr;
  int min_point_count = 1;
  IdentifyingBenchmark identifying_benchmark = IdentifyingBenchmark::None;
  /// Key that must be set and nonzero for `key` to have an effect.
  std::string_view required_key;
  /// Key of a fabric parameter that is fitted to the same points first. `key` is fitted only if `primary_key`
  /// has reached its fastest bound.
  std::string_view primary_key;
  /// Fraction of the fit error that a new value must remove.
  double min_error_reduction = 0.15;
};

/// Returns the parameters in fitting order: the points of a later parameter also depend on the earlier
/// parameters.
std::span<const CalibrationParameter> get_calibration_parameters();

/// Returns the value of `key` in scenario syntax; empty if it is unset.
std::string get_parameter_text(CalibrationModel& model, ParameterOwner owner, std::string_view key);
void set_parameter_text(CalibrationModel& model, const CalibrationParameter& parameter,
                        const std::string& text);

/// Returns the value of `parameter` in `model`. For a per-protocol list, this function and
/// set_parameter_value() access the first item, LL, which small messages use.
double get_parameter_value(CalibrationModel& model, const CalibrationParameter& parameter);
/// Sets `parameter` in `model` to `value`, rounded to the output precision and parsed by the key's parser, so
/// that a scenario file reproduces it exactly.
void set_parameter_value(CalibrationModel& model, const CalibrationParameter& parameter, double value);

}  // namespace fabricast::calibrate
