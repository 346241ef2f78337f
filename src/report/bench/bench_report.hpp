// Text and JSON output of `bench`.
#pragma once

#include <string>
#include <vector>

#include "analysis/bench/bench.hpp"
#include "analysis/bench/bench_comparison.hpp"

namespace fabricast::report {

/// Formats `result` in the table format of nccl-tests, so that both outputs can be compared directly or
/// parsed by the same script.
std::string format_text_report(const Scenario& scenario, const bench::BenchResult& result);
std::string format_json_report(const bench::BenchResult& result, const Warnings& warnings);

std::string format_text_report(const std::vector<bench::BenchComparison>& comparisons);
std::string format_json_report(const std::vector<bench::BenchComparison>& comparisons,
                               const Warnings& warnings);

}  // namespace fabricast::report
