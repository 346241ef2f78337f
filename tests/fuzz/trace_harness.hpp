#pragma once

#include <cstddef>
#include <cstdint>

#include "formats/text/byte_stream.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast {

/// Parses `data` with `read_trace_bytes` and builds a replay from the result. Any outcome other than success
/// or InputError is a bug.
int fuzz_trace_reader(const std::uint8_t* data, std::size_t size,
                      formats::TraceFile (*read_trace_bytes)(formats::ByteStream&,
                                                             const formats::TraceOptions&));

}  // namespace fabricast
