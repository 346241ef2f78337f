// Builds a validated Scenario from the catalog, a scenario file and flags.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "config/override.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

struct ScenarioRequest {
  std::optional<std::filesystem::path> file;
  /// Default values, applied only to keys that neither the file nor an override sets.
  std::vector<Override> defaults;
  std::vector<Override> overrides;
  /// Scenario text. If set, `file` is not read and supplies only the name and the base directory.
  std::optional<std::string> text;
  /// File access restriction, set if `file` is a report and `text` is its embedded scenario.
  std::shared_ptr<const ReportFiles> report_files;
};

std::string read_scenario_text(const std::filesystem::path& file);
/// Returns the settings in `request.file`, without defaults or overrides.
RawConfig read_scenario_config(const ScenarioRequest& request);

Scenario load_scenario(const ScenarioRequest& request, Warnings& warnings);

}  // namespace fabricast::config
