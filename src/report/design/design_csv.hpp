// CSV exports of a network design: the parts list and the cabling plan.
#pragma once

#include <string>

#include "design/fabric_design.hpp"

namespace fabricast::report {

/// Formats the parts list. The file can be read back as a quote after its unit prices are edited.
std::string format_parts_csv(const design::DesignResult& design);
/// Formats one row per link. The file can be read back as a topology.
std::string format_cables_csv(const Scenario& scenario, const Fabric& fabric,
                              const design::DesignResult& design, const Location& location);

}  // namespace fabricast::report
