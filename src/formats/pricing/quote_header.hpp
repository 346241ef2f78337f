// Locates the header row of a quote and classifies its columns.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "formats/text/csv_table.hpp"

namespace fabricast::formats {

enum class QuoteColumn {
  Other,
  Name,
  Quantity,
  // Unit-price columns, in increasing order of preference.
  PriceWithTax,
  ListPrice,
  Price,
  NetPrice,
  LowPrice,
  HighPrice,
  Total,
  Discount,
  Currency,
  BillingPeriod,
  Date,
  Category,
  PriceBasis
};

struct QuoteHeader : CsvHeader {
  CsvColumns<QuoteColumn> columns;
  /// Column kind that supplies the unit price, if the table has one.
  QuoteColumn price_column = QuoteColumn::Price;
};

/// Returns the row with the most recognized headings among the first kMaxQuotePreambleLines (200) lines of
/// `text`. Throws InputError if there is none, or if two price columns have equal precedence.
QuoteHeader find_quote_header(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
