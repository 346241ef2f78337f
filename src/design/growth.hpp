// Plans the expansion of the current network, and computes the assets that a change of fabric would strand.
#pragma once

#include "design/fabric_design.hpp"

namespace fabricast::design {

/// Returns a plan that doubles `scenario.cluster.gpus` at each step up to `gpu_count`. Each step uses
/// design_fabric() without management ports. Throws InputError at `location` if `gpu_count` is out of range,
/// the topology is imported, or the cluster has no network.
GrowthPlan plan_growth(const Scenario& scenario, const Fabric& fabric, int gpu_count,
                       const Location& location, Warnings& warnings);

}  // namespace fabricast::design
