// Schemas of all sections, job kinds and catalog entry kinds.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "config/raw_config.hpp"
#include "network/congestion/congestion_registry.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

/// The metadata of a Param, without the bound field.
struct KeyInfo {
  std::string name;
  std::string type_name;
  std::string default_text;  // Empty if the key is required or unset by default.
  std::string range_text;
  bool is_required = false;
  std::string help;
};

struct Schema {
  enum class Role {
    Section,   // A singleton section, such as [network].
    Job,       // The keys of [[job]] that are common to all job kinds.
    Fault,     // The keys of [[fault]].
    Workload,  // The additional keys of one job kind.
    Entry,     // A catalog entry, such as [fabric.NAME].
  };

  Role role;
  std::string_view name;
  std::string_view help;
  std::type_index type;
  std::vector<KeyInfo> keys;
  /// Stores a singleton section in the scenario; null for other roles and for [cluster].
  void (*fill_scenario)(Scenario&, const Section&) = nullptr;
  /// Initializes a job's workload to the schema's job kind; null unless `role` is Workload.
  void (*init_workload)(JobSpec&) = nullptr;
  /// Throws InputError for an invalid value in a catalog entry; null unless `role` is Entry.
  void (*validate_values)(const Section&) = nullptr;

  /// Returns the heading in scenario syntax: [network], [fabric.NAME], or [[job]] with kind = "traffic".
  std::string format_heading() const;
  /// True if the section may repeat; instances are numbered from 1.
  bool is_numbered() const { return role == Role::Job || role == Role::Fault; }
  std::vector<std::string> get_key_names() const;
  bool has_key(std::string_view key) const;
};

std::span<const Schema> get_all_schemas();
const Schema& get_schema(std::type_index type);
/// Returns the schema of a top-level scenario `name`; throws InputError if it is unknown.
const Schema& get_schema_by_name(std::string_view name, const Location& location);

/// Returns the index of `name` in `known_names`, ignoring case and '-' versus '_'. Throws an InputError about
/// an unknown `noun` if it is absent.
std::size_t get_name_index(std::string_view name, std::span<const std::string> known_names,
                           std::string_view noun, const Location& location);

/// Returns an unknown-key error that suggests the closest of `known_names`, or the section that declares
/// `key`.
InputError make_unknown_key_error(std::string_view key, const Location& location, std::string_view heading,
                                  std::span<const std::string> known_names);
void reject_unknown_keys(const Section& section, std::string_view heading,
                         std::span<const std::string> known_names);
void reject_missing_keys(const Params& params, const Origins& origins, const Section& section,
                         std::string_view heading);

/// Assigns `section` to `settings`, and rejects unknown and missing keys.
template <class Settings>
void load_section(const Section& section, std::string_view heading, Settings& settings) {
  Params params;
  declare_params(params, settings);
  reject_unknown_keys(section, heading, params.get_names());
  section.assign_params(params, settings.origins);
  reject_missing_keys(params, settings.origins, section, heading);
}

}  // namespace fabricast::config
