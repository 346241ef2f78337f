#include "config/catalog.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "config/catalog_files.hpp"
#include "config/raw_config_reader.hpp"

namespace fabricast::config {
namespace {

constexpr std::size_t kMaxInheritanceDepth = 32;

void validate_entry_keys(const Section& entry) {
  const Schema& schema = get_schema_by_name(entry.kind, entry.location);
  reject_unknown_keys(entry, format_entry_heading(entry), schema.get_key_names());
  schema.validate_values(entry);
}

}  // namespace

Catalog::Catalog() {
  std::vector<formats::DocumentNode> files;
  Citations citations;
  for (const CatalogFile& file : get_catalog_files()) {
    files.push_back(formats::parse_toml(file.text, std::string(file.name)));
    collect_citations(files.back(), citations);
  }
  for (const formats::DocumentNode& file : files) {
    for (Section& entry : read_raw_config(file, citations, {}).sections) {
      ensure(builtin_entries_.find_section(entry.kind, entry.name) == nullptr,
             "each catalog entry is defined once");
      builtin_entries_.sections.push_back(std::move(entry));
    }
  }
}

void Catalog::validate_builtin_keys() const {
  for (const Section& entry : builtin_entries_.sections) validate_entry_keys(entry);
}

void Catalog::add_scenario_entries(const RawConfig& scenario) {
  for (Section entry : scenario.sections) {
    if (get_schema_by_name(entry.kind, entry.location).role != Schema::Role::Entry) continue;
    validate_entry_keys(entry);
    if (const Section* builtin_entry = builtin_entries_.find_section(entry.kind, entry.name)) {
      entry.name = builtin_entry->name;
      const std::string base = entry.get_text("base");
      if (base.empty() || is_same_name(base, entry.name) ||
          is_same_name(base, builtin_entry->get_text("base"))) {
        entry.erase("base");
      } else {
        builtin_entries_.sections.erase(builtin_entries_.sections.begin() +
                                        (builtin_entry - builtin_entries_.sections.data()));
      }
    }
    user_entries_.sections.push_back(std::move(entry));
  }
  // Resolve every user entry, so that an invalid base is rejected even in an unused entry.
  for (const Section& entry : user_entries_.sections)
    resolve_layers(entry.kind, {entry.name, entry.location});
  used_headings_.clear();
  entry_cache_.clear();
}

std::vector<std::string> Catalog::list_names(std::string_view kind) const {
  std::vector<std::string> names;
  for (const Section& entry : builtin_entries_.sections) {
    if (entry.kind == kind) names.push_back(entry.name);
  }
  for (const Section& entry : user_entries_.sections) {
    if (entry.kind == kind && is_user_defined(kind, entry.name)) names.push_back(entry.name);
  }
  return names;
}

bool Catalog::has_entry(std::string_view kind, std::string_view name) const {
  return builtin_entries_.find_section(kind, name) != nullptr ||
         user_entries_.find_section(kind, name) != nullptr;
}

bool Catalog::is_user_defined(std::string_view kind, std::string_view name) const {
  return builtin_entries_.find_section(kind, name) == nullptr;
}

std::vector<Section> Catalog::resolve_layers(std::string_view kind, const Value& name) {
  std::vector<Section> layer_stack;  // Ordered from the most derived layer to the root base.
  std::string chain;
  const Value* next = &name;
  for (std::size_t depth = 0; next != nullptr; ++depth) {
    const Value& requested = *next;
    const std::string requested_name(trim_whitespace(requested.to_string()));
    if (!has_entry(kind, requested_name)) {
      throw InputError(requested.location, std::format("unknown {} '{}'", kind, requested_name),
                       format_suggestion(requested_name, list_names(kind)));
    }
    chain += (chain.empty() ? "" : " -> ") + requested_name;
    if (std::ranges::any_of(layer_stack,
                            [&](const Section& layer) { return is_same_name(layer.name, requested_name); })) {
      throw InputError(requested.location, std::format("the bases form a cycle: {}", chain),
                       "remove one of these bases");
    }
    if (depth > kMaxInheritanceDepth) {
      throw InputError(requested.location,
                       std::format("the chain of bases is longer than {} entries", kMaxInheritanceDepth),
                       "derive the entries from one common base");
    }
    next = nullptr;
    for (const Section* layer : {user_entries_.find_section(kind, requested_name),
                                 builtin_entries_.find_section(kind, requested_name)}) {
      if (layer == nullptr) continue;
      layer_stack.push_back(*layer);
      used_headings_.insert(format_entry_heading(*layer));
      if (const Setting* base = layer->find("base")) next = &base->value;
    }
  }
  std::ranges::reverse(layer_stack);
  return layer_stack;
}

Section Catalog::merge_layers(std::string_view kind, const Value& name) {
  const std::vector<Section> layers = resolve_layers(kind, name);
  Section entry{layers.back().kind, layers.back().name, layers.back().location};
  for (Section layer : layers) {
    if (layer.name != entry.name) layer.erase("description");
    entry.apply_overrides(layer);
  }
  return entry;
}

Section Catalog::peek_entry(std::string_view kind, const std::string& name) {
  std::set<std::string> saved_headings = std::exchange(used_headings_, {});
  Section entry = merge_layers(kind, {name});
  used_headings_ = std::move(saved_headings);
  return entry;
}

void Catalog::fill_entry(CatalogEntry& entry, const Params& params, const Section& section) {
  entry.name = section.name;
  entry.description = section.get_text("description");
  if (entry.description.empty() && section.find("base") != nullptr) {
    entry.description = "based on " + section.get_text("base");
  }
  section.assign_params(params, entry.origins);
  reject_missing_keys(params, entry.origins, section, format_entry_heading(section));
}

void Catalog::warn_unused_entries(Warnings& warnings) const {
  for (const Section& entry : user_entries_.sections) {
    if (used_headings_.contains(format_entry_heading(entry))) continue;
    warnings.add(entry.location, std::format("{} has no effect: nothing in this scenario uses it",
                                             format_entry_heading(entry)));
  }
}

std::string format_entry_heading(const Section& entry) {
  return std::format("[{}.{}]", entry.kind, entry.name);
}

void validate_price_range(const CatalogEntry& entry, std::string_view key, Usd low, std::optional<Usd> high) {
  if (!high || *high >= low) return;
  throw InputError(
      entry.origins.get_location(std::format("{}_high", key)),
      std::format("{0}_high = {1} is below {0} = {2}", key, format_exact(*high), format_exact(low)),
      std::format("set both ends of the range, or only {}", key));
}

}  // namespace fabricast::config
