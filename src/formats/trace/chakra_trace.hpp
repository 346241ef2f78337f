// Reader for one rank of a Chakra execution trace: a graph of compute, message and collective nodes.
#pragma once

#include "formats/text/byte_stream.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Reads the Chakra trace in `bytes` and schedules its nodes. Nodes run sequentially on the host, on each GPU
/// stream and in each process group. Among ready nodes, the lowest id runs first.
TraceFile read_chakra_trace(ByteStream& bytes, const TraceOptions& options);

}  // namespace fabricast::formats
