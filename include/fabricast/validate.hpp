// The `validate` command: computes the model's error against published measurements.
#pragma once

#include <fabricast/command.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/validate/validate.hpp"
#include "config/override.hpp"

namespace fabricast::api {

struct ValidateRequest {
  /// Names of built-in groups, or files of measured runs. Empty selects all built-in groups.
  std::vector<std::string> groups;
  /// Scenario key overrides applied to every run.
  std::vector<config::Override> overrides;
  /// Enables leave-one-source-out cross-validation of the fitted constants.
  bool refit = false;
  /// Makes format_text() list every point.
  bool list_points = false;
  /// SVG file for a plot of predicted against measured values.
  std::optional<std::filesystem::path> plot_file;
  RunOptions run_options;
};

struct ValidateResult : CommandResult {
  validate::ValidationResult validation;
  bool list_points = false;
};

ValidateResult run_request(const ValidateRequest& request, const RunContext& context = {});
std::string format_text(const ValidateResult& result);
std::string format_json(const ValidateResult& result);

}  // namespace fabricast::api
