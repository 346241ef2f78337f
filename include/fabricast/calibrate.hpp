// The `calibrate` command: fits model parameters to the benchmark logs of one cluster.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/calibrate/calibrate.hpp"

namespace fabricast::api {

struct CalibrateRequest {
  /// Logs of nccl-tests, perftest or OSU. A file that ends in .toml is the scenario.
  std::vector<std::filesystem::path> log_files;
  /// Scenario of the cluster. Unset keys are inferred from each log.
  ScenarioSource scenario;
  /// Base fabric. Empty selects the first catalog fabric.
  std::string fabric;
  /// Name of the fitted fabric. Empty selects "my-" followed by the name of the base fabric.
  std::string entry_name;
  /// Collective of the runs whose log does not specify one.
  std::optional<Collective> collective;
  /// Output TOML file for the fitted entries. It is not written if CommandResult::has_faults is true.
  std::optional<std::filesystem::path> output_file;
  /// Replaces `output_file` even if fabricast did not generate it or it was modified after generation.
  bool force = false;
  /// Simulation engine. Default: the flow engine.
  std::optional<sim::EngineKind> engine;
  RunOptions run_options;
};

struct CalibrateResult : CommandResult {
  calibrate::CalibrationResult calibration;
};

CalibrateResult run_request(const CalibrateRequest& request, const RunContext& context = {});
std::string format_text(const CalibrateResult& result);
std::string format_json(const CalibrateResult& result);

}  // namespace fabricast::api
