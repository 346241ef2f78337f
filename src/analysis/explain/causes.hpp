// Identifies the causes of a run's slowdown and their locations.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/path_losses.hpp"

namespace fabricast::explain {

/// Returns the hardware faults that affected the traffic or compute of `run`, regardless of the time lost.
std::vector<SlowdownCause> find_hardware_causes(const ObservedRun& run, std::span<const PathLosses> paths);

/// Appends to `causes` the traffic-related causes in `paths`. Congestion is reported if it drops packets or
/// costs at least kMinSignificantCostFraction of a path's duration.
void add_traffic_causes(const ObservedRun& run, std::span<const PathLosses> paths,
                        const LinkFlowIndex& flow_index, std::vector<SlowdownCause>& causes);

/// Returns the compute time on `path` that slow rank groups took in excess of their nominal time.
Duration compute_straggler_delay(const ObservedRun& run, const engine::RecordedCriticalPath& path);

/// Returns the compute time on `path`, keyed by the first rank of each rank group.
std::map<int, Duration> sum_compute_time_by_rank(const engine::RecordedCriticalPath& path);

constexpr std::size_t kMaxListedLocations = 8;

}  // namespace fabricast::explain
