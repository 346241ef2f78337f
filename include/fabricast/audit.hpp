// The `audit` command: checks the RoCE configuration of switches, NICs and NCCL.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/audit/audit.hpp"

namespace fabricast::api {

struct AuditRequest {
  /// Configuration files of one NIC-to-switch path. If there is more than one file, a path that ends in .toml
  /// is loaded as the scenario.
  std::vector<std::filesystem::path> config_files;
  audit::AuditOverrides overrides;
  /// Optional scenario. If it defines a job, the cost of each fault is simulated.
  ScenarioSource scenario;
  /// Fabric that supplies the settings missing from `config_files`. Empty selects the first catalog fabric
  /// with PFC.
  std::string fabric;
  /// Simulation engine. Default: the flow engine.
  std::optional<sim::EngineKind> engine;
  RunOptions run_options;
};

struct AuditResult : CommandResult {
  audit::AuditResult audit;
};

AuditResult run_request(const AuditRequest& request, const RunContext& context = {});
std::string format_text(const AuditResult& result);
std::string format_json(const AuditResult& result);

}  // namespace fabricast::api
