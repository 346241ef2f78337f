#pragma once

#include <string>

#include "analysis/validate/validate.hpp"

namespace fabricast::report {

std::string format_text_report(const validate::ValidationResult& validation, bool list_points);
/// Formats `validation` as JSON. Unlike the text report, the JSON report always lists every point.
std::string format_json_report(const validate::ValidationResult& validation, const Warnings& warnings);
/// Renders predicted against measured values as SVG, with one panel per group and unit, and one panel for all
/// ratio results.
std::string render_accuracy_plot(const validate::ValidationResult& validation);

}  // namespace fabricast::report
