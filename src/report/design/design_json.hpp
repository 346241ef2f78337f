#pragma once

#include "design/fabric_design.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Serializes the itemized total cost of ownership and the quote of `design`.
Json make_design_cost_json(const design::DesignResult& design);

}  // namespace fabricast::report
