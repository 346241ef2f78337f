// Message text and stable codes for the cabling findings of the `show` command.
#pragma once

#include <string>
#include <vector>

#include "analysis/show/cabling_findings.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

CodedMessage describe_cabling_finding(const show::CablingFinding& finding);
std::vector<std::string> describe_cabling_locations(const show::CablingFinding& finding);

}  // namespace fabricast::report
