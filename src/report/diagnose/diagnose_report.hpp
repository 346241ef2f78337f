// Text and JSON reports of the `diagnose` command.
#pragma once

#include <string>

#include "analysis/diagnose/diagnose.hpp"

namespace fabricast::report {

std::string format_text_report(const diagnose::ClusterDiagnosis& result);
std::string format_json_report(const diagnose::ClusterDiagnosis& result, const Warnings& warnings);

}  // namespace fabricast::report
