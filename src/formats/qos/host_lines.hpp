// Splits a multi-host terminal session, or the output of pdsh or clush, into the lines of each host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fabricast::formats {

struct HostLines {
  /// Prefix for the host's port names, such as "gpu1 "; empty if the file has only one host.
  std::string port_name_prefix;
  /// Each line with its line number, without the pdsh prefix "gpu1: ".
  std::vector<std::pair<std::string_view, int>> numbered_lines;
};

/// Returns the hosts in order of first appearance. The string views point into `text`.
std::vector<HostLines> split_lines_by_host(std::string_view text);

}  // namespace fabricast::formats
