// Builds a Scenario from a file, TOML text and overrides.
#pragma once

#include <fabricast/command.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/override.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::api {

/// Inputs that define a scenario. `overrides` takes precedence over the other members, which take precedence
/// over the TOML in `file` or `text`. Empty members are ignored.
struct ScenarioSource {
  std::filesystem::path file;
  /// TOML text. If it is set, `file` is not read and supplies only a name and the base of relative paths.
  std::optional<std::string> text;

  std::optional<int> gpu_count;
  /// Name of a catalog GPU.
  std::string gpu;
  /// At most one of `model`, `trace` and `comm_share` selects the job. `model` is a catalog name or a
  /// config.json, and `comm_share` is the exposed fraction of a step, such as "0.2" or "20%".
  std::string model;
  std::filesystem::path trace;
  std::string comm_share;
  /// `prices_file` is a CSV file of quoted prices; `exchange_rates` holds the rate of each of its currencies,
  /// such as "EUR=1.15".
  std::filesystem::path prices_file;
  std::vector<std::string> exchange_rates;

  /// Overrides of arbitrary scenario keys, such as {"fabric.roce.qps", "4"}.
  std::vector<config::Override> overrides;
};

struct LoadedScenario {
  /// The validated scenario. The caller may modify it before a run; modifications are not validated.
  Scenario scenario;
  /// The files and directories that the scenario refers to. No command overwrites them.
  std::vector<std::filesystem::path> input_paths;
  Warnings warnings;
};

/// Scenario argument of the commands that accept either a source or an already loaded scenario.
using ScenarioInput = std::variant<ScenarioSource, LoadedScenario>;

/// Loads and validates the scenario that `source` defines. Throws InputError if it is invalid.
LoadedScenario load_scenario(const ScenarioSource& source, const RunContext& context = {});

}  // namespace fabricast::api
