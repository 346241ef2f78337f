// Text and JSON output of `design`.
#pragma once

#include <string>

#include "design/fabric_design.hpp"

namespace fabricast::report {

std::string format_text_report(const Scenario& scenario, const design::DesignResult& result);
std::string format_json_report(const design::DesignResult& result, const Warnings& warnings);

}  // namespace fabricast::report
