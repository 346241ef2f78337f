// Priced bill of materials for one network.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "economics/price.hpp"
#include "network/physical/part_quantities.hpp"
#include "scenario/quote.hpp"

namespace fabricast::economics {

enum class BillCategory { Switches, Nics, Optics, Cables, Fibre, Management, Licences };
constexpr auto get_enum_names(BillCategory /*unused*/) {
  using enum BillCategory;
  return make_enum_names<BillCategory>({{Switches, "switches"},
                                        {Nics, "nics"},
                                        {Optics, "optics"},
                                        {Cables, "cables"},
                                        {Fibre, "fibre"},
                                        {Management, "management"},
                                        {Licences, "licences"}});
}
BillCategory to_bill_category(PartKind kind);
constexpr QuoteItem to_quote_item(BillCategory category) { return static_cast<QuoteItem>(category); }
static_assert(to_quote_item(BillCategory::Licences) == QuoteItem::Licences);

struct BillLine {
  std::string part_name;
  std::string description;
  PartKind kind = PartKind::Switch;
  /// Units in use. Spares are additional and consume no power.
  std::int64_t quantity = 0;
  PriceRange unit_price;
  Watts unit_power;
  /// `is_price_assumed` is true if `unit_price` has no published source or quote; `is_power_assumed` is the
  /// same flag for `unit_power`.
  bool is_price_assumed = false;
  bool is_power_assumed = false;
  double spare_fraction = 0;
  /// True if the price is a yearly fee, which is excluded from capex.
  bool is_yearly = false;
  Provenance price_provenance = Provenance::UserSpecified;
  /// Date and source of the unit price; empty if unknown.
  std::string price_date;
  std::string price_source;
  /// Lines with the same `price_group` are sampled at the same fraction of their price ranges. Empty if the
  /// line is sampled independently.
  std::string price_group;
  /// `form_factor` and `protocol_coding` are the purchase order options; each is empty if the part has no
  /// such option.
  std::string form_factor;
  std::string protocol_coding;
  /// `quantity` broken down by length, for a cable or fibre.
  std::map<Length, std::int64_t> quantity_by_length;
  bool is_for_storage = false;
  /// Number of units that a quote covers. `is_coverage_uncertain` is true if the quote may also cover the
  /// remaining units through lines that cannot be matched to them.
  std::int64_t covered_quantity = 0;
  bool is_coverage_uncertain = false;
  /// Amount subtracted from `unit_price.low` because coverage is uncertain.
  Usd uncertainty_discount;

  BillCategory get_category() const { return to_bill_category(kind); }
  /// Returns `spare_fraction` x `quantity` rounded to nearest, because rounding up would double the switch
  /// count of a single-switch network.
  std::int64_t count_spares() const { return std::llround(spare_fraction * static_cast<double>(quantity)); }
  std::int64_t get_total_quantity() const { return quantity + count_spares(); }
  std::int64_t get_uncovered_quantity() const { return get_total_quantity() - covered_quantity; }
  Usd get_unit_price(const PriceSample& sample) const {
    return sample.get_price(price_group.empty() ? part_name : price_group, unit_price);
  }
  Usd compute_price(const PriceSample& sample) const {
    return get_unit_price(sample) * get_uncovered_quantity();
  }
  Watts compute_power() const { return unit_power * quantity; }
};

/// One amount in a quote.
struct Fee {
  std::string description;
  std::optional<QuoteItem> item;
  Usd amount;
  bool is_yearly = false;
};

/// Staff needed to deploy and operate one network.
struct StaffingEffort {
  double engineer_count = 0;
  /// One-time effort in engineer-weeks.
  double tuning_weeks = 0;
  double learning_weeks = 0;
};

struct BillOfMaterials {
  /// One line per part, with the switch line first.
  std::vector<BillLine> lines;
  std::vector<network::LinkClass> link_classes;
  StaffingEffort staffing_effort;

  std::vector<Fee> fees;
  bool has_quote = false;
  bool is_support_quoted = false;
  /// Total of the quote lines that match no category.
  Usd unclassified_amount;
  /// Price per GPU-hour; if set, it replaces all other costs.
  std::optional<Usd> rent_per_gpu_hour;

  /// Returns capex, including spares.
  Usd compute_price(const PriceSample& sample) const;
  Usd compute_price(const PriceSample& sample, BillCategory category) const;
  /// Returns the capex that CostSettings::annual_support_fraction applies to, which excludes parts with
  /// quoted support.
  Usd compute_capex_without_support(const PriceSample& sample) const;
  Usd compute_yearly_fees(const PriceSample& sample) const;
  Watts compute_power() const;
  Watts compute_power(BillCategory category) const;
  /// Counts the units in use, excluding spares.
  std::int64_t count_units(BillCategory category) const;
  std::int64_t count_units(Medium medium) const;

  /// Multiplies every one-time price by `factor`.
  void scale_purchase_prices(double factor);
  /// Returns `rent_per_gpu_hour` if set, otherwise the total of the quote's one-time fees; zero without a
  /// quote.
  Usd get_quoted_amount() const;
  void scale_quoted_amounts(double factor);
};

/// Prices `quantities`, and adds spares and the managers and licences that the switch and NIC require.
BillOfMaterials build_bill_of_materials(const Fabric& fabric, const PlantSettings& plant,
                                        const network::PartQuantities& quantities);

/// Overload for a network without a rack layout; see estimate_part_quantities(). The bill is empty for an
/// instant fabric or a cluster without a network. Throws InputError if the fabric has no part for the rate.
BillOfMaterials build_bill_of_materials(const Fabric& fabric, const network::NetworkCounts& counts,
                                        const PlantSettings& plant = {});

}  // namespace fabricast::economics
