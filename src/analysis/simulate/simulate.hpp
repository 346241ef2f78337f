// The `simulate` analysis: runs the scenario's jobs on one fabric and breaks down their time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/explanation.hpp"
#include "analysis/simulate/fault_effects.hpp"
#include "analysis/simulate/host_cpu.hpp"
#include "analysis/simulate/storage_effects.hpp"
#include "analysis/simulate/tenant_effects.hpp"
#include "design/named_links.hpp"

namespace fabricast::simulate {

enum class ExplainLevel {
  Off,
  /// Uses the telemetry of the main run. A packet-level run of at most kMaxAutoTracedPacketCount packets is
  /// also repeated with packet tracing.
  Summary,
  /// Repeats a packet-level run to trace the packets of the slowest flows.
  PacketTracing,
  /// Repeats a run on either engine to collect ExplanationDetail.
  FileExport,
};

/// Selects the data to record in addition to a run's totals.
struct SimulateOptions {
  bool include_all_links = false;
  /// Receives the packets of both directions of the link `link_name`.
  engine::Observer* packet_observer = nullptr;
  /// Receives the congestion-control variables of the NIC on the link `link_name`.
  engine::Observer* congestion_observer = nullptr;
  /// Link name in find_link() syntax. If unset, the link of the first sending NIC is used.
  std::optional<std::string> link_name;
  ExplainLevel explain_level = ExplainLevel::Off;
  /// Front-end name of the option that requested file export, for error messages.
  std::string export_flag;
};

struct SimulateAnalysis {
  std::string fabric;
  sim::EngineKind engine = sim::EngineKind::Flow;
  design::NetworkDesign design;
  std::vector<JobResult> jobs;
  engine::NetworkTotals network_totals;
  HostCpuUsage host_cpu;
  /// The links from design::select_top_links(), or with `include_all_links` all links that carried traffic.
  /// Set only by the packet engine.
  std::vector<design::NamedLink> links;
  /// Name of the traced link; empty if no link was traced.
  std::string observed_link;
  std::optional<FaultEffects> fault_effects;
  /// Slowdown of each job due to the other jobs; empty for a single job.
  std::vector<TenantEffect> tenant_effects;
  std::optional<StorageEffects> storage_effects;
  /// Simulated time covered by `network_totals`.
  Duration simulated_time;
  /// One explanation, or one per concurrent job group if the jobs are time-shared; empty for
  /// ExplainLevel::Off.
  std::vector<explain::Explanation> explanations;
};

SimulateAnalysis simulate_scenario(const Scenario& scenario, const Fabric& fabric,
                                   const sim::StudyOptions& options, Warnings& warnings,
                                   const SimulateOptions& simulate_options = {});

}  // namespace fabricast::simulate
