// Published measurements, each with the scenario that reproduces it. The format is in
// docs/models/accuracy.md.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.hpp"
#include "config/override.hpp"
#include "config/raw_config_reader.hpp"

namespace fabricast::config {

/// A metric that a source reports for a run. Each is a table column.
enum class MetricKind {
  /// Duration of a training step, or of one collective on established connections.
  Time,
  /// One-way latency at the job's message size. NearLatency is between the first two NICs, and FarLatency is
  /// between the first and the last NIC.
  NearLatency,
  FarLatency,
  /// Throughput of a saturated serving job in tokens per second per GPU that processes those tokens: prompt
  /// tokens for PromptRate, and output tokens for OutputRate.
  PromptRate,
  OutputRate,
  /// Median time to first token (Ttft) and median time per output token (Tpot).
  Ttft,
  Tpot,
};
constexpr auto get_enum_names(MetricKind /*unused*/) {
  using enum MetricKind;
  return make_enum_names<MetricKind>({{Time, "time"},
                                      {NearLatency, "near_latency"},
                                      {FarLatency, "far_latency"},
                                      {PromptRate, "prompt_rate"},
                                      {OutputRate, "output_rate"},
                                      {Ttft, "ttft"},
                                      {Tpot, "tpot"}});
}

/// True if values of `metric` are written with a time unit and stored in seconds. Other metrics are unitless
/// numbers.
bool is_duration_metric(MetricKind metric);

struct PublishedMeasurement {
  MetricKind metric = MetricKind::Time;
  /// Message size that overrides the job's size in a size sweep.
  std::optional<Bytes> message_size;
  /// Value of `metric`; unset if the source reports only a ratio to another run.
  std::optional<double> measured_value;
};

/// Metadata common to all rows of one table.
struct MeasurementAttribution {
  /// Name of the error table row that includes the run; empty for a run used only in pairs.
  std::string error_set;
  std::string source;
  bool is_fitted = false;
};

struct PublishedRun {
  std::string name;
  Location location;
  MeasurementAttribution attribution;
  std::string fabric;
  std::vector<Override> overrides;
  std::vector<PublishedMeasurement> measurements;
};

/// The ratio between the first measurements of the runs at `numerator_index` and `denominator_index`.
struct PublishedPair {
  std::string name;
  MeasurementAttribution attribution;
  std::size_t numerator_index = 0;
  std::size_t denominator_index = 0;
  double measured_ratio = 1;
};

/// A catalog value that calibration fits to a group's runs.
struct FitParameterPrior {
  /// The key in --set syntax, with a suffix such as "[1]" for a list item.
  std::string key;
  /// The estimate before the fit, in catalog syntax.
  Value prior_value;
  /// Standard deviation of the logarithm of the prior.
  double log_stddev = 1;
};

struct PublishedGroup {
  std::string name;
  Citations citations;
  std::vector<PublishedRun> runs;
  std::vector<PublishedPair> pairs;
  std::vector<FitParameterPrior> fit_parameters;
  /// Measurement error per result that calibration assumes, keyed by error set.
  std::map<std::string, double> noise_by_error_set;
};

PublishedGroup parse_published_group(std::string_view text, const std::string& file);

/// Loads the groups in `names`, each a built-in group name or a file path. If `names` is empty, returns all
/// built-in groups.
std::vector<PublishedGroup> load_published_groups(std::span<const std::string> names);

}  // namespace fabricast::config
