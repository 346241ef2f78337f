#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "report/calibrate/calibrate_report.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {
namespace {

/// Formats `text` as a TOML basic string. Uses the JSON encoder, because every JSON string escape is also
/// valid in TOML.
std::string format_toml_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string format_toml_key(const std::string& name) {
  const auto is_bare_key_character = [](unsigned char character) {
    return character < 0x80 && (std::isalnum(character) != 0 || character == '-' || character == '_');
  };
  return std::ranges::all_of(name, is_bare_key_character) ? name : format_toml_string(name);
}

std::string format_toml_value(const calibrate::CalibratedParameter& parameter) {
  if (parameter.unit == calibrate::FitUnit::Fraction) return parameter.formatted_value_after;
  std::string items;
  for (const std::string& item : split_trimmed(parameter.formatted_value_after, ','))
    items += (items.empty() ? "" : ", ") + format_toml_string(item);
  return parameter.formatted_value_after.contains(',') ? "[" + items + "]" : items;
}

std::string format_calibrated_keys(const calibrate::CalibrationResult& result,
                                   const calibrate::CalibratedEntry& entry, calibrate::ParameterOwner owner) {
  std::string lines;
  std::vector<std::string> fitted_keys;
  for (const calibrate::CalibratedParameter& parameter : result.parameters) {
    if (parameter.owner != owner || parameter.status != calibrate::FitStatus::Fitted) continue;
    fitted_keys.push_back(parameter.key);
    lines += std::format("{} = {{ value = {}, basis = \"fitted\", source = \"fabricast calibrate, {}\" }}\n",
                         parameter.key, format_toml_value(parameter),
                         format_count(parameter.point_count, "point"));
  }
  for (const auto& [key, value] : entry.overrides) {
    if (std::ranges::count(fitted_keys, key) == 0)
      lines += std::format("{} = {}\n", key, format_toml_string(value));
  }
  return lines;
}

}  // namespace

std::string format_calibrated_entries(const calibrate::CalibrationResult& result) {
  std::string text =
      std::format("# The fabric's constants hold for this fabric alone.\n[fabric.{}]\nbase = {}\n{}",
                  format_toml_key(result.fabric_entry.name), format_toml_string(result.base_fabric),
                  format_calibrated_keys(result, result.fabric_entry, calibrate::ParameterOwner::Fabric));
  if (const std::string lines =
          format_calibrated_keys(result, result.library_entry, calibrate::ParameterOwner::Library);
      !lines.empty()) {
    text += std::format(
        "\n# The library's constants hold on every fabric, for the GPUs that use this "
        "library.\n[library.{}]\n{}",
        format_toml_key(result.library_entry.name), lines);
  }
  return text;
}

}  // namespace fabricast::report
