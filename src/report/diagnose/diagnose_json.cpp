#include <algorithm>

#include "base/enum_names.hpp"
#include "report/common/json_document.hpp"
#include "report/diagnose/diagnose_messages.hpp"
#include "report/diagnose/diagnose_report.hpp"

namespace fabricast::report {
namespace {

template <class Enums>
Json make_enum_names_json(const Enums& values) {
  return to_json_array(values, [](auto value) { return get_enum_name(value); });
}

Json make_ranked_cause_json(const diagnose::RankedCause& ranked, const Server& server) {
  return {
      {"cause", get_enum_name(ranked.cause)},
      {"share", ranked.probability},
      {"severity", describe_fault_severity(ranked, server)},
      {"severity_code", get_enum_name(ranked.hypothesis.fault)},
      {"fits_curves", ranked.fits_curves},
      {"curve_error", ranked.curve_error ? Json(*ranked.curve_error) : Json()},
      {"could_show", ranked.is_detectable},
      {"busbw_bytes_per_s", to_json_array(ranked.peak_bandwidths, [](Rate peak) { return peak.count(); })},
      {"supported_by", make_enum_names_json(ranked.supporting_symptoms)},
      {"unexplained", make_enum_names_json(ranked.unexplained_symptoms)},
      {"missing", make_enum_names_json(ranked.missing_symptoms)},
      {"remedy", get_remediation(ranked.cause)}};
}

Json make_diagnosed_run_json(const diagnose::DiagnosedRun& run) {
  return {{"file", run.location.file},
          {"line", run.location.line},
          {"collective", get_enum_name(run.call.collective)},
          {"ranks", run.call.rank_count},
          {"size_bytes", run.call.message_size.count()},
          {"measured_busbw_bytes_per_s", run.measured_bandwidth.count()},
          {"healthy_busbw_bytes_per_s", run.healthy_bandwidth.count()}};
}

Json make_symptom_json(const diagnose::Symptom& symptom) {
  const auto [code, message] = describe_symptom(symptom);
  return {{"sign", get_enum_name(symptom.kind)},
          {"present", symptom.is_present},
          {"code", code},
          {"message", message},
          {"file", symptom.location.file},
          {"line", symptom.location.line}};
}

Json make_next_measurement_json(const diagnose::NextMeasurement& measurement, const Server& server) {
  const auto make_expectation_json = [&](const diagnose::NextMeasurement::Expectation& expected) -> Json {
    return {{"cause", get_enum_name(expected.cause)},
            {"result", describe_expected_result(measurement.kind, expected)},
            {"time_s", expected.expected_time ? Json(to_seconds(*expected.expected_time)) : Json()}};
  };
  const auto [code, purpose] = describe_measurement_purpose(measurement);
  return {{"code", code},
          {"purpose", purpose},
          {"command", format_measurement_command(measurement, server)},
          {"expected", to_json_array(measurement.expectations, make_expectation_json)}};
}

}  // namespace

std::string format_json_report(const diagnose::ClusterDiagnosis& result, const Warnings& warnings) {
  const auto make_excluded_cause_json = [](const auto& entry) -> Json {
    const auto [code, reason] = describe_exclusion(entry.second);
    return {{"cause", get_enum_name(entry.first)}, {"code", code}, {"reason", reason}};
  };
  const Server& server = result.cluster.server;
  std::vector<CodedMessage> notes(result.notes.size());
  std::ranges::transform(result.notes, notes.begin(), describe_diagnosis_note);
  return format_json_document(
      {{"fabric", result.fabric},
       {"outcome", get_enum_name(result.verdict)},
       {"reservation", result.caveat ? Json(describe_caveat(*result.caveat).message) : Json()},
       {"reservation_code", result.caveat ? Json(describe_caveat(*result.caveat).code) : Json()},
       {"leaders", make_enum_names_json(result.likely_causes)},
       {"causes", to_json_array(result.ranking.causes,
                                [&](const auto& ranked) { return make_ranked_cause_json(ranked, server); })},
       {"other_share", result.ranking.unmodelled_cause_probability},
       {"impossible", to_json_array(result.excluded_causes, make_excluded_cause_json)},
       {"runs", to_json_array(result.runs, make_diagnosed_run_json)},
       {"signs", to_json_array(result.symptoms, make_symptom_json)},
       {"next", to_json_array(result.next_measurements,
                              [&](const auto& next) { return make_next_measurement_json(next, server); })},
       {"notes", make_messages_json(notes)},
       {"coded_notes", make_coded_messages_json(notes)}},
      warnings);
}

}  // namespace fabricast::report
