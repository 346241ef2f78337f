// Simulates the effect of each configuration fault on job time.
#pragma once

#include <optional>

#include "analysis/audit/audit_findings.hpp"
#include "analysis/simulate/simulate.hpp"
#include "formats/qos/fabric_settings.hpp"

namespace fabricast::audit {

/// The configuration faults simulated in a run: all configured faults, none, or a single fault.
enum class SimulatedFaults {
  AsConfigured,
  AllFixed,
  NoPfc,
  NoEcn,
  LateMarking,
  SmallHeadroom,
  CnpWithoutPriority,
  SmallMtu,
  NoWatchdog,
  QueuePairCount
};

struct AuditRun {
  SimulatedFaults faults = SimulatedFaults::AsConfigured;
  /// Zero-based indices of the findings that the run models.
  std::vector<std::size_t> finding_indices;
  /// One time per job; empty if the simulation stalled.
  std::vector<Duration> job_times;
  /// The stall error message; unset if the jobs finished.
  std::optional<std::string> stall_reason;
  /// Link counters of the run; set only by the packet engine.
  std::optional<engine::LinkCounters> counters;
};

struct AuditCosts {
  std::string fabric;
  sim::EngineKind engine = sim::EngineKind::Flow;
  /// Fabric keys derived from the configuration files.
  std::vector<formats::FabricSetting> fabric_settings;
  std::vector<simulate::JobResult> jobs;
  AuditRun all_fixed_run;
  /// One run per fault, with all other faults fixed.
  std::vector<AuditRun> single_fault_runs;
  AuditRun configured_run;
  /// Indices of findings that fabric keys cannot express, or that have no cost without a hardware fault.
  std::vector<std::size_t> unsimulated_finding_indices;
};

/// Simulates the scenario as configured, with all faults fixed, and with each fault alone. `base` supplies
/// the settings that the files do not specify. All runs use the same seed.
AuditCosts simulate_audit_costs(Scenario scenario, const Fabric& base, const formats::QosPath& path,
                                const formats::RoceRoute& route, std::span<const AuditFinding> findings,
                                const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::audit
