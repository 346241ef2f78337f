#include "analysis/show/show.hpp"

#include <algorithm>
#include <filesystem>

#include "base/strings.hpp"
#include "formats/model/hf_config.hpp"
#include "formats/topology/network_files.hpp"

namespace fabricast::show {

namespace {

/// Summarizes the topology, forwarding-table or flow files at `paths`. Returns nullopt for unrecognized JSON,
/// which may be a model config.
std::optional<ShowResult> summarize_network_files(const formats::PathList& paths, Warnings& warnings) {
  const auto content =
      formats::read_network_files(paths, "a model's config.json, a topology or a file of flows", warnings);
  if (const auto* description = std::get_if<TopologyDescription>(&content))
    return summarize_file(*description);
  if (const auto* list = std::get_if<FlowList>(&content)) return summarize_file(*list);
  if (const auto* discovered = std::get_if<formats::DiscoveredTopology>(&content))
    return discovered->cables.empty() ? ShowResult(summarize_forwarding_tables(*discovered))
                                      : summarize_file(*discovered, warnings);
  if (std::get<formats::UnrecognizedText>(content).is_json ||
      to_lower_case(paths.front().string()).ends_with(".json"))
    return std::nullopt;
  throw InputError({paths.front().string()},
                   "this is not a model's config.json, nor a topology or flow file of a known format",
                   std::string(formats::kTopologyFormatsHint));
}

}  // namespace

ShowResult describe_entry_or_file(const std::string& name_or_path, Warnings& warnings,
                                  const std::vector<std::string>& additional_files) {
  const auto matches_entry_name = [&](const config::CatalogItem& item) {
    return is_same_name(item.name, name_or_path);
  };
  std::error_code ignored;
  const bool is_path = name_or_path.contains('/') || to_lower_case(name_or_path).ends_with(".json") ||
                       (std::filesystem::exists(name_or_path, ignored) &&
                        std::ranges::none_of(config::list_catalog(), matches_entry_name));
  if (to_lower_case(name_or_path).ends_with(".toml")) {
    throw InputError({name_or_path}, "show reads model configs, topologies and flows, not scenarios",
                     "run `design` or `simulate` on a scenario");
  }
  formats::PathList paths{name_or_path};
  paths.insert(paths.end(), additional_files.begin(), additional_files.end());
  const bool is_model =
      paths.front().filename() == "config.json" || exists(paths.front() / "config.json", ignored);
  if (!additional_files.empty() || (is_path && !is_model && exists(paths.front(), ignored))) {
    if (auto summary = summarize_network_files(paths, warnings)) return std::move(*summary);
  }
  if (is_path) {
    Model model = formats::read_hf_config(name_or_path, warnings);
    return CatalogEntryDetails{config::describe_model(model), std::move(model)};
  }
  const Location location{"show"};
  CatalogEntryDetails result{config::describe_entry(name_or_path, location)};
  if (result.entry.kind == "model") result.model = config::load_catalog_model(result.entry.name, location);
  return result;
}

}  // namespace fabricast::show
