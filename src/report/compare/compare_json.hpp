// JSON serialization of a CompareResult, used by the `compare` report and by sweep point records.
#pragma once

#include "analysis/compare/compare.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Serializes `result` without the `schema` and `warnings` keys.
Json make_compare_json(const compare::CompareResult& result);

}  // namespace fabricast::report
