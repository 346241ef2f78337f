// The `calibrate` command: fits the parameters of get_calibration_parameters() to benchmark logs. See
// docs/guides/calibrate.md.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/enum_names.hpp"
#include "config/scenario_loader.hpp"
#include "sim/tasks.hpp"

namespace fabricast::calibrate {

struct CalibrateRequest {
  std::vector<std::filesystem::path> log_paths;
  /// Scenario settings from the user; unset values are inferred from each log.
  config::ScenarioRequest scenario;
  /// Base fabric. Empty selects the first catalog fabric, with a warning.
  std::string fabric;
  /// Name of the new catalog entry. Empty selects "my-" followed by the base fabric's name.
  std::string entry_name;
  /// Collective assumed for runs whose log does not name one.
  std::optional<Collective> collective;
};

/// A library parameter applies to every fabric; a fabric parameter only to that fabric.
enum class ParameterOwner { Fabric, Library };
constexpr auto get_enum_names(ParameterOwner /*unused*/) {
  using enum ParameterOwner;
  return make_enum_names<ParameterOwner>({{Fabric, "fabric"}, {Library, "library"}});
}

/// Unchanged: the logs identify the parameter, and no other value is significantly better. Unidentified: the
/// logs do not constrain it.
enum class FitStatus { Fitted, Unchanged, Unidentified };
constexpr auto get_enum_names(FitStatus /*unused*/) {
  using enum FitStatus;
  return make_enum_names<FitStatus>(
      {{Fitted, "fitted"}, {Unchanged, "kept"}, {Unidentified, "unidentified"}});
}

/// The reason for a parameter's FitStatus.
enum class FitNote {
  None,
  /// FitStatus::Fitted, with the value at CalibrationParameter::fastest_bound.
  AtBound,
  /// FitStatus::Unchanged: no other value reduces the fit error by both kMinFitErrorReduction and the
  /// fraction CalibrationParameter::min_error_reduction.
  NoBetterValue,
  /// Reasons for FitStatus::Unidentified, in order: fewer than `min_point_count` points; points that are
  /// insensitive to the parameter; a best value at `slowest_bound`.
  BenchmarkMissing,
  OtherBottleneck,
  NoPlausibleValue
};

enum class FitUnit { Time, Size, Fraction };

/// The measurements that identify a parameter.
enum class IdentifyingBenchmark {
  None,
  SmallIntraNode,
  LargeIntraNodeAllGather,
  LargeIntraNodeAllReduce,
  PointToPointLatency,
  PointToPointBandwidth,
  SmallInterNode,
  LargeInterNode
};

struct CalibratedParameter {
  std::string key;
  ParameterOwner owner = ParameterOwner::Fabric;
  FitStatus status = FitStatus::Unidentified;
  /// The value before and after the fit, in scenario syntax.
  std::string formatted_value_before;
  std::string formatted_value_after;
  /// The value before and after the fit: in seconds, in bytes or dimensionless, according to `unit`.
  double value_before = 0;
  double value_after = 0;
  FitUnit unit = FitUnit::Time;
  /// Number of fitted points that are sensitive to the parameter.
  int point_count = 0;
  FitNote status_reason = FitNote::None;
  IdentifyingBenchmark identifying_benchmark = IdentifyingBenchmark::None;
  /// Mean relative error of the fitted points with the original value; set for FitNote::NoBetterValue.
  double error_before = 0;
};

struct CalibrationPoint {
  Bytes size;
  Duration measured_time;
  /// Predicted times with the original and with the fitted parameters.
  Duration predicted_time_before;
  Duration predicted_time_after;
  bool is_held_out = false;
};

/// Statistics of |predicted - measured| / measured over the held-out points.
struct HoldoutError {
  int point_count = 0;
  double median_before = 0;
  double median_after = 0;
  double mean_before = 0;
  double mean_after = 0;
};

enum class LowBandwidthCause { PointToPointLink, ScaleupLinks, SocketFallback, NicsOrCollisions };

/// Measured and predicted bus bandwidths at `size`, the message size with the run's peak bandwidth.
struct LowBandwidth {
  Bytes size;
  Rate measured_bandwidth;
  Rate predicted_bandwidth;
  LowBandwidthCause probable_cause = LowBandwidthCause::NicsOrCollisions;
};

struct HighLatency {
  /// Median of measured time / predicted time over the small sizes.
  double median_slowdown = 1;
};

struct DataCorruption {
  Bytes size;
  /// Line number in the log; unset if unknown.
  std::optional<int> line_number;
};

/// Evidence of a faulty cluster.
using RunAnomaly = std::variant<LowBandwidth, HighLatency, DataCorruption>;

struct CalibratedRun {
  Location location;
  std::string test_name;
  Cluster cluster;
  bool is_point_to_point = false;
  std::vector<CalibrationPoint> points;
  /// Error statistics of the run's held-out points; nullopt if no point was held out.
  std::optional<HoldoutError> holdout_error;
  std::optional<RunAnomaly> anomaly;
};

/// A fabric or library catalog entry that the calibration outputs.
struct CalibratedEntry {
  std::string name;
  /// Keys and values set by overrides, on which the fit depends.
  std::vector<std::pair<std::string, std::string>> overrides;
};

struct CalibrationResult {
  std::string base_fabric;
  CalibratedEntry fabric_entry;
  CalibratedEntry library_entry;
  std::vector<CalibratedRun> runs;
  /// True if any run has an anomaly. Nothing is fitted then: `parameters` is empty and the holdout errors are
  /// unset.
  bool has_anomaly = false;
  std::vector<CalibratedParameter> parameters;
  std::optional<HoldoutError> holdout_error;
};

CalibrationResult calibrate_model(const CalibrateRequest& request, const sim::StudyOptions& options,
                                  Warnings& warnings);

}  // namespace fabricast::calibrate
