// Message text and stable codes for the findings and the summary of the `measure` command.
#pragma once

#include <vector>

#include "analysis/measure/measure.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

std::vector<CodedMessage> describe_findings(const measure::MeasureResult& result);
/// Describes `result.summary`, the maximum time saving from any fabric. If `is_exact` is false, adds
/// instructions for tightening that upper bound.
CodedMessage describe_summary(const measure::MeasureResult& result);

}  // namespace fabricast::report
