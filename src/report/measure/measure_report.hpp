// Text and JSON reports of the `measure` command.
#pragma once

#include <string>

#include "analysis/measure/measure.hpp"

namespace fabricast::report {

std::string format_text_report(const measure::MeasureResult& result);
std::string format_json_report(const measure::MeasureResult& result, const Warnings& warnings);

}  // namespace fabricast::report
