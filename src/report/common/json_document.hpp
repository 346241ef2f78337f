// Helpers common to all JSON reports. Values are in base units, and each key's suffix names the unit.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace fabricast::report {

using Json = nlohmann::ordered_json;

/// Value of the `schema` key of every report.
constexpr int kJsonSchemaVersion = 1;

template <class Items, class Convert>
Json to_json_array(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline std::string format_json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline std::string format_indented_json(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// Formats a JSON object with the schema version, then the members of `body`, then `warnings`.
inline std::string format_json_document(const Json& body, const Warnings& warnings) {
  Json root{{"schema", kJsonSchemaVersion}};
  root.update(body);
  root["warnings"] = warnings.get_messages();
  return format_indented_json(root);
}

/// Returns `text` with JSON string escapes applied and without the enclosing quotes.
inline std::string escape_json(std::string_view text) {
  const std::string quoted = format_json_line(text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace fabricast::report
