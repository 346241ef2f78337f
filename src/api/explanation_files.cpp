#include "api/explanation_files.hpp"

#include <format>

#include "api/options.hpp"
#include "base/strings.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::api {
namespace {

/// Returns the CSV path of `table` under `prefix`. For `table` "flows", a `prefix` of "run" or "run.csv"
/// gives "run-flows.csv", and a directory "out" gives "out/flows.csv".
std::string make_table_path(const std::string& prefix, std::string_view table) {
  if (prefix.empty() || prefix == "-") return prefix;
  std::error_code ignored;
  if (prefix.ends_with('/') || std::filesystem::is_directory(prefix, ignored))
    return (std::filesystem::path(prefix) / std::format("{}.csv", table)).string();
  constexpr std::string_view kExtension = ".csv";
  return std::format(
      "{}-{}.csv",
      prefix.substr(0, prefix.size() - (to_lower_case(prefix).ends_with(kExtension) ? kExtension.size() : 0)),
      table);
}

}  // namespace

ExplanationFiles::ExplanationFiles(const SimulateRequest& request, OutputFiles& outputs)
    : writes_csv_(request.csv_prefix.has_value()) {
  const auto request_file = [&](std::string_view option, const std::filesystem::path& path,
                                Formatter formatter) {
    requested_files_.push_back(
        {refer_to_option(option), &outputs.open_file(locate_option(option), path), formatter});
  };
  if (request.perfetto_file) {
    request_file("perfetto", *request.perfetto_file, [](const SimulateResult& result) {
      return report::format_perfetto_trace(result.simulation);
    });
  }
  if (request.html_file) {
    request_file("report", *request.html_file, [](const SimulateResult& result) {
      return report::render_explanation_page(result.scenario, result.simulation);
    });
  }
  if (request.csv_prefix) {
    request_file("csv", make_table_path(*request.csv_prefix, "flows"),
                 [](const SimulateResult& result) { return report::format_flows_csv(result.simulation); });
    request_file("csv", make_table_path(*request.csv_prefix, "links"),
                 [](const SimulateResult& result) { return report::format_links_csv(result.simulation); });
  }
}

void ExplanationFiles::write_files(SimulateResult& result) {
  for (const RequestedFile& requested : requested_files_) requested.file->write(requested.formatter(result));
  if (!writes_csv_) return;
  if (const explain::ExplanationDetail& detail = *result.simulation.explanations.front().detail;
      detail.flows_truncated) {
    result.warnings.add(locate_option("csv"), std::format("the table has only the {} slowest flows",
                                                          format_integer(std::ssize(detail.flows))));
  }
}

}  // namespace fabricast::api
