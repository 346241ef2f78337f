#include "economics/quoted_bill.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/quantity_format.hpp"

namespace fabricast::economics {
namespace {

/// Surplus fraction of a quoted quantity above which the surplus may substitute for another part.
constexpr double kSubstitutionSurplusFraction = 0.1;
/// Minimum ratio of the unclassified quote amount to the cost of omitted parts; a smaller amount is assumed
/// to cover no omitted part.
constexpr double kMinUnclassifiedCostFraction = 0.01;
/// Minimum quoted support cost, as a fraction of the default support cost. A smaller amount is treated as a
/// part warranty.
constexpr double kMinSupportFraction = 0.25;
/// Assumption: a bundle costs at least this fraction of the lowest web prices of its parts.
constexpr double kMinBundlePriceFraction = 0.5;

bool is_hardware(QuoteItem item) { return item <= QuoteItem::Management; }

/// Returns the categories that `item` can substitute for: a cable replaces modules and their fibre, and
/// modules replace a cable.
std::vector<QuoteItem> get_substitutable_items(QuoteItem item) {
  using enum QuoteItem;
  if (item == Cables) return {Optics, Cables, Fibre};
  return item == Optics ? std::vector{Optics, Cables} : std::vector{item};
}

bool has_sufficient_support(const Quote& quote, const CostSettings& cost, Warnings& warnings) {
  Usd hardware_cost;
  Usd yearly_support_cost;
  const QuoteLine* last_support_line = nullptr;
  for (const QuoteLine& line : quote.lines) {
    if (line.item && is_hardware(*line.item) && !line.is_yearly)
      hardware_cost += line.unit_price * line.quantity;
    if (line.item != QuoteItem::Support) continue;
    yearly_support_cost += line.unit_price * (line.quantity / (line.is_yearly ? 1 : cost.years));
    last_support_line = &line;
  }
  if (last_support_line == nullptr) return false;
  if (yearly_support_cost >= hardware_cost * (kMinSupportFraction * cost.annual_support_fraction))
    return true;
  warnings.add(
      last_support_line->location,
      std::format(
          "the quote's support lines total {} per year, too little for {} of hardware, so the default "
          "support cost is added; if they cover all hardware, set includes = [\"support\"] in the offer",
          format_quantity(yearly_support_cost), format_quantity(hardware_cost)));
  return false;
}

std::set<QuoteItem> find_fully_included_items(const Quote& quote, const CostSettings& cost,
                                              Warnings& warnings) {
  std::set<QuoteItem> items;
  if (quote.included_items) items.insert(quote.included_items->begin(), quote.included_items->end());
  if (quote.lump_sum && std::ranges::none_of(items, is_hardware)) {
    using enum QuoteItem;
    items.insert({Switches, Nics, Optics, Cables, Fibre, Management, Spares});
  }
  for (const QuoteLine& line : quote.lines) {
    // A line without `part_name` in category Management or later, except Support, covers its entire category,
    // because its vendor-specific units are not comparable with bill quantities.
    if (line.part_name.empty() && line.item >= QuoteItem::Management && line.item != QuoteItem::Support)
      items.insert(*line.item);
  }
  if (!items.contains(QuoteItem::Support) && has_sufficient_support(quote, cost, warnings))
    items.insert(QuoteItem::Support);
  return items;
}

/// Marks up to `unit_count` units of `line` as covered, and returns the surplus.
std::int64_t cover_units(BillLine& line, std::int64_t unit_count) {
  const std::int64_t covered_count = std::min(unit_count, line.get_uncovered_quantity());
  line.covered_quantity += covered_count;
  return unit_count - covered_count;
}

class QuoteMatcher {
 public:
  QuoteMatcher(BillOfMaterials& bill, Warnings& warnings) : bill_(bill), warnings_(warnings) {}

  void match_quote_line(const QuoteLine& quote_line) {
    std::int64_t remaining_count = std::llround(quote_line.quantity);
    bool is_listed = false;
    for (BillLine& line : bill_.lines) {
      if (line.part_name != quote_line.part_name) continue;
      is_listed = true;
      remaining_count = cover_units(line, remaining_count);
      if (quote_line.unit_price <= Usd() || quote_line.is_yearly != line.is_yearly) continue;
      line.unit_price = {quote_line.unit_price, quote_line.unit_price};
      line.is_price_assumed = false;
      line.price_provenance = Provenance::UserSpecified;
      line.price_source = quote_line.location.to_string();
      line.price_date.clear();
    }
    if (!quote_line.item) {
      bill_.unclassified_amount += quote_line.unit_price * quote_line.quantity;
    } else if (!is_listed ||
               static_cast<double>(remaining_count) > kSubstitutionSurplusFraction * quote_line.quantity) {
      for (const QuoteItem item : get_substitutable_items(*quote_line.item)) uncertain_items_.insert(item);
    }
    if (is_listed || !quote_line.item) return;
    unmatched_unit_counts_[*quote_line.item] += remaining_count;
    if (!quote_line.part_name.empty() &&
        (quote_line.item == QuoteItem::Switches || quote_line.item == QuoteItem::Nics)) {
      warnings_.add(
          quote_line.location,
          std::format("the simulated design has no {0}; to use that part, set {1} = \"{0}\" in the offer",
                      quote_line.part_name, quote_line.item == QuoteItem::Nics ? "nic" : "switch"));
    }
  }

