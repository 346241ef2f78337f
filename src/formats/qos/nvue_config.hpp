// Reads Cumulus Linux NVUE configuration: `nv set` commands, startup.yaml, its JSON form, and `nv show`
// output.
#pragma once

#include "formats/qos/config_lines.hpp"
#include "formats/text/document.hpp"

namespace fabricast::formats {

// Each parse_nvue_*() function returns the arguments of the equivalent `nv set` commands, with one line per
// port of a range.
ConfigLines parse_nvue_commands(std::string_view text, const std::string& file);
ConfigLines parse_nvue_yaml(std::string_view text, const std::string& file);
ConfigLines parse_nvue_json(const DocumentNode& file);
ConfigLines parse_nvue_show(std::string_view text, const std::string& file);

/// A setting absent from show output is unknown; a setting absent from a configuration has its default value.
enum class NvueSource { Configuration, Show };

QosDevice read_nvue_config(const ConfigLines& config, NvueSource source, const std::string& file);

}  // namespace fabricast::formats
