// The `show` command: describes the catalog, one of its entries, or a model, topology or flow file.
#pragma once

#include <fabricast/command.hpp>
#include <fabricast/network_export.hpp>

#include <string>
#include <variant>
#include <vector>

#include "analysis/show/show.hpp"
#include "config/catalog_view.hpp"

namespace fabricast::api {

struct ShowRequest {
  /// Name of a catalog entry, or a path. Empty lists the catalog.
  std::string subject;
  /// Additional files that describe the same cluster as `subject`, such as its forwarding tables.
  std::vector<std::string> additional_files;
  /// Topology export options. Requires `subject` to be a topology file.
  NetworkExport network_export;
  /// Lists every scenario key instead of describing `subject`. format_json() rejects the key list.
  bool list_keys = false;
};

struct ShowResult : CommandResult {
  std::variant<std::vector<config::CatalogItem>, show::ShowResult, std::vector<config::ReferenceSection>>
      content;
};

ShowResult run_request(const ShowRequest& request, const RunContext& context = {});
std::string format_text(const ShowResult& result);
std::string format_json(const ShowResult& result);

}  // namespace fabricast::api
