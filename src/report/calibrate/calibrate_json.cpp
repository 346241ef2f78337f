#include <utility>

#include "report/calibrate/calibrate_messages.hpp"
#include "report/calibrate/calibrate_report.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {
namespace {

Json make_holdout_error_json(const std::optional<calibrate::HoldoutError>& error) {
  if (!error) return nullptr;
  return {{"points", error->point_count},
          {"median_error_before", error->median_before},
          {"median_error_after", error->median_after},
          {"mean_error_before", error->mean_before},
          {"mean_error_after", error->mean_after}};
}

std::string get_unit_suffix(calibrate::FitUnit unit) {
  switch (unit) {
    case calibrate::FitUnit::Time:
      return "s";
    case calibrate::FitUnit::Size:
      return "bytes";
    case calibrate::FitUnit::Fraction:
      return "share";
  }
  std::unreachable();
}

Json make_calibrated_parameter_json(const calibrate::CalibratedParameter& parameter) {
  const CodedMessage note = describe_fit_note(parameter);
  return {{"key", parameter.key},
          {"owner", get_enum_name(parameter.owner)},
          {"status", get_enum_name(parameter.status)},
          {"before_" + get_unit_suffix(parameter.unit), parameter.value_before},
          {"after_" + get_unit_suffix(parameter.unit), parameter.value_after},
          {"points", parameter.point_count},
          {"note", note.message},
          {"note_code", parameter.status_reason == calibrate::FitNote::None ? Json() : Json(note.code)}};
}

Json make_calibrated_run_json(const calibrate::CalibratedRun& run, bool fitted) {
  const auto make_row_json = [&](const calibrate::CalibrationPoint& point) {
    return Json{{"size_bytes", point.size.count()},
                {"measured_time_s", to_seconds(point.measured_time)},
                {"time_before_s", to_seconds(point.predicted_time_before)},
                {"time_after_s", fitted ? Json(to_seconds(point.predicted_time_after)) : Json()},
                {"left_out", point.is_held_out}};
  };
  return {{"file", run.location.file},
          {"line", run.location.line},
          {"collective", run.test_name},
          {"ranks", run.cluster.gpus},
          {"fault", run.anomaly ? Json(describe_anomaly(run).message) : Json()},
          {"fault_code", run.anomaly ? Json(describe_anomaly(run).code) : Json()},
          {"left_out_error", make_holdout_error_json(run.holdout_error)},
          {"rows", to_json_array(run.points, make_row_json)}};
}

}  // namespace

std::string format_json_report(const calibrate::CalibrationResult& result, const Warnings& warnings) {
  const auto make_run_json = [&](const calibrate::CalibratedRun& run) {
    return make_calibrated_run_json(run, !result.has_anomaly);
  };
  return format_json_document(
      {{"broken", result.has_anomaly},
       {"base", result.base_fabric},
       {"fabric", result.fabric_entry.name},
       {"library", result.library_entry.name},
       {"constants", to_json_array(result.parameters, make_calibrated_parameter_json)},
       {"left_out_error", make_holdout_error_json(result.holdout_error)},
       {"runs", to_json_array(result.runs, make_run_json)},
       {"toml", result.has_anomaly ? Json() : Json(format_calibrated_entries(result))}},
      warnings);
}

}  // namespace fabricast::report
