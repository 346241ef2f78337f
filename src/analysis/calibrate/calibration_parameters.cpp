#include "analysis/calibrate/calibration_parameters.hpp"

#include <array>
#include <format>

#include "base/quantity_format.hpp"

namespace fabricast::calibrate {
namespace {

bool is_intra_domain(const MeasuredRun& run) { return run.collective && !run.crosses_fabric(); }
bool is_inter_domain(const MeasuredRun& run) { return run.collective && run.crosses_fabric(); }

bool is_small_intra_domain(const MeasuredRun& run, Bytes size) {
  return is_intra_domain(run) && run.is_small_size(size);
}
bool is_large_without_nvls(const MeasuredRun& run, Bytes size) {
  return is_intra_domain(run) && run.is_large_size(size) && run.algorithm != Algorithm::Nvls;
}
bool is_large_with_nvls(const MeasuredRun& run, Bytes size) {
  return is_intra_domain(run) && run.is_large_size(size) && run.algorithm == Algorithm::Nvls;
}
bool is_small_point_to_point(const MeasuredRun& run, Bytes size) {
  return !run.collective && run.is_small_size(size);
}
bool is_large_stream(const MeasuredRun& run, Bytes size) {
  return !run.collective && run.timing == bench::PointToPointTiming::Streaming && run.is_large_size(size);
}
bool is_small_inter_domain(const MeasuredRun& run, Bytes size) {
  return is_inter_domain(run) && run.is_small_size(size);
}
bool is_medium_inter_domain(const MeasuredRun& run, Bytes size) {
  return is_inter_domain(run) && !run.is_small_size(size) && size <= mebibytes(4);
}
bool is_large_inter_domain(const MeasuredRun& run, Bytes size) {
  return is_inter_domain(run) && run.is_large_size(size);
}

/// `min_error_reduction` for medium message sizes, where the model error is large and a smaller reduction
/// would indicate overfitting.
constexpr double kMediumSizeMinErrorReduction = 0.6;

constexpr auto kFabricOwned = ParameterOwner::Fabric;
constexpr auto kLibraryOwned = ParameterOwner::Library;

constexpr auto kCalibrationParameters = std::to_array<CalibrationParameter>({
    {"launch", kLibraryOwned, FitUnit::Time, 1, 100, is_small_intra_domain, 3,
     IdentifyingBenchmark::SmallIntraNode},
    {"scaleup_efficiency", kLibraryOwned, FitUnit::Fraction, 1, 0.45, is_large_without_nvls, 1,
     IdentifyingBenchmark::LargeIntraNodeAllGather},
    {"nvls_efficiency", kLibraryOwned, FitUnit::Fraction, 1, 0.45, is_large_with_nvls, 1,
     IdentifyingBenchmark::LargeIntraNodeAllReduce, "nvls_efficiency"},
    {"nic_latency", kFabricOwned, FitUnit::Time, 0.3, 100, is_small_point_to_point, 1,
     IdentifyingBenchmark::PointToPointLatency},
    {"header", kFabricOwned, FitUnit::Size, 0, 1024, is_large_stream, 1,
     IdentifyingBenchmark::PointToPointBandwidth},
    {"plugin_latency", kFabricOwned, FitUnit::Time, 0, 200, is_small_inter_domain, 3,
     IdentifyingBenchmark::SmallInterNode},
    {"network_hop", kLibraryOwned, FitUnit::Time, 1, 100, is_small_inter_domain, 3, {}, {}, "plugin_latency"},
    {"plugin_rendezvous",
     kFabricOwned,
     FitUnit::Time,
     0,
     500,
     is_medium_inter_domain,
     3,
     IdentifyingBenchmark::SmallInterNode,
     "plugin_eager_limit",
     {},
     kMediumSizeMinErrorReduction},
    {"plugin_efficiency", kFabricOwned, FitUnit::Fraction, 1, 0.55, is_large_inter_domain, 1,
     IdentifyingBenchmark::LargeInterNode},
    {"many_peer_efficiency",
     kLibraryOwned,
     FitUnit::Fraction,
     1,
     0.55,
     is_large_inter_domain,
     1,
     {},
     {},
     "plugin_efficiency"},
});

Params declare_model_params(CalibrationModel& model, ParameterOwner owner) {
  Params params;
  owner == ParameterOwner::Fabric ? declare_base_keys(params, model.fabric)
                                  : declare_params(params, model.library);
  return params;
}

const Param& get_param_by_key(const Params& params, std::string_view key) {
  const Param* param = params.find(key);
  ensure(param != nullptr, "a fitted constant is a key");
  return *param;
}

std::string format_rounded_value(FitUnit unit, double value) {
  switch (unit) {
    case FitUnit::Time:
      return format_exact(nanoseconds(10 * std::round(value * 100)));
    case FitUnit::Size:
      return std::format("{:.0f}B", value);
    case FitUnit::Fraction:
      break;
  }
  return std::format("{:.3f}", value);
}

}  // namespace

std::span<const CalibrationParameter> get_calibration_parameters() { return kCalibrationParameters; }

std::string get_parameter_text(CalibrationModel& model, ParameterOwner owner, std::string_view key) {
  return get_param_by_key(declare_model_params(model, owner), key).format_value();
}

double get_parameter_value(CalibrationModel& model, const CalibrationParameter& parameter) {
  const std::string list_text = get_parameter_text(model, parameter.owner, parameter.key);
  const std::string text = list_text.substr(0, list_text.find(','));
  switch (parameter.unit) {
    case FitUnit::Time:
      return to_microseconds(parse_quantity<Duration>(text, parameter.key, {}));
    case FitUnit::Size:
      return parse_quantity<Bytes>(text, parameter.key, {}).to_double();
    case FitUnit::Fraction:
      break;
  }
  return detail::Codec<double>::read({text}, parameter.key, {});
}

void set_parameter_text(CalibrationModel& model, const CalibrationParameter& parameter,
                        const std::string& text) {
  get_param_by_key(declare_model_params(model, parameter.owner), parameter.key).assign_value({text});
}

void set_parameter_value(CalibrationModel& model, const CalibrationParameter& parameter, double value) {
  std::string text = get_parameter_text(model, parameter.owner, parameter.key);
  set_parameter_text(model, parameter,
                     text.replace(0, text.find(','), format_rounded_value(parameter.unit, value)));
}

}  // namespace fabricast::calibrate
