#include "formats/qos/junos_patterns.hpp"

#include <fnmatch.h>

#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {

bool matches_junos_pattern(std::string pattern, const std::string& port) {
  if (pattern.starts_with('<') && pattern.ends_with('>')) pattern = pattern.substr(1, pattern.size() - 2);
  if (pattern == "all" || pattern == port) return true;
  // In Junos, [0-31] is a numeric range, not a character class.
  const auto open_index = pattern.find('[');
  const auto close_index = pattern.find(']');
  const auto dash_index = pattern.find('-', open_index);
  if (open_index < dash_index && dash_index < close_index && close_index != std::string::npos &&
      port.starts_with(pattern.substr(0, open_index))) {
    const std::string tail = port.substr(open_index);
    const std::string digits = tail.substr(0, tail.find_first_not_of("0123456789"));
    const auto number = parse_bounded_count(digits, 9999);
    return number &&
           number >= parse_bounded_count(pattern.substr(open_index + 1, dash_index - open_index - 1), 9999) &&
           number <=
               parse_bounded_count(pattern.substr(dash_index + 1, close_index - dash_index - 1), 9999) &&
           fnmatch(pattern.substr(close_index + 1).c_str(), tail.substr(digits.size()).c_str(), 0) == 0;
  }
  return fnmatch(pattern.c_str(), port.c_str(), 0) == 0;
}

ConfigLines collect_junos_port_lines(std::span<const ConfigLineGroup> entries, const std::string& port) {
  ConfigLines lines;
  for (const bool exact : {false, true}) {
    for (const ConfigLineGroup& entry : entries) {
      if (exact ? entry.name == port : entry.name != port && matches_junos_pattern(entry.name, port))
        lines.append_lines(entry.lines);
    }
  }
  return lines;
}

}  // namespace fabricast::formats
