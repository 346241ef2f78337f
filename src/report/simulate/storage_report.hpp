// Text and JSON output of the storage network, the checkpoints, and their effect on step time.
#pragma once

#include <string>

#include "analysis/simulate/simulate.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Formats the storage servers, their network and its price as labeled lines.
std::string format_storage_design(const design::StorageDesign& storage);
/// Formats the storage design and each job's storage metrics. Returns an empty string if `result` has no
/// storage.
std::string format_storage_result(const Scenario& scenario, const simulate::SimulateAnalysis& result);

Json make_storage_json(const design::StorageDesign& storage);
/// Serializes the storage metrics of `job`. `step_time` excludes the time added by storage.
Json make_storage_json(const simulate::JobStorageEffects& job, Duration step_time);

}  // namespace fabricast::report
