// Text and JSON output of `simulate`.
#pragma once

#include <string>

#include "analysis/simulate/simulate.hpp"

namespace fabricast::report {

std::string format_text_report(const Scenario& scenario, const simulate::SimulateAnalysis& result);
std::string format_json_report(const simulate::SimulateAnalysis& result, const Warnings& warnings);

}  // namespace fabricast::report
