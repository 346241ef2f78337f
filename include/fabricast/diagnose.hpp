// The `diagnose` command: ranks the possible causes of a slow cluster.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diagnose/diagnose.hpp"

namespace fabricast::api {

struct DiagnoseRequest {
  /// Benchmark logs, NCCL logs and counter snapshots. A file that ends in .toml is the scenario.
  std::vector<std::filesystem::path> evidence_paths;
  /// Scenario of the cluster. Unset keys are inferred from the files in `evidence_paths`.
  ScenarioSource scenario;
  /// Expected fabric of the cluster. If empty, it is inferred from the files in `evidence_paths`.
  std::string fabric;
  /// Collective of the runs whose log does not specify one.
  std::optional<Collective> collective;
  RunOptions run_options;
};

struct DiagnoseResult : CommandResult {
  diagnose::ClusterDiagnosis diagnosis;
};

DiagnoseResult run_request(const DiagnoseRequest& request, const RunContext& context = {});
std::string format_text(const DiagnoseResult& result);
std::string format_json(const DiagnoseResult& result);

}  // namespace fabricast::api
