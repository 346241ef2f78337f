// The `show` analysis: describes a catalog entry or a model, topology or flow file.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "analysis/show/file_summary.hpp"
#include "config/catalog_view.hpp"

namespace fabricast::show {

struct CatalogEntryDetails {
  config::EntryView entry;
  std::optional<Model> model;
};

using ShowResult =
    std::variant<CatalogEntryDetails, TopologySummary, ForwardingTableSummary, FlowFileSummary>;

/// `name_or_path` is a catalog entry name, or the path of a topology file, a flow file, a Hugging Face
/// config.json or its directory. `additional_files` are further topology dumps of the same cluster.
ShowResult describe_entry_or_file(const std::string& name_or_path, Warnings& warnings,
                                  const std::vector<std::string>& additional_files = {});

}  // namespace fabricast::show
