// Reader for the output of `nsys export --type sqlite`. Each GPU of each process becomes a rank.
#pragma once

#include <filesystem>

#include "formats/text/byte_stream.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Reads the SQLite export in `bytes`. SQLite requires an uncompressed regular file, so `bytes` is copied to
/// a temporary file if `uncompressed_path` is unset.
TraceFile read_nsight_export(ByteStream& bytes, const std::optional<std::filesystem::path>& uncompressed_path,
                             const TraceOptions& options);

}  // namespace fabricast::formats
