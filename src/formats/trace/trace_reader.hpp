// Reads a trace in any supported format, detected by content.
#pragma once

#include <filesystem>
#include <istream>
#include <span>

#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Returns true if `path` is not hidden and has the extension .json, .sqlite or .et, optionally followed by
/// .gz.
bool has_trace_file_name(const std::filesystem::path& path);

/// Reads `paths`, which are files or directories with one file per rank. Files are parsed in parallel.
Trace read_trace(std::span<const std::filesystem::path> paths, const TraceOptions& options,
                 Warnings& warnings);

/// Reads a single trace file from `contents`.
Trace read_trace(std::istream& contents, const std::string& file, const TraceOptions& options,
                 Warnings& warnings);

}  // namespace fabricast::formats
