#include <fabricast/show.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_show_flags(FlagSet& flags, api::ShowRequest& request) {
  flags.add_value_flag(
      {"subject", "NAME|FILE", "Catalog entry, Hugging Face config.json, topology file or flow file"},
      request.subject);
  flags.add_repeated_flag(
      {"more", "FILE", "Further files of the same cluster, such as its forwarding tables"},
      request.additional_files);
  add_export_flags(flags, request.network_export);
  flags.add_boolean_flag("--reference", "Print every scenario key, as Markdown", request.list_keys);
}

}  // namespace

Command make_show_command() {
  return make_command("show", "Describe the catalog, an entry, or a model or topology file", bind_show_flags);
}

}  // namespace fabricast::cli
