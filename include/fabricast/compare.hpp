// The `compare` command: simulates, prices and ranks fabrics and offers.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/compare.hpp"

namespace fabricast::api {

/// The options that determine the result of a comparison, apart from its scenario.
struct ComparisonOptions {
  /// Names of the fabrics and offers to compare. Empty selects all fabrics and offers available for the
  /// cluster.
  std::vector<std::string> fabrics;
  /// Number of seeds per fabric, in [1, 1000]. Default: 4; 2 above 2,048 GPUs; 1 with the packet engine.
  std::optional<int> seed_count;
  /// If true, the packet engine re-simulates the operations that determine the verdict.
  bool verify = false;
  /// Simulation engine. Default: the flow engine.
  std::optional<sim::EngineKind> engine;
  RunOptions run_options;
};

struct CompareRequest {
  /// If the scenario file is a stored HTML report, its comparison is rerun, and the report supplies the unset
  /// members of `options`.
  ScenarioInput scenario;
  ComparisonOptions options;
  /// Paths of the decision reports to write (.html, .md or .csv). Requires `scenario` to be a ScenarioSource,
  /// which the reports embed.
  std::vector<std::filesystem::path> report_files;
};

struct CompareResult : CommandResult {
  Scenario scenario;
  compare::CompareResult comparison;
};

CompareResult run_request(const CompareRequest& request, const RunContext& context = {});
std::string format_text(const CompareResult& result);
std::string format_json(const CompareResult& result);

}  // namespace fabricast::api
