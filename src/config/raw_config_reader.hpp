// Converts the TOML of a scenario or catalog file to a RawConfig.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "config/raw_config.hpp"
#include "formats/text/document.hpp"

namespace fabricast::config {

/// Maps citation keys to their full text.
using Citations = std::map<std::string, std::string>;

/// Adds the entries of the [source] table in `file` to `citations`.
void collect_citations(const formats::DocumentNode& file, Citations& citations);

/// Converts `file` to a RawConfig. Relative paths in `file` are resolved against `base_directory`.
RawConfig read_raw_config(const formats::DocumentNode& file, const Citations& citations,
                          const std::filesystem::path& base_directory);

/// Adds the value, list or table `node` to `section` under `key`. Provenance and other metadata that `node`
/// does not set are copied from `inherited`.
void add_settings(Section& section, const std::string& key, const formats::DocumentNode& node,
                  const Setting& inherited, const Citations& citations);

}  // namespace fabricast::config
