// JSON conversions of a sweep point, shared by the point record, the journal and the JSON report.
#pragma once

#include <string>

#include "analysis/sweep/sweep_point.hpp"
#include "config/sweep_grid.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Returns `text` as a JSON number or boolean if it parses as one. Quantities, names and lists remain
/// strings.
Json make_swept_value_json(const std::string& text);
/// Serializes the swept values of the point `index`, omitting the keys of `excluded_axis`.
Json make_point_values_json(const config::SweepGrid& grid, int index, int excluded_axis = -1);
/// Deserializes a sweep point from `record`, leaving SweepPoint::record empty. Throws Json::exception if
/// `record` is incomplete.
sweep::SweepPoint read_point_json(const Json& record);

}  // namespace fabricast::report
