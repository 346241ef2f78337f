// Checks whether a replay is valid for comparing fabrics. Each function returns a warning with its fix, or an
// empty string.
#pragma once

#include <string>

#include "workload/replay/replay_job.hpp"
#include "workload/replay/trace_programs.hpp"

namespace fabricast::workload {

/// Fraction of the transfer time or step time that, if estimated rather than recorded, makes a comparison not
/// decisive. The value is assumed.
constexpr double kMaxUncertainFraction = 0.25;

/// Returns a warning if `trace` does not show how the step time depends on communication: dependencies are
/// missing, or the unexplained or idle fraction reaches kMaxUncertainFraction. `has_host_speed` disables the
/// idle check.
std::string check_fabric_sensitivity(const Trace& trace, const TracePrograms& programs, bool has_host_speed);

/// Returns a warning if `replayed`, the step time of a replay with the recorded transfer times, differs from
/// `recorded` by more than kMaxDependencyError.
std::string check_replayed_step_time(Duration recorded, Duration replayed);

/// Returns a warning if `metadata.matches_recorded_hardware` is true and the recorded step time is outside
/// the simulated range [`min_step_time`, `max_step_time`] by more than kMaxSimulatedError.
std::string check_simulated_step_time(const ReplayMetadata& metadata, Duration min_step_time,
                                      Duration max_step_time);

}  // namespace fabricast::workload
