#pragma once

#include "analysis/explain/path_losses.hpp"

namespace fabricast::explain {

/// Builds the report of `path`; `losses` must belong to that path.
CriticalPath describe_critical_path(const ObservedRun& run, const engine::RecordedCriticalPath& path,
                                    const PathLosses& losses);

}  // namespace fabricast::explain
