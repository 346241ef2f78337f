// Determines which fabrics are available for a cluster.
#pragma once

#include <string>

#include "scenario/scenario.hpp"

namespace fabricast::design {

/// Returns a reason such as "not sold below 400 Gb/s", or an empty string if the fabric is available with the
/// cluster's GPU and NIC rate.
std::string get_unavailability_reason(const Cluster& cluster, const Fabric& fabric);

}  // namespace fabricast::design
