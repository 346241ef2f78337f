// Exposes catalog entries and declared keys as data structures for `show` and the key reference page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/schema.hpp"
#include "scenario/model.hpp"

namespace fabricast::config {

struct CatalogItem {
  std::string kind;
  std::string name;
  std::string description;
};

/// Returns the entries grouped by kind, in catalog order.
std::vector<CatalogItem> list_catalog();

struct EntryView {
  struct Row {
    std::string key;
    std::string value;
    /// Origin of the value; unset if the key has its default value.
    std::optional<Provenance> provenance;
    std::string source;
    std::string help;
  };

  std::string kind;
  std::string name;
  std::string description;
  std::string base;
  /// Every key that has a value, including inherited keys.
  std::vector<Row> rows;
};

/// Returns the keys and values of the entry `name`, such as "h100" or "gpu.h100". An unknown name throws
/// InputError at `location`.
EntryView describe_entry(std::string_view name, const Location& location);
/// Lists the keys set in `model`, such as a model read from a Hugging Face config.json.
EntryView describe_model(const Model& model);
Model load_catalog_model(std::string_view name, const Location& location);

struct ReferenceSection {
  /// Section heading, such as "[network]" or "[fabric.NAME]".
  std::string heading;
  std::string help;
  std::vector<KeyInfo> keys;
};

std::vector<ReferenceSection> build_key_reference();

}  // namespace fabricast::config
