#include <cmath>

#include "formats/benchmark/benchmark_log.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast {
namespace {

/// Checks that every run in `log` has a row, that rank and node counts are positive, and that results are in
/// range, as the analyses require.
void check_benchmark_log_invariants(const formats::BenchmarkLog& log) {
  for (const formats::CollectiveRun& run : log.collective_runs) {
    ensure(!run.rows.empty(), "a run has a row");
    ensure(run.rank_count.value_or(1) > 0 && run.node_count.value_or(1) > 0, "a run has a rank and a node");
    for (const formats::CollectiveRun::Row& row : run.rows) {
      ensure(row.size >= Bytes() && row.time >= Duration() && std::isfinite(row.busbw.count()),
             "a row holds numbers");
    }
  }
  for (const formats::PointToPointRun& run : log.point_to_point_runs) {
    ensure(!run.rows.empty(), "a run has a row");
    for (const formats::PointToPointRun::Row& row : run.rows) {
      ensure(row.latency > Duration() || (row.rate > Rate() && row.rate < Rate(INFINITY)),
             "a row has a result");
    }
  }
}

}  // namespace
}  // namespace fabricast

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  fabricast::Warnings warnings;
  fabricast::check_benchmark_log_invariants(fabricast::formats::parse_benchmark_log(
      fabricast::formats::normalize_text(std::string(data, data + size), "a log", {}), "log", warnings));
  return 0;
} catch (const fabricast::InputError&) {
  return 0;
}
