// Text, JSON and TOML output of the `calibrate` command.
#pragma once

#include <string>

#include "analysis/calibrate/calibrate.hpp"

namespace fabricast::report {

std::string format_text_report(const calibrate::CalibrationResult& result);
std::string format_json_report(const calibrate::CalibrationResult& result, const Warnings& warnings);

/// Formats the calibrated fabric and library entries as TOML for a scenario. Requires that
/// `result.has_anomaly` is false.
std::string format_calibrated_entries(const calibrate::CalibrationResult& result);

}  // namespace fabricast::report
