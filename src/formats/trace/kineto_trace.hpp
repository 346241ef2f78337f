// Reader for PyTorch profiler (Kineto) traces from 2021 on, of one rank or of several ranks merged into one
// file.
#pragma once

#include "formats/text/byte_stream.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Thrown for a PyTorch execution trace. Execution traces are often stored in the same directory as profiler
/// traces, so read_trace() skips them when it scans a directory.
class ExecutionTraceError : public InputError {
 public:
  using InputError::InputError;
};

TraceFile read_kineto_trace(ByteStream& bytes, const TraceOptions& options);

}  // namespace fabricast::formats
