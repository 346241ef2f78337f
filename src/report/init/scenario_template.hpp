// Scenario template and reports of the `init` command.
#pragma once

#include <string>

#include "scenario/cluster.hpp"

namespace fabricast::report {

struct ScenarioTemplateOptions {
  std::string gpu = "h100";
  std::string model = "llama-3.1-70b";
  /// Supplies the GPU count and the server defaults shown in the template's comments.
  Cluster cluster;
};

/// Formats the scenario template as TOML. Explanatory lines start with "##". Lines that start with "# " are
/// valid TOML when uncommented.
std::string format_scenario_template(const ScenarioTemplateOptions& options);

std::string format_init_text_report(const std::string& file);
std::string format_init_json_report(const std::string& file, const Warnings& warnings);

}  // namespace fabricast::report
