// Message text and stable codes for the RoCE requirements and load-balancing exclusions of the `tune`
// command.
#pragma once

#include <string_view>

#include "analysis/tune/search_space.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

CodedMessage describe_requirement(tune::RoceRequirement requirement);
CodedMessage describe_exclusion(tune::BalancingExclusion exclusion);
/// Describes the hardware and software that load-balancing `mode` requires on `fabric`.
std::string_view describe_balancing_requirements(LoadBalancing mode, const Fabric& fabric);

}  // namespace fabricast::report
