// Text and JSON output of `compare`.
#pragma once

#include <string>

#include "analysis/compare/compare.hpp"

namespace fabricast::report {

std::string format_text_report(const Scenario& scenario, const compare::CompareResult& result);
std::string format_json_report(const compare::CompareResult& result, const Warnings& warnings);

}  // namespace fabricast::report
