// Matches the rows of a quote to parts.
#pragma once

#include <filesystem>

#include "config/catalog.hpp"
#include "formats/pricing/quote_csv.hpp"

namespace fabricast::config {

/// Indexes parts by name, description and part number.
class PartIndex {
 public:
  explicit PartIndex(Catalog& catalog);

  /// Returns the part whose alias equals an entire element of `row.item_names`, or null; "support for a
  /// QM9700" matches no part. Throws InputError if `row` names two parts.
  const Section* find_part(const formats::QuoteRow& row) const;
  /// Returns the name of a part that occurs as a substring of `row`; empty if there is none.
  std::string find_part_by_substring(const formats::QuoteRow& row) const;

 private:
  std::vector<Section> parts_;
  /// Maps aliases, reduced to alphanumeric characters, to indices into `parts_`.
  std::map<std::string, std::size_t> index_by_alias_;
};

/// Returns true if `row` is a discount line item that applies to the other rows.
bool is_discount_row(const formats::QuoteRow& row);

/// Converts the price file in [prices] to part settings. Warns about rows that match no part.
RawConfig build_quote_config(const RawConfig& scenario, const PriceSettings& settings, Warnings& warnings);

}  // namespace fabricast::config
