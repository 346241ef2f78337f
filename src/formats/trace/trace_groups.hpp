// Resolves per-rank process group references into job-wide groups.
#pragma once

#include <span>
#include <vector>

#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Sets the groups of `trace`, and the group and total size of every call. `group_refs` has one list per
/// rank. If no file lists a group's members, they are inferred and the group's `is_inferred` is set.
void resolve_groups(Trace& trace, std::span<const std::vector<ProcessGroupRef>> group_refs);

}  // namespace fabricast::formats
