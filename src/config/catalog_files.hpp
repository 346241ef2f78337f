// The files in catalog/, embedded by cmake/embed_catalog.cmake.
#pragma once

#include <string_view>
#include <vector>

namespace fabricast::config {

struct CatalogFile {
  std::string_view name;
  std::string_view text;
};

/// Returns the files that define catalog entries.
std::vector<CatalogFile> get_catalog_files();
/// Returns the published-*.toml files, which contain measurements.
std::vector<CatalogFile> get_published_files();
/// Returns diagnosis.toml, which contains the priors and likelihoods of `diagnose`.
CatalogFile get_diagnosis_file();

}  // namespace fabricast::config
