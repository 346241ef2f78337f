// A vendor's quote for one network.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "scenario/param.hpp"

namespace fabricast::inline scenario {

/// The first seven enumerators match BillCategory.
enum class QuoteItem {
  Switches,
  Nics,
  Optics,
  Cables,
  Fibre,
  Management,
  Licences,
  Support,
  Spares,
  Storage,
  Services
};
constexpr auto get_enum_names(QuoteItem /*unused*/) {
  using enum QuoteItem;
  return make_enum_names<QuoteItem>({{Switches, "switches"},
                                     {Nics, "nics"},
                                     {Optics, "optics"},
                                     {Cables, "cables"},
                                     {Fibre, "fibre"},
                                     {Management, "management"},
                                     {Licences, "licences"},
                                     {Support, "support"},
                                     {Spares, "spares"},
                                     {Storage, "storage"},
                                     {Services, "services"}});
}

struct QuoteLine {
  Location location;
  std::string description;
  /// Catalog part name; empty if the row matches no catalog part.
  std::string part_name;
  /// Category of the row; unset if the row cannot be classified.
  std::optional<QuoteItem> item;
  double quantity = 1;
  /// Price per unit; per unit and year if `is_yearly` is true.
  Usd unit_price;
  bool is_yearly = false;
};

struct Quote {
  std::optional<Usd> lump_sum;
  std::string file;
  std::optional<std::vector<QuoteItem>> included_items;
  Usd yearly_fee;
  std::optional<Usd> rent_per_gpu_hour;
  double discount_fraction = 0;

  /// Parsed rows of `file`.
  std::vector<QuoteLine> lines;

  bool has_part_prices() const { return lump_sum || !file.empty(); }
};
void declare_params(Params& params, Quote& quote);

}  // namespace fabricast::inline scenario
