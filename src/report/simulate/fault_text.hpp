#pragma once

#include <string>

#include "analysis/simulate/simulate.hpp"

namespace fabricast::report {

/// Formats the injected faults and their effect on each job. Returns an empty string if `result` has no
/// faults.
std::string format_fault_effects(const simulate::SimulateAnalysis& result);

}  // namespace fabricast::report
