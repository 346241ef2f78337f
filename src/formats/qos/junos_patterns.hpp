// Matches Junos interface wildcards such as et-* and <et-0/0/[0-31]>.
#pragma once

#include "formats/qos/config_lines.hpp"

namespace fabricast::formats {

bool matches_junos_pattern(std::string pattern, const std::string& port);

/// Returns the lines of the `entries` whose pattern matches `port`, followed by those named exactly `port`,
/// which therefore take precedence.
ConfigLines collect_junos_port_lines(std::span<const ConfigLineGroup> entries, const std::string& port);

}  // namespace fabricast::formats
