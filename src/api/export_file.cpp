#include "api/export_file.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "api/options.hpp"
#include "base/strings.hpp"

namespace fabricast::api {
namespace {

struct ExportFormat {
  std::string_view name;
  /// File extensions that select this format, in addition to `name`.
  std::array<std::string_view, 2> extensions;
  ExportFile::Formatter formatter;
};

constexpr auto kExportFormats =
    std::to_array<ExportFormat>({{"ibnetdiscover", {"net", "ibnet"}, formats::format_ibnetdiscover_topology},
                                 {"slurm", {"conf", "conf"}, formats::format_slurm_topology},
                                 {"htsim", {"topo", "topo"}, formats::format_htsim_topology},
                                 {"graphviz", {"dot", "gv"}, formats::format_graphviz_topology}});

ExportFile::Formatter select_export_formatter(const NetworkExport& request) {
  const std::string file = request.file->string();
  const std::string requested =
      to_lower_case(request.format.empty() ? file.substr(file.rfind('.') + 1) : request.format);
  std::vector<std::string> names;
  for (const ExportFormat& format : kExportFormats) {
    if (requested == format.name || std::ranges::contains(format.extensions, requested))
      return format.formatter;
    names.emplace_back(format.name);
  }
  if (!request.format.empty())
    throw InputError(locate_option("format"), std::format("unknown format '{}'", requested),
                     format_suggestion(requested, names));
  throw InputError(locate_option("export"), std::format("the extension of {} is not an export format", file),
                   std::format("end it in .ibnetdiscover, .conf, .topo or .dot, or add {} {}",
                               refer_to_option("format"), join_list(names, "or")));
}

}  // namespace

ExportFile::ExportFile(const NetworkExport& request, OutputFiles& outputs) {
  require_option({"format", !request.format.empty()}, {"export", request.file.has_value()});
  if (!request.file) return;
  file_ = &outputs.open_file(locate_option("export"), *request.file);
  formatter_ = select_export_formatter(request);
}

void ExportFile::write_network(const design::NamedNetwork& network, Warnings& warnings) {
  const Location location = locate_option("export");
  if (network.topology.get_nic_count() == 0)
    throw InputError(location, "there is no network to write", "give the servers NICs");
  file_->write(formatter_(network, location, warnings));
}

}  // namespace fabricast::api
