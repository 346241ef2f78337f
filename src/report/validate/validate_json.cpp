#include "report/common/json_document.hpp"
#include "report/validate/validate_report.hpp"

namespace fabricast::report {
namespace {

Json make_error_statistics_json(const validate::ErrorStats& statistics) {
  return {{"mean", statistics.mean}, {"median", statistics.median}, {"worst", statistics.max}};
}

Json make_error_summary_json(const validate::ErrorSummary& summary) {
  return {{"name", summary.label},
          {"results", summary.result_count},
          {"fitted", summary.fitted_result_count},
          {"error", make_error_statistics_json(summary.error_stats)},
          {"left_out_error",
           summary.holdout_error_stats ? make_error_statistics_json(*summary.holdout_error_stats) : Json()}};
}

Json make_validated_result_json(const validate::ValidatedResult& result) {
  const std::string unit = result.metric && config::is_duration_metric(*result.metric) ? "_s" : "";
  const auto make_point_json = [&](const validate::ValidatedPoint& point) {
    Json json{{"measured" + unit, point.measured_value},
              {"predicted" + unit, point.predicted_value},
              {"error", point.compute_relative_error()}};
    if (point.message_size) json["size_bytes"] = point.message_size->count();
    if (point.holdout_prediction) json["left_out" + unit] = *point.holdout_prediction;
    return json;
  };
  return {{"name", result.name},
          {"set", result.attribution.error_set},
          {"source", result.attribution.source},
          {"fitted", result.attribution.is_fitted},
          {"figure", result.metric ? get_enum_name(*result.metric) : "ratio"},
          {"points", to_json_array(result.points, make_point_json)}};
}

Json make_refitted_parameter_json(const validate::RefittedParameter& parameter) {
  return {{"key", parameter.key},
          {"unit", parameter.unit},
          {"catalog", parameter.catalog_value},
          {"refitted", parameter.refitted_value},
          {"lowest", parameter.min_value},
          {"highest", parameter.max_value}};
}

Json make_validated_group_json(const validate::ValidatedGroup& group) {
  return {{"name", group.name},
          {"sets", to_json_array(group.set_summaries, make_error_summary_json)},
          {"by_source", to_json_array(group.source_summaries, make_error_summary_json)},
          {"constants", to_json_array(group.refitted_parameters, make_refitted_parameter_json)},
          {"results", to_json_array(group.results, make_validated_result_json)},
          {"sources", group.sources}};
}

}  // namespace

std::string format_json_report(const validate::ValidationResult& validation, const Warnings& warnings) {
  return format_json_document({{"groups", to_json_array(validation.groups, make_validated_group_json)}},
                              warnings);
}

}  // namespace fabricast::report
