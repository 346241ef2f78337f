// Expands a fabric's `configs` key: settings read from switch and NIC configuration files.
#pragma once

#include "config/raw_config.hpp"

namespace fabricast::config {

/// Adds the keys derived from `configs` to each fabric that has it. Explicitly set keys take precedence.
void expand_fabric_configs(RawConfig& raw_config);

}  // namespace fabricast::config
