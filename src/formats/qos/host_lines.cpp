#include "formats/qos/host_lines.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/strings.hpp"
#include "formats/qos/config_lines.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

std::string_view parse_leading_host_name(std::string_view text) {
  const auto* end = std::ranges::find_if_not(text, [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '-' || character == '.' || character == '_';
  });
  return text.substr(0, end - text.begin());
}

std::string_view parse_pdsh_host(std::string_view line) {
  const std::string_view name = parse_leading_host_name(line);
  const std::string_view remainder = line.substr(name.size());
  return remainder == ":" || remainder.starts_with(": ") ? name : "";
}

/// Extracts the host name from "root@gpu1:~#" or "[root@gpu1 ~]$".
std::string_view parse_prompt_host(std::string_view line) {
  const auto user_end = line.find('@');
  if (user_end >= line.find_first_of("#$>") || strip_prompt(line) == line) return "";
  return parse_leading_host_name(line.substr(user_end + 1));
}

/// Returns true if every non-blank line of `text` other than a pdsh or clush command has a host prefix.
/// Requires at least two lines per host on average, so that YAML keys do not match.
bool is_pdsh_output(std::string_view text) {
  std::map<std::string_view, std::size_t> line_counts;
  std::size_t prefixed_line_count = 0;
  bool has_other_lines = false;
  for_each_line(text, [&](std::string_view line, int /*number*/) {
    if (const std::string_view host = parse_pdsh_host(line); !host.empty()) {
      ++line_counts[host];
      ++prefixed_line_count;
    } else if (!trim_whitespace(line).empty() && !contains_any(line, {"pdsh", "clush"})) {
      has_other_lines = true;
    }
  });
  return !has_other_lines && !line_counts.empty() && prefixed_line_count >= 2 * line_counts.size();
}

}  // namespace

std::vector<HostLines> split_lines_by_host(std::string_view text) {
  const bool from_pdsh = is_pdsh_output(text);
  std::vector<HostLines> hosts;
  std::map<std::string_view, std::size_t> host_indices;
  std::size_t current_index = 0;
  for_each_line(text, [&](std::string_view line, int number) {
    const std::string_view name = from_pdsh ? parse_pdsh_host(line) : parse_prompt_host(line);
    if (from_pdsh && name.empty()) return;
    if (from_pdsh) line.remove_prefix(std::min(line.size(), name.size() + 2));
    // Lines before the first prompt belong to the first host.
    if (!name.empty()) current_index = host_indices.try_emplace(name, host_indices.size()).first->second;
    if (current_index == hosts.size()) hosts.emplace_back();
    hosts[current_index].numbered_lines.emplace_back(line, number);
  });
  if (hosts.size() > 1) {
    for (const auto& [name, index] : host_indices) hosts[index].port_name_prefix = std::string(name) + " ";
  }
  return hosts;
}

}  // namespace fabricast::formats
