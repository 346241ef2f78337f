// Audits the RoCE configuration of switches, NICs and NCCL.
#pragma once

#include <memory>

#include "analysis/audit/audit_costs.hpp"
#include "config/scenario_loader.hpp"

namespace fabricast::audit {

/// User-supplied values that override those in the configuration files.
struct AuditOverrides {
  std::optional<int> dscp;
  std::optional<Rate> link_rate;
  /// Cable lengths of switch ports and of NIC ports, respectively.
  std::optional<Length> switch_cable_length;
  std::optional<Length> host_cable_length;
};

struct AuditRequest {
  std::vector<std::filesystem::path> files;
  AuditOverrides overrides;
  /// NCCL_* overrides in `scenario` are treated as NCCL's environment. The job is simulated if `scenario` has
  /// a file or any other override.
  config::ScenarioRequest scenario;
  /// Name of the fabric that supplies the settings that `files` do not specify. If empty, the first fabric
  /// with PFC is used.
  std::string fabric;
};

struct AuditResult {
  std::shared_ptr<const formats::QosPath> path;
  formats::RoceRoute route;
  std::vector<AuditFinding> findings;
  std::vector<UncheckedItem> unchecked_items;
  std::optional<AuditCosts> costs;

  bool has_faults() const { return !findings.empty() && findings.front().severity != AuditSeverity::Note; }
};

AuditResult run_audit(const AuditRequest& request, const sim::StudyOptions& options, Warnings& warnings);
/// Runs the static checks without simulation.
AuditResult audit_path(formats::QosPath path, const AuditOverrides& overrides = {});

}  // namespace fabricast::audit
