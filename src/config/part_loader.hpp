// Loads and validates parts by name.
#pragma once

#include <memory>

#include "config/catalog.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

/// Returns the built-in transceivers, cables and fibre, plus all built-in and user-defined managers and
/// licences.
std::shared_ptr<const std::vector<Part>> load_common_parts(Catalog& catalog);

Part load_part(const Value& name, Catalog& catalog);

/// Returns the parts that `fabric` lists, substituting the variant that `supply` selects.
std::vector<Part> load_parts(const Fabric& fabric, SupplierKind supply, Catalog& catalog, Warnings& warnings);

}  // namespace fabricast::config
