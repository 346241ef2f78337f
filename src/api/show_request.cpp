#include <fabricast/show.hpp>

#include <variant>

#include "api/execution.hpp"
#include "api/export_file.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "report/show/show_report.hpp"

namespace fabricast::api {
namespace {

void export_topology(const NetworkExport& request, const show::ShowResult& subject, Warnings& warnings) {
  const auto* summary = std::get_if<show::TopologySummary>(&subject);
  if (summary == nullptr)
    throw InputError(locate_option("export"), "only a network can be exported", "name a topology file");
  if (!summary->has_rates) {
    warnings.add(locate_option("export"),
                 "each pair that Slurm's file connects is written as one link; `design` sizes the links for "
                 "a cluster");
  }
  const std::vector<std::string>& inputs = summary->topology_description->files;
  OutputFiles outputs({inputs.begin(), inputs.end()});
  ExportFile(request, outputs)
      .write_network(design::make_named_network(*summary->topology_description), warnings);
  outputs.commit_files();
}

/// Calls `format_subject` on the catalog listing or on the active alternative of the show::ShowResult in
/// `result.content`.
std::string format_show_content(const ShowResult& result, const auto& format_subject) {
  const auto* catalog = std::get_if<std::vector<config::CatalogItem>>(&result.content);
  return substitute_report_placeholders(
      result, catalog != nullptr ? format_subject(*catalog)
                                 : std::visit(format_subject, std::get<show::ShowResult>(result.content)));
}

}  // namespace

ShowResult run_request(const ShowRequest& request, const RunContext& context) {
  return compute_result<ShowResult>(context, [&](ShowResult& result) {
    const OptionPresence export_option{"export", request.network_export.file.has_value()};
    require_option({"format", !request.network_export.format.empty()}, export_option);
    if (request.list_keys) {
      if (!request.subject.empty())
        throw InputError(locate_option("reference"), "it takes no subject", "remove one of the two");
      result.content = config::build_key_reference();
    } else if (request.subject.empty() && !export_option.is_set) {
      result.content = config::list_catalog();
    } else {
      show::ShowResult subject =
          show::describe_entry_or_file(request.subject, result.warnings, request.additional_files);
      if (export_option.is_set) export_topology(request.network_export, subject, result.warnings);
      result.content = std::move(subject);
    }
  });
}

std::string format_text(const ShowResult& result) {
  if (const auto* sections = std::get_if<std::vector<config::ReferenceSection>>(&result.content))
    return substitute_report_placeholders(result, report::format_reference_page(*sections));
  return format_show_content(result, [](const auto& subject) { return report::format_text_report(subject); });
}

std::string format_json(const ShowResult& result) {
  if (std::holds_alternative<std::vector<config::ReferenceSection>>(result.content))
    throw InputError({result.option_spelling("reference")}, "the list of keys has no JSON form",
                     "request it as text");
  return format_show_content(
      result, [&](const auto& subject) { return report::format_json_report(subject, result.warnings); });
}

}  // namespace fabricast::api
