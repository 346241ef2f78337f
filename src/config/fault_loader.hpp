#pragma once

#include <vector>

#include "config/raw_config.hpp"
#include "scenario/fault.hpp"

namespace fabricast::config {

/// Builds the faults in `file`, overridden by `flags`. `--set fault.key` applies to all faults or creates the
/// first; `--set fault.2.key` modifies or creates the second.
std::vector<FaultSpec> build_faults(const RawConfig& file, const RawConfig& flags, Warnings& warnings);

}  // namespace fabricast::config