  /// Applies `unmatched_unit_counts_` to the uncovered lines of each category, then discounts
  /// `unit_price.low` of the remaining units: to zero for `uncertain_items_`, whose quoted parts may be
  /// larger than the catalog parts, and otherwise by `bill_.unclassified_amount` / `missing_cost`.
  void finish_matching() {
    Usd missing_cost;
    for (BillLine& line : bill_.lines) {
      const QuoteItem item = to_quote_item(line.get_category());
      unmatched_unit_counts_[item] = cover_units(line, unmatched_unit_counts_[item]);
      if (!uncertain_items_.contains(item))
        missing_cost += line.unit_price.low * line.get_uncovered_quantity();
    }
    const double unclassified_fraction =
        std::min(1.0, bill_.unclassified_amount / std::max(missing_cost, Usd(1)));
    for (BillLine& line : bill_.lines) {
      const double discount_fraction =
          uncertain_items_.contains(to_quote_item(line.get_category())) ? 1 : unclassified_fraction;
      if (line.get_uncovered_quantity() == 0 || discount_fraction < kMinUnclassifiedCostFraction) continue;
      line.is_coverage_uncertain = true;
      line.uncertainty_discount = line.unit_price.low * discount_fraction;
      line.unit_price.low = line.unit_price.low - line.uncertainty_discount;
    }
  }

 private:
  BillOfMaterials& bill_;
  Warnings& warnings_;
  std::map<QuoteItem, std::int64_t> unmatched_unit_counts_;
  std::set<QuoteItem> uncertain_items_;
};

}  // namespace

void apply_quote(const Quote& quote, const CostSettings& cost, BillOfMaterials& bill, Warnings& warnings) {
  bill.rent_per_gpu_hour = quote.rent_per_gpu_hour;
  if (quote.rent_per_gpu_hour) {
    for (BillLine& line : bill.lines) line.covered_quantity = line.get_total_quantity();
    bill.scale_quoted_amounts(1 - quote.discount_fraction);
    return;
  }
  bill.has_quote = quote.has_part_prices();
  if (quote.lump_sum) bill.fees.push_back({"lump sum", std::nullopt, *quote.lump_sum});
  if (quote.yearly_fee > Usd()) bill.fees.push_back({"yearly fee", std::nullopt, quote.yearly_fee, true});

  const std::set<QuoteItem> included = find_fully_included_items(quote, cost, warnings);
  bill.is_support_quoted = included.contains(QuoteItem::Support);
  for (BillLine& line : bill.lines) {
    if (included.contains(line.is_for_storage ? QuoteItem::Storage : to_quote_item(line.get_category())))
      line.covered_quantity =
          included.contains(QuoteItem::Spares) ? line.get_total_quantity() : line.quantity;
  }
  QuoteMatcher matcher(bill, warnings);
  for (const QuoteLine& quote_line : quote.lines) {
    bill.fees.push_back({quote_line.description, quote_line.item, quote_line.unit_price * quote_line.quantity,
                         quote_line.is_yearly});
    matcher.match_quote_line(quote_line);
  }
  matcher.finish_matching();
  for (BillLine& line : bill.lines) {
    if (included.contains(QuoteItem::Spares) && line.covered_quantity >= line.quantity)
      line.covered_quantity = line.get_total_quantity();
  }
  bill.scale_quoted_amounts(1 - quote.discount_fraction);
}

void resolve_uncertain_coverage(BillOfMaterials& bill, bool assume_covered) {
  for (BillLine& line : bill.lines) {
    if (!line.is_coverage_uncertain) continue;
    if (assume_covered) {
      const Usd undiscounted_price = line.unit_price.low + line.uncertainty_discount;
      line.unit_price.low =
          std::max(Usd(), undiscounted_price - line.uncertainty_discount / kMinBundlePriceFraction);
      line.unit_price.high = line.unit_price.low;
    } else {
      line.unit_price.low += line.uncertainty_discount;
    }
  }
}

std::vector<const BillLine*> find_quote_omissions(const BillOfMaterials& bill) {
  std::vector<const BillLine*> omissions;
  for (const BillLine& line : bill.lines) {
    if (bill.has_quote && line.get_uncovered_quantity() > 0) omissions.push_back(&line);
  }
  return omissions;
}

}  // namespace fabricast::economics
