// The `simulate` analysis for time-shared jobs, each with a fraction of the GPU-hours.
#pragma once

#include "analysis/simulate/simulate.hpp"

namespace fabricast::simulate {

/// Simulates each concurrent job group separately. Each job's metrics come from its group; network totals are
/// summed over the groups.
SimulateAnalysis simulate_time_shared_jobs(const Scenario& scenario, const Fabric& fabric,
                                           const sim::StudyOptions& options, Warnings& warnings,
                                           const SimulateOptions& simulate_options);

}  // namespace fabricast::simulate
