// Generates findings for the message sizes at which a measured benchmark run is slower than its prediction.
#pragma once

#include "analysis/bench/bench_comparison.hpp"
#include "formats/benchmark/benchmark_log.hpp"

namespace fabricast::bench {

/// Adds one finding per message size range (small, medium, large) from `comparison.rows`, and sets
/// `is_underperforming`.
void add_size_range_findings(BenchComparison& comparison);

/// Adds findings from `run` to `comparison`: data corruption, noisy sizes, early termination, or a
/// configuration that does not exercise the fabric.
void add_log_findings(BenchComparison& comparison, const formats::CollectiveRun& run, Collective collective);

}  // namespace fabricast::bench
