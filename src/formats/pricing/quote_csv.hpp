// Reader for vendor quotes and price lists in CSV.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "scenario/plant.hpp"

namespace fabricast::formats {

struct QuoteRow {
  Location location;
  /// Cells that identify the item: name, part number and description.
  std::vector<std::string> item_names;
  std::string category;
  std::optional<double> quantity;
  /// Raw quantity cell, which may be non-numeric. Unset if there is no quantity column.
  std::optional<std::string> quantity_text;
  /// Unit price after any discount; negative for a credit. Unset if the row has no price.
  std::optional<Usd> price;
  std::optional<Usd> max_price;
  /// Total price of a row that has no unit price and no quantity; `price_error` is then also set.
  std::optional<Usd> total_price;
  /// Billing period of the price in years, if the row gives one.
  std::optional<double> billing_period_years;
  std::string date;
  /// Deferred error for an unparsable price. Callers throw it only if they use the row.
  std::optional<InputError> price_error;
  /// True for a row of `design --parts` output whose price is still the catalog price.
  bool is_catalog_price = false;
};

/// Reads the quote at `path`, skipping blank, comment and total rows. `settings` supplies the exchange rates
/// and the decimal mark.
std::vector<QuoteRow> read_quote(const std::filesystem::path& path, const PriceSettings& settings);

}  // namespace fabricast::formats
