// Text that describes prices and vendor quotes.
#pragma once

#include <string>
#include <vector>

#include "economics/bill_of_materials.hpp"
#include "report/common/text_table.hpp"
#include "scenario/cost.hpp"

namespace fabricast::report {

/// Formats `amount` in USD, with a leading minus sign if it is negative.
std::string format_signed_usd(Usd amount);
/// Formats the range from `low` to `high`, or a single price if they are equal. Example: "$43k to $87.1k".
std::string format_price_range(Usd low, Usd high);

/// Describes the quoted amount of `bill`, the items that the quote omits, and the total. Returns an empty
/// string if `bill` has no fees and no rent.
std::string describe_quote(const economics::BillOfMaterials& bill, const CostSettings& cost);
/// Returns a header row, one row per element of `bill.fees` with its category, and one row per item that the
/// quote omits.
std::vector<TextRow> make_quote_rows(const economics::BillOfMaterials& bill);
constexpr std::string_view kQuoteTableAlignment = "wlrl";

}  // namespace fabricast::report
