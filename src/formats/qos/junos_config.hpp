// Reads Junos configuration for QFX switches, in brace or `set` syntax.
#pragma once

#include "formats/qos/config_lines.hpp"

namespace fabricast::formats {

/// Parses `text` into statements in `set` form, without the `set` keyword. Omits inactive statements, and
/// prepends the statements of applied groups.
ConfigLines parse_junos_config(std::string_view text, const std::string& file);

QosDevice read_junos_config(const ConfigLines& config, const std::string& file);

}  // namespace fabricast::formats
