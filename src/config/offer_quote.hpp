// Loads the line items of the quote that an offer or a pool references.
#pragma once

#include "config/catalog.hpp"

namespace fabricast::config {

/// Throws InputError if `entry` has conflicting pricing keys. If `quote.file` is set, loads `quote.lines`
/// from it.
void resolve_quote(Quote& quote, const Section& entry, const PriceSettings& prices, Catalog& catalog,
                   Warnings& warnings);

}  // namespace fabricast::config
