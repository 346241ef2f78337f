// Adapts each fabric to the cluster's NIC rate and to the NIC part selected for that rate.
#pragma once

#include "config/catalog.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

/// For each fabric in `scenario`, moves the parts that support the cluster's NIC rate to the front, applies
/// the NIC's latencies, and substitutes the fallback fabric's mechanisms if the NIC is not in
/// `required_nics`. Throws InputError for an unknown NIC, GPU or fabric name.
void adapt_fabrics_to_cluster(Scenario& scenario, Catalog& catalog);

/// Returns the pool's fabric from `scenario`, with the NIC and switch that `pool` specifies.
Fabric build_pool_fabric(const PoolSpec& pool, const Scenario& scenario, Catalog& catalog);

}  // namespace fabricast::config
