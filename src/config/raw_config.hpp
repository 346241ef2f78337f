// Unvalidated settings. The catalog, the scenario file and the flags each produce one RawConfig, and later
// layers override earlier ones.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/param.hpp"

namespace fabricast::config {

class ReportFiles;

struct Setting {
  /// Key name; the keys of a nested table are dotted, as in "model.layers".
  std::string key;
  Value value;
  Provenance provenance = Provenance::UserSpecified;
  std::string source;
  /// Base for a relative path in `value`; empty for the working directory.
  std::filesystem::path base_directory;
  /// File access restriction if the setting comes from a report; otherwise null.
  std::shared_ptr<const ReportFiles> report_files;
  /// The key in override syntax, such as "job.1.file". Set together with `report_files`.
  std::string qualified_key;

  /// Resolves the file name `name`, a part of `value`, to a path. Every reader must resolve its files through
  /// get_path(). Throws InputError if `report_files` denies access.
  std::filesystem::path get_path(const std::string& name) const;
  /// Resolves `name` to a path. Throws InputError if access is denied or the file does not exist.
  std::filesystem::path get_existing_path(const std::string& name) const;
  /// Resolves `name` to a path; returns nullopt if `report_files` denies access.
  std::optional<std::filesystem::path> find_path(const std::string& name) const;
};

/// A section, a job or a catalog entry.
struct Section {
  /// Section type, such as "cluster", "job" or "fabric".
  std::string kind;
  /// The entry name or the 1-based job number. Empty for a singleton section and for flags that apply to
  /// every job.
  std::string name;
  Location location;
  std::vector<Setting> settings;

  /// Matches `key` ignoring case and '-' versus '_'; returns null if it is not set.
  const Setting* find(std::string_view key) const;
  /// Returns the value of `key` as text; empty if `key` is not set.
  std::string get_text(std::string_view key) const;
  void set(Setting setting);
  /// Sets `key` to an assumed `value`, which `reason` explains. Returns false if the key is already set.
  bool set_default(const std::string& key, Value value, std::string reason);
  void erase(std::string_view key);
  /// Sets `report_files` and `qualified_key` of every setting. A null `report_files` leaves file access
  /// unrestricted.
  void restrict_file_access(const std::shared_ptr<const ReportFiles>& report_files);

  /// Applies the settings in `overrides`. Each key also removes its dependent keys: `price` removes
  /// `price_high`, and `model` removes `model.layers`.
  void apply_overrides(const Section& overrides);

  /// Assigns the settings that `params` declares and records their sources in `origins`.
  void assign_params(const Params& params, Origins& origins) const;
};

struct RawConfig {
  std::vector<Section> sections;

  const Section* find_section(std::string_view kind, std::string_view name = {}) const;
  /// Returns the section, creating it at `location` if it does not exist.
  Section& get_or_add_section(std::string_view kind, std::string_view name, const Location& location);
  void apply_overrides(const RawConfig& overrides);
};

}  // namespace fabricast::config
