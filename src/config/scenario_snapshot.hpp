// Converts between a scenario request and the snapshot of it that a report embeds.
#pragma once

#include <filesystem>
#include <span>

#include "config/scenario_loader.hpp"
#include "formats/record/decision_record.hpp"

namespace fabricast::config {

/// Builds the snapshot for a report at `report_path`; it contains no absolute path. `request.text` must be
/// set if `request.file` is set.
formats::ScenarioSnapshot make_scenario_snapshot(ScenarioRequest request,
                                                 const std::filesystem::path& report_path);

/// Returns the request that `snapshot` describes, with `overrides` appended. ReportFiles restricts the file
/// access of all settings except `overrides`.
ScenarioRequest restore_scenario(const formats::ScenarioSnapshot& snapshot,
                                 const std::filesystem::path& report_path,
                                 std::span<const Override> overrides);

}  // namespace fabricast::config
