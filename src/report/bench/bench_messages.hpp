// Message text and stable codes for the findings of `bench --against`.
#pragma once

#include <vector>

#include "analysis/bench/bench_comparison.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

std::vector<CodedMessage> describe_findings(const bench::BenchComparison& comparison);

}  // namespace fabricast::report
