#include "analysis/audit/audit_costs.hpp"

#include <algorithm>

#include "design/fabric_edit.hpp"

namespace fabricast::audit {
namespace {

/// A group of checks with the same effect on a fabric, and the function that corrects it.
struct FabricFix {
  SimulatedFaults fault;
  std::vector<AuditCheck> checks;
  void (*apply_fix)(Fabric& fabric, const Fabric& base);
};

void restore_ecn_marking(Fabric& fabric, const Fabric& base) {
  if (fabric.congestion_control != kNoCongestionControl) return;
  fabric.congestion_control =
      base.congestion_control == kNoCongestionControl ? "dcqcn" : base.congestion_control;
}

/// If `ecn_min` is at or above the XOFF threshold, sets `ecn_min` to 1/8 and `ecn_max` to 1/2 of that
/// threshold, as the finding's fix recommends.
void lower_ecn_thresholds(Fabric& fabric, const Fabric& /*base*/) {
  SwitchSettings& switching = fabric.switch_settings;
  const Bytes xoff_threshold = switching.xoff_threshold.value_or(
      formats::XoffThreshold{{}, switching.buffer_size, switching.buffer_alpha}.compute_max_threshold());
  if (xoff_threshold == Bytes() || switching.ecn_min < xoff_threshold) return;
  switching.ecn_min = xoff_threshold / 8;
  switching.ecn_max = xoff_threshold / 2;
}

void restore_cnp_class(Fabric& fabric, const Fabric& /*base*/) {
  const int cnp_class = fabric.classes.data_class == 6 ? 7 : 6;
  fabric.classes.notification_class = cnp_class;
  fabric.classes.strict_classes = fabric.classes.lossy_classes = {cnp_class};
}

std::vector<FabricFix> list_fabric_fixes() {
  using enum AuditCheck;
  return {
      {SimulatedFaults::NoPfc,
       {TrafficClass, TrustMismatch, DscpMismatch, PriorityMismatch, LossyClass, PausesIgnored,
        EcnWithoutPfc},
       [](Fabric& fabric, const Fabric& /*base*/) { fabric.flow_control = FlowControl::Pfc; }},
      {SimulatedFaults::NoEcn, {PfcWithoutEcn}, restore_ecn_marking},
      {SimulatedFaults::LateMarking, {LateMarking}, lower_ecn_thresholds},
      {SimulatedFaults::SmallHeadroom,
       {Headroom},
       [](Fabric& fabric, const Fabric& /*base*/) { fabric.switch_settings.headroom.reset(); }},
      {SimulatedFaults::CnpWithoutPriority, {CnpPriority}, restore_cnp_class},
      {SimulatedFaults::SmallMtu,
       {Mtu},
       [](Fabric& fabric, const Fabric& base) { fabric.mtu = std::max(fabric.mtu, base.mtu); }},
      {SimulatedFaults::NoWatchdog,
       {Watchdog},
       [](Fabric& fabric, const Fabric& /*base*/) {
         fabric.switch_settings.pfc_watchdog_timeout = formats::kDefaultPfcWatchdogTimeout;
       }},
      {SimulatedFaults::QueuePairCount,
       {QueuePairs},
       [](Fabric& fabric, const Fabric& base) { fabric.qps = std::clamp(base.qps, 4, 16); }},
  };
}

Fabric apply_fabric_settings(Fabric fabric, std::span<const formats::FabricSetting> settings) {
  for (const formats::FabricSetting& setting : settings) {
    // Set the origin before the edit, so that an error about the value cites the configuration file.
    fabric.origins.set_origin(setting.key, {setting.location});
    design::apply_fabric_edit(fabric, setting);
    fabric.origins.set_origin(setting.key, {setting.location, Provenance::Specified});
  }
  return fabric;
}

/// Raises network.cable_length to the longest cable in `route` with insufficient headroom, so that the
/// simulation reproduces the drops. Does nothing if the user set the length or imported a topology.
void apply_audited_cable_length(Scenario& scenario, const formats::RoceRoute& route) {
  if (scenario.network.origins.is_user_specified("cable_length") || scenario.network.imported_topology)
    return;
  for (const formats::RoceHop& hop : route.hops) {
    if (hop.data_classification.is_lossless() && hop.port->cable_length &&
        formats::has_insufficient_headroom(*hop.port, *hop.data_classification.qos_class))
      scenario.network.cable_length = std::max(scenario.network.cable_length, hop.port->cable_length->value);
  }
}

/// Returns the fixes that change the fabric, and adds a run for each to `costs`.
std::vector<FabricFix> select_fabric_fixes(const Scenario& scenario, const Fabric& configured,
                                           const Fabric& base, std::span<const AuditFinding> findings,
                                           AuditCosts& costs) {
  std::vector<std::size_t>& remaining_findings = costs.unsimulated_finding_indices;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (findings[index].severity != AuditSeverity::Note) remaining_findings.push_back(index);
  }
  std::vector<FabricFix> selected_fixes;
  for (FabricFix& fix : list_fabric_fixes()) {
    const auto is_covered = [&](std::size_t index) {
      return std::ranges::count(fix.checks, findings[index].check) > 0;
    };
    AuditRun run{fix.fault};
    std::ranges::copy_if(remaining_findings, std::back_inserter(run.finding_indices), is_covered);
    const bool needs_fault = fix.fault == SimulatedFaults::NoWatchdog && scenario.faults.empty();
    Fabric fixed_fabric = configured;
    fix.apply_fix(fixed_fabric, base);
    if (run.finding_indices.empty() || needs_fault ||
        design::list_fabric_values(fixed_fabric) == design::list_fabric_values(configured))
      continue;
    std::erase_if(remaining_findings, is_covered);
    selected_fixes.push_back(std::move(fix));
    costs.single_fault_runs.push_back(std::move(run));
  }
  return selected_fixes;
}

/// Applies all `fixes` except `skipped_fix`, which may be null.
Fabric build_fixed_fabric(const Fabric& configured, const Fabric& base, std::span<const FabricFix> fixes,
                          const FabricFix* skipped_fix) {
  Fabric fabric = configured;
  for (const FabricFix& fix : fixes) {
    if (&fix != skipped_fix) fix.apply_fix(fabric, base);
  }
  // Moving RoCE out of a lossy class also changes its queue, so restore ECN and the CNP class, except for the
  // one that `skipped_fix` corrects.
  if (fabric.flow_control == configured.flow_control) return fabric;
  const auto is_skipped = [&](SimulatedFaults fault) {
    return skipped_fix != nullptr && skipped_fix->fault == fault;
  };
  if (!is_skipped(SimulatedFaults::NoEcn)) restore_ecn_marking(fabric, base);
  if (!is_skipped(SimulatedFaults::CnpWithoutPriority)) restore_cnp_class(fabric, base);
  return fabric;
}

}  // namespace

