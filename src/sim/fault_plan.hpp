// Resolves a scenario's faults to locations and times on one network.
#pragma once

#include <string>
#include <vector>

#include "design/network_design.hpp"
#include "engine/core/faults.hpp"
#include "sim/tasks.hpp"

namespace fabricast::sim {

struct FaultPlan {
  std::vector<engine::LinkEvent> link_events;
  std::vector<engine::Straggler> stragglers;
  /// One description per scenario fault, such as "link-down at leaf0:spine1, from 2 ms".
  std::vector<std::string> fault_descriptions;
};

struct FaultFilter {
  /// Only the scenario's faults with indices in [begin_index, end_index) apply.
  std::size_t begin_index = 0;
  std::size_t end_index = std::numeric_limits<std::size_t>::max();
  /// Models a step long after fault onset: permanent faults apply from the start and transient faults are
  /// omitted.
  bool steady_state = false;
  /// When `steady_state` is set, faults whose `recurrence_interval` equals `active_recurrence_interval` keep
  /// their timing.
  std::optional<Duration> active_recurrence_interval;
  /// Faults selected by `active_recurrence_interval` that end after `permanence_threshold` become permanent
  /// from time zero, except flapping faults, which keep their timing.
  std::optional<Duration> permanence_threshold;

  static FaultFilter exclude_all_faults() { return {0, 0}; }
};

/// Returns the delay from a link failure until traffic avoids the link. A sender with packet spraying and
/// selective retransmission avoids it in about one timeout, which the packet engine simulates and the flow
/// engine approximates as a fast reroute.
std::optional<Duration> get_effective_reroute_time(const Fabric& fabric, EngineKind engine);

/// Resolves the faults of `scenario` that `filter` selects to link events and stragglers on `network`.
/// `reroute_time` is the delay from a link failure until traffic avoids the link. Throws InputError for an
/// unknown fault location.
FaultPlan plan_faults(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                      std::uint64_t seed, std::optional<Duration> reroute_time, FaultFilter filter);

/// Returns whether any fault location or time depends on the seed.
bool has_random_faults(const Scenario& scenario);

}  // namespace fabricast::sim
