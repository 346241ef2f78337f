#include "config/catalog_view.hpp"

#include <format>

#include "base/strings.hpp"
#include "config/catalog.hpp"

namespace fabricast::config {
namespace {

std::vector<CatalogItem> list_catalog_items(Catalog& catalog) {
  std::vector<CatalogItem> items;
  for (const Schema& schema : get_all_schemas()) {
    if (schema.role != Schema::Role::Entry) continue;
    for (const std::string& name : catalog.list_names(schema.name)) {
      items.push_back({std::string(schema.name), name,
                       catalog.merge_layers(schema.name, {name}).get_text("description")});
    }
  }
  return items;
}

/// Builds the EntryView of `entry`. Values keep their original text, so "400Gb/s" is not normalized to
/// "50GB/s".
EntryView make_entry_view(const Section& entry) {
  EntryView view{entry.kind, entry.name, entry.get_text("description"), entry.get_text("base")};
  for (const KeyInfo& key : get_schema_by_name(entry.kind, entry.location).keys) {
    if (key.name == "description" || key.name == "base") continue;
    if (const Setting* setting = entry.find(key.name)) {
      view.rows.push_back(
          {key.name, setting->value.to_string(), setting->provenance, setting->source, key.help});
    } else if (!key.default_text.empty()) {
      view.rows.push_back({key.name, key.default_text, std::nullopt, "", key.help});
    }
  }
  return view;
}

}  // namespace

std::vector<CatalogItem> list_catalog() {
  Catalog catalog;
  return list_catalog_items(catalog);
}

EntryView describe_entry(std::string_view name, const Location& location) {
  Catalog catalog;
  std::vector<std::string> known_names;
  for (const CatalogItem& item : list_catalog_items(catalog)) {
    if (is_same_name(name, item.name) || is_same_name(name, item.kind + "." + item.name)) {
      return make_entry_view(catalog.merge_layers(item.kind, {item.name}));
    }
    known_names.push_back(item.name);
  }
  const std::string hint = format_suggestion(name, known_names);
  throw InputError(location, std::format("'{}' is not in the catalog", name),
                   hint.ends_with('?') ? hint : "`fabricast show` lists the catalog");
}

EntryView describe_model(const Model& model) {
  Model model_copy = model;
  Params params;
  declare_params(params, model_copy);
  EntryView view{"model", model.name, model.description};
  for (const Param& param : params.get_all_params()) {
    if (const Origin* origin = model.origins.find_origin(param.name)) {
      view.rows.push_back(
          {param.name, param.format_value(), origin->provenance, origin->source, param.help_text});
    }
  }
  return view;
}

Model load_catalog_model(std::string_view name, const Location& location) {
  auto model = Catalog().get_entry<Model>({std::string(name), location});
  validate_model(model);
  return model;
}

std::vector<ReferenceSection> build_key_reference() {
  std::vector<ReferenceSection> sections;
  for (const Schema& schema : get_all_schemas()) {
    sections.push_back({schema.format_heading(), std::string(schema.help), schema.keys});
  }
  return sections;
}

}  // namespace fabricast::config
