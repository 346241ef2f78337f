// Resolves the multi-tenant keys: job copies and named servers.
#pragma once

#include "scenario/scenario.hpp"

namespace fabricast::config {

/// Expands each job's copies and pins them to the GPUs of their hosts. The cluster must be loaded.
void resolve_tenants(Scenario& scenario, Warnings& warnings);

/// Validates the storage fabric name and resolves the NICs of the storage hosts. The fabrics must be loaded.
void resolve_storage(Scenario& scenario, Warnings& warnings);

}  // namespace fabricast::config
