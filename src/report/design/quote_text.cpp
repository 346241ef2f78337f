#include "report/design/quote_text.hpp"

#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "economics/quoted_bill.hpp"

namespace fabricast::report {
namespace {

std::string format_omission_price(const economics::BillLine& line) {
  return format_price_range(line.compute_price(economics::PriceSample::make_minimum()),
                            line.compute_price(economics::PriceSample::make_maximum())) +
         (line.is_yearly ? " per year" : "");
}

std::string format_omission_name(const economics::BillLine& line) {
  return std::format("{} {}{}{}", format_integer(line.get_uncovered_quantity()),
                     line.covered_quantity >= line.quantity ? "spare " : "", line.part_name,
                     line.is_for_storage ? " for storage" : "");
}

}  // namespace

std::string format_signed_usd(Usd amount) {
  return amount < Usd() ? "-" + format_quantity(Usd() - amount) : format_quantity(amount);
}

std::string format_price_range(Usd low, Usd high) {
  return low == high ? format_quantity(low)
                     : std::format("{} to {}", format_quantity(low), format_quantity(high));
}

std::string describe_quote(const economics::BillOfMaterials& bill, const CostSettings& cost) {
  if (bill.rent_per_gpu_hour)
    return std::format("Rented at ${:.2f} per GPU-hour, including the network and its staff.",
                       bill.rent_per_gpu_hour->count());
  if (bill.fees.empty()) return "";
  Usd one_time_total;
  Usd yearly_total;
  for (const economics::Fee& fee : bill.fees) (fee.is_yearly ? yearly_total : one_time_total) += fee.amount;
  if (!bill.has_quote)
    return std::format("Parts at catalog prices, plus {} per year.", format_quantity(yearly_total));
  std::string text =
      std::format("Quoted at {}{}.", format_signed_usd(one_time_total),
                  yearly_total > Usd() ? " and " + format_quantity(yearly_total) + " per year" : "");
  std::vector<std::string> missing;
  std::vector<std::string> possibly_missing;
  for (const economics::BillLine* line : economics::find_quote_omissions(bill))
    (line->is_coverage_uncertain ? possibly_missing : missing)
        .push_back(std::format("{} ({})", format_omission_name(*line), format_omission_price(*line)));
  if (!bill.is_support_quoted && cost.annual_support_fraction > 0)
    missing.push_back(std::format(
        "support ({} per year)",
        format_quantity(bill.compute_capex_without_support(economics::PriceSample::make_midpoint()) *
                        cost.annual_support_fraction)));
  if (missing.empty() && possibly_missing.empty()) return text + " The quote omits nothing.";
  if (!missing.empty()) text += std::format(" The quote omits {}.", join_list(missing, "and"));
  if (!possibly_missing.empty())
    text += std::format(" Unless its unrecognized lines cover them, it also omits {}.",
                        join_list(possibly_missing, "and"));
  return text + std::format(" Including those, the total is {} plus {} per year.",
                            format_quantity(bill.compute_price(economics::PriceSample::make_midpoint())),
                            format_quantity(
                                bill.compute_yearly_fees(economics::PriceSample::make_midpoint()) +
                                bill.compute_capex_without_support(economics::PriceSample::make_midpoint()) *
                                    cost.annual_support_fraction));
}

std::vector<TextRow> make_quote_rows(const economics::BillOfMaterials& bill) {
  std::vector<TextRow> rows{{"line", "category", "sum", ""}};
  for (const economics::Fee& fee : bill.fees)
    rows.push_back({fee.description, std::string(fee.item ? get_enum_name(*fee.item) : ""),
                    format_signed_usd(fee.amount) + (fee.is_yearly ? " per year" : ""), "quoted"});
  for (const economics::BillLine* line : economics::find_quote_omissions(bill)) {
    rows.push_back({format_omission_name(*line), std::string(get_enum_name(line->get_category())),
                    format_omission_price(*line),
                    line->is_coverage_uncertain ? "possibly omitted" : "omitted"});
  }
  return rows;
}

}  // namespace fabricast::report
