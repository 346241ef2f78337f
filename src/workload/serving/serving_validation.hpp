#pragma once

#include "workload/serving/deployment_search.hpp"

namespace fabricast::workload {

/// Returns the deployments selected for `spec`. Throws InputError at the invalid key if no deployment can
/// run. Adds to `warnings` for keys that have no effect and for known accuracy limits.
DeploymentSelection select_valid_deployment(const ServingSpec& spec, const Origins& origins,
                                            const Cluster& cluster, int gpu_count, Warnings& warnings);

}  // namespace fabricast::workload
