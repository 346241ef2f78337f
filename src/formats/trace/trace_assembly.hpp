// Merges trace files into one job's Trace, and rejects files from different jobs.
#pragma once

#include <vector>

#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Merges `files` into one Trace. `files` must be non-empty, and each file must have at least one rank.
Trace assemble_trace(std::vector<TraceFile> files, const TraceOptions& options, Warnings& warnings);

}  // namespace fabricast::formats
