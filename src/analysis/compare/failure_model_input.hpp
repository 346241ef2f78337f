// Derives the failure model's component counts from a network design.
#pragma once

#include "design/network_design.hpp"
#include "economics/goodput.hpp"

namespace fabricast::compare {

/// Returns the component counts for a job on `gpu_count` of the network's `total_gpu_count` GPUs. The caller
/// sets the job-specific fields.
economics::FailureModelInput make_failure_model_input(const Fabric& fabric,
                                                      const design::NetworkDesign& network, int gpu_count,
                                                      int total_gpu_count);

}  // namespace fabricast::compare
