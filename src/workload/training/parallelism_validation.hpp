// Validates a training job and selects a feasible parallelism configuration for it.
#pragma once

#include "workload/training/parallelism_search.hpp"

namespace fabricast::workload {

/// Returns the best feasible configuration, or throws InputError if there is none. `origins` gives the source
/// locations of the [[job]] keys.
ParallelismCandidate select_valid_parallelism(const TrainingSpec& spec, const Origins& origins,
                                              const Cluster& cluster, int gpu_count, Warnings& warnings);

}  // namespace fabricast::workload
