// Reconciles a vendor's quote with the bill of materials.
#pragma once

#include "economics/bill_of_materials.hpp"
#include "scenario/cost.hpp"

namespace fabricast::economics {

/// Adds the amounts of `quote` to `bill.fees` and sets `covered_quantity` on the lines that it covers.
/// Uncovered quantities remain priced by `bill.lines`.
void apply_quote(const Quote& quote, const CostSettings& cost, BillOfMaterials& bill, Warnings& warnings);

/// Updates `unit_price` of each line of `bill` that has `is_coverage_uncertain`. If `assume_covered`,
/// subtracts `uncertainty_discount` / kMinBundlePriceFraction from the undiscounted low price; otherwise
/// restores the undiscounted low price.
void resolve_uncertain_coverage(BillOfMaterials& bill, bool assume_covered);

/// Returns the lines that the quote does not fully cover; empty if the bill has no quote.
std::vector<const BillLine*> find_quote_omissions(const BillOfMaterials& bill);

}  // namespace fabricast::economics