AuditCosts simulate_audit_costs(Scenario scenario, const Fabric& base, const formats::QosPath& path,
                                const formats::RoceRoute& route, std::span<const AuditFinding> findings,
                                const sim::StudyOptions& options, Warnings& warnings) {
  AuditCosts costs{base.name, options.engine, formats::derive_fabric_settings(path, route)};
  const Fabric configured = apply_fabric_settings(base, costs.fabric_settings);
  if (path.host.qp_count || path.host.is_variable_unset("NCCL_IB_QPS_PER_CONNECTION"))
    scenario.nccl.ib_qps_per_connection.reset();
  apply_audited_cable_length(scenario, route);
  const std::vector<FabricFix> fixes = select_fabric_fixes(scenario, configured, base, findings, costs);

  const auto simulate_fabric = [&](const Fabric& fabric, Warnings& run_warnings) {
    AuditRun run;
    try {
      simulate::SimulateAnalysis result =
          simulate::simulate_scenario(scenario, fabric, options, run_warnings);
      for (const simulate::JobResult& job : result.jobs) run.job_times.push_back(job.time);
      if (result.network_totals.packets)
        run.counters = static_cast<const engine::LinkCounters&>(*result.network_totals.packets);
      if (costs.jobs.empty()) costs.jobs = std::move(result.jobs);
    } catch (const StallError& error) {
      run.stall_reason = error.what();
    }
    return run;
  };
  Warnings ignored_warnings;
  costs.configured_run = simulate_fabric(configured, warnings);
  costs.all_fixed_run =
      fixes.empty() ? costs.configured_run
                    : simulate_fabric(build_fixed_fabric(configured, base, fixes, nullptr), ignored_warnings);
  for (std::size_t index = 0; index < fixes.size(); ++index) {
    AuditRun run =
        fixes.size() == 1
            ? costs.configured_run
            : simulate_fabric(build_fixed_fabric(configured, base, fixes, &fixes[index]), ignored_warnings);
    run.faults = fixes[index].fault;
    run.finding_indices = std::move(costs.single_fault_runs[index].finding_indices);
    costs.single_fault_runs[index] = std::move(run);
  }
  costs.configured_run.faults = SimulatedFaults::AsConfigured;
  costs.all_fixed_run.faults = SimulatedFaults::AllFixed;
  return costs;
}

}  // namespace fabricast::audit
