// Reader for workload files of SimAI and its generator AICB: one row per layer, with compute times and
// collectives.
#pragma once

#include <string>
#include <string_view>

#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Returns the trace of rank 0 of a job whose rank order is TP (innermost), EP, DP, PP.
///
/// Execution follows SimAI: all rows forward, then backward in reverse order. Forward and backward
/// collectives block; weight-gradient collectives overlap with later work. Times are in nanoseconds, the unit
/// of SimAI's clock.
TraceFile read_aicb_workload(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
