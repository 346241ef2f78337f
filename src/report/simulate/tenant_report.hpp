// Text and JSON output of the interference between jobs that share a cluster.
#pragma once

#include <string>

#include "analysis/simulate/simulate.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Formats each job's isolated and shared performance as a table. Returns an empty string if `result` has
/// only one job.
std::string format_tenant_table(const simulate::SimulateAnalysis& result);
/// Returns the multi-tenancy keys that are merged into a job's JSON object.
Json make_tenant_json(const simulate::TenantEffect& tenant);

}  // namespace fabricast::report
