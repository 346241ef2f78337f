#include <format>
#include <utility>

#include "report/sweep/point_json.hpp"
#include "report/sweep/sweep_report.hpp"

namespace fabricast::report {
namespace {

Json make_crossover_json(const sweep::SweepResult& result, const sweep::Crossover& crossover) {
  const config::SweptKey& key = result.grid.get_primary_key(crossover.axis_index);
  const auto make_value_json = [&](std::optional<int> point) {
    return point ? make_swept_value_json(result.grid.get_value(*point, key)) : Json();
  };
  return {{"key", key.key},
          {"at", make_point_values_json(result.grid, crossover.before_index, crossover.axis_index)},
          {"from", result.points[crossover.before_index].choice},
          {"to", result.points[crossover.after_index].choice},
          {"before", make_value_json(crossover.before_index)},
          {"after", make_value_json(crossover.after_index)},
          {"estimate", crossover.estimated_value ? Json(*crossover.estimated_value) : Json()},
          {"decisive", crossover.is_decisive()},
          {"decisive_before", make_value_json(crossover.decisive_before_index)},
          {"decisive_after", make_value_json(crossover.decisive_after_index)},
          {"summary", describe_crossover(result, crossover)}};
}

Json make_swept_key_json(const config::SweptKey& key) {
  return {{"key", key.key},
          {"axis", key.axis_index},
          {"values", to_json_array(key.values, make_swept_value_json)},
          {"magnitudes", key.numeric_values.empty() ? Json() : Json(key.numeric_values)}};
}

}  // namespace

std::string format_json_report(const sweep::SweepResult& result, const Warnings& warnings) {
  // Append each serialized `point.record` directly, because parsing the records into a JSON tree would use
  // ten times the memory.
  std::string text = std::format("{{\n  \"schema\": {},\n  \"points\": [", kJsonSchemaVersion);
  for (std::string_view separator; const sweep::SweepPoint& point : result.points)
    text.append(std::exchange(separator, ",")).append("\n    ").append(point.record);
  text += "\n  ],";
  const auto to_crossover_json = [&](const sweep::Crossover& crossover) {
    return make_crossover_json(result, crossover);
  };
  const std::string other_members =
      format_indented_json({{"keys", to_json_array(result.grid.get_keys(), make_swept_key_json)},
                            {"crossovers", to_json_array(result.crossovers, to_crossover_json)},
                            {"warnings", warnings.get_messages()}});
  text.append(other_members, 1);  // offset 1 skips the opening brace
  return text;
}

}  // namespace fabricast::report
