// The catalog entries, overlaid with a scenario's overrides and additions.
#pragma once

#include <any>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "config/raw_config.hpp"
#include "config/schema.hpp"

namespace fabricast::config {

class Catalog {
 public:
  /// Loads the built-in catalog.
  Catalog();

  /// Rejects unknown keys and invalid values in the built-in catalog. Called only by a test, because it would
  /// add about 14% to the start-up time.
  void validate_builtin_keys() const;

  /// Adds the catalog entries of `scenario`. An entry with the name of a built-in entry overrides that
  /// entry's keys, or replaces it if the two have different `base` values.
  void add_scenario_entries(const RawConfig& scenario);

  /// Returns the built-in names in catalog order, then the user-defined names.
  std::vector<std::string> list_names(std::string_view kind) const;
  bool has_entry(std::string_view kind, std::string_view name) const;
  /// Returns true if no built-in entry of `kind` is named `name`, so that a scenario entry of that name is a
  /// definition instead of an override.
  bool is_user_defined(std::string_view kind, std::string_view name) const;

  /// Returns the layers of the entry `name` of `kind`, from the root base to the scenario's overrides. Errors
  /// are reported at `name.location`.
  std::vector<Section> resolve_layers(std::string_view kind, const Value& name);
  /// Merges the result of resolve_layers() into one section.
  Section merge_layers(std::string_view kind, const Value& name);

  /// Returns the merged layers of the entry `name` without marking the entry as used.
  Section peek_entry(std::string_view kind, const std::string& name);

  template <class T>
  T get_entry(const Value& name) {
    std::any& cached_entry = entry_cache_[{typeid(T), name.to_string()}];
    if (!cached_entry.has_value()) {
      const Section section = merge_layers(get_schema(typeid(T)).name, name);
      T entry;
      Params params;
      declare_params(params, entry);
      fill_entry(entry, params, section);
      cached_entry = std::move(entry);
    }
    return std::any_cast<T>(cached_entry);
  }

  /// Appends to `warnings` for each entry of `user_entries_` that is not in `used_headings_`.
  void warn_unused_entries(Warnings& warnings) const;

 private:
  static void fill_entry(CatalogEntry& entry, const Params& params, const Section& section);

  RawConfig builtin_entries_;
  RawConfig user_entries_;
  std::set<std::string> used_headings_;
  /// Results of get_entry(), keyed by (type, name), because multiple fabrics reference the same parts.
  std::map<std::pair<std::type_index, std::string>, std::any> entry_cache_;
};

/// Returns a heading such as "[fabric.roce]".
std::string format_entry_heading(const Section& entry);

/// Throws InputError if `high` is less than `low`. `key` is the key of `low`, and `key` + "_high" is the key
/// of `high`.
void validate_price_range(const CatalogEntry& entry, std::string_view key, Usd low, std::optional<Usd> high);

}  // namespace fabricast::config
