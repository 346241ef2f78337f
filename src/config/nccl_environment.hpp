// Normalizes NCCL environment variables, as written in job scripts, to scenario keys.
#pragma once

#include "config/raw_config.hpp"

namespace fabricast::config {

/// Rewrites [nccl] in `raw_config` to scenario keys and values. Unmodelled variables are dropped with a
/// warning.
void normalize_nccl_settings(RawConfig& raw_config, Warnings& warnings);

}  // namespace fabricast::config
