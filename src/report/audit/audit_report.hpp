// Text and JSON reports of the `audit` command.
#pragma once

#include <string>

#include "analysis/audit/audit.hpp"

namespace fabricast::report {

std::string format_text_report(const audit::AuditResult& result);
std::string format_json_report(const audit::AuditResult& result, const Warnings& warnings);

}  // namespace fabricast::report
