// Runs a comparison at every point of a parameter grid, on threads and MPI ranks.
#pragma once

#include <optional>

#include "analysis/sweep/sweep_request.hpp"
#include "analysis/sweep/sweep_result.hpp"
#include "sim/tasks.hpp"

namespace fabricast::sweep {

/// Runs the points that are not in the journal. Returns nullopt on every MPI rank except rank 0. If all
/// points fail, throws the error of the first point.
std::optional<SweepResult> run_sweep(const SweepRequest& request, const SweepCallbacks& callbacks,
                                     const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::sweep
