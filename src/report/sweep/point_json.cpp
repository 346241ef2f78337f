#include "report/sweep/point_json.hpp"

#include <algorithm>
#include <limits>

#include "formats/text/value_list.hpp"

namespace fabricast::report {
namespace {

/// Reads the number at `key` of `object`. Returns NaN for null, which is how non-finite values are
/// serialized.
double read_json_metric(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::numeric_limits<double>::quiet_NaN() : object.at(key).get<double>();
}

sweep::SweepPoint::CandidateMetrics parse_sweep_candidate(const Json& fabric) {
  sweep::SweepPoint::CandidateMetrics candidate{fabric.at("name"),
                                                {},
                                                read_json_metric(fabric, "network_capex_usd"),
                                                read_json_metric(fabric, "network_tco_usd"),
                                                read_json_metric(fabric, "network_power_w"),
                                                read_json_metric(fabric, "cost_per_year_usd"),
                                                read_json_metric(fabric, "margin")};
  if (fabric.contains("completion_s")) candidate.completion_s = read_json_metric(fabric, "completion_s");
  for (const Json& job : fabric.at("jobs"))
    candidate.jobs.push_back({read_json_metric(job, "time_s"), read_json_metric(job, "exposed_comm_s")});
  if (const Json& cost = fabric.at("cost_per_million_tokens_usd"); !cost.is_null())
    candidate.cost_per_million_tokens_usd = cost.get<double>();
  return candidate;
}

sweep::FailureKind parse_failure_kind(const std::string& name) {
  constexpr auto kNames = get_enum_names(sweep::FailureKind{});
  const auto index = std::ranges::find(kNames, name) - kNames.begin();
  return index < std::ssize(kNames) ? static_cast<sweep::FailureKind>(index) : sweep::FailureKind::Internal;
}

}  // namespace

Json make_swept_value_json(const std::string& text) {
  if (text.find_first_of("[{") != 0) {
    if (Json json_value = Json::parse(text, nullptr, false);
        !json_value.is_discarded() && !json_value.is_null())
      return json_value;
  }
  const auto parsed = formats::parse_number_with_unit(text);
  return parsed && parsed->unit.empty() ? Json(parsed->number) : Json(text);
}

Json make_point_values_json(const config::SweepGrid& grid, int index, int excluded_axis) {
  Json values = Json::object();
  for (const config::SweptKey& key : grid.get_keys()) {
    if (key.axis_index != excluded_axis) values[key.key] = make_swept_value_json(grid.get_value(index, key));
  }
  return values;
}

sweep::SweepPoint read_point_json(const Json& record) {
  sweep::SweepPoint point;
  record.at("warnings").get_to(point.warnings);
  if (const Json& error = record.at("error"); !error.is_null()) {
    point.failure = {parse_failure_kind(error.at("kind")), error.at("message")};
    return point;
  }
  for (const Json& fabric : record.at("fabrics")) point.candidates.push_back(parse_sweep_candidate(fabric));
  const Json& verdict = record.at("verdict");
  verdict.at("choice").get_to(point.choice);
  verdict.at("decisive").get_to(point.is_decisive);
  point.margin = read_json_metric(verdict, "margin");
  point.confidence = read_json_metric(verdict, "confidence");
  return point;
}

}  // namespace fabricast::report
