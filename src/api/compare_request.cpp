#include <fabricast/compare.hpp>

#include <chrono>
#include <format>
#include <tuple>

#include "api/comparison.hpp"
#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/scenario_input.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "config/referenced_files.hpp"
#include "config/scenario_snapshot.hpp"
#include "report/compare/compare_report.hpp"
#include "report/compare/decision_report.hpp"

namespace fabricast::api {
namespace {

using ReportWriter = std::string (*)(const report::DecisionReportInput&);

ReportWriter select_report_writer(const std::filesystem::path& path) {
  const std::string extension = to_lower_case(path.extension().string());
  if (extension == ".html" || extension == ".htm") return report::render_decision_page;
  if (extension == ".md" || extension == ".markdown") return report::format_decision_markdown;
  if (extension == ".csv") return report::format_decision_csv;
  throw InputError(locate_option("report"),
                   std::format("the extension of {} is not a report format", path.string()),
                   "end it in .html, .md or .csv");
}

/// Fills the unset members of `options` from `record`, which was read from `file`.
void apply_recorded_options(const formats::DecisionRecord& record, const std::filesystem::path& file,
                            ComparisonOptions& options) {
  if (options.fabrics.empty()) options.fabrics = record.fabrics;
  if (!options.seed_count) options.seed_count = record.seed_count;
  if (!options.run_options.seed) options.run_options.seed = record.seed;
  if (!options.engine)
    options.engine = detail::Codec<sim::EngineKind>::read({record.engine, {file.string()}}, "engine", {});
  options.verify =
      options.verify || (record.is_verification_enabled && options.engine == sim::EngineKind::Flow);
}

formats::DecisionRecord make_decision_record(const ComparisonOptions& options,
                                             const sim::StudyOptions& study_options) {
  formats::DecisionRecord record;
  record.program_version = get_version();
  record.date = std::format("{:%F}", std::chrono::system_clock::now());
  record.fabrics = options.fabrics;
  record.seed_count = options.seed_count;
  record.seed = study_options.seed;
  record.engine = get_enum_name(study_options.engine);
  record.is_verification_enabled = options.verify;
  return record;
}

/// Compares fabrics for the scenario of `source`, or reruns the stored report at `source.file`, and writes
/// `request.report_files`.
void compare_from_source(const CompareRequest& request, const ScenarioSource& source,
                         const RunContext& context, CompareResult& result) {
  ComparisonOptions options = request.options;
  config::ScenarioRequest scenario_request = make_scenario_request(source, context.option_spelling);
  const std::optional<formats::DecisionRecord> previous_record =
      source.file.empty() || source.text ? std::nullopt : formats::read_decision_record(source.file);
  if (previous_record) {
    scenario_request =
        config::restore_scenario(previous_record->scenario, source.file, scenario_request.overrides);
    apply_recorded_options(*previous_record, source.file, options);
  }
  const sim::StudyOptions study_options = make_study_options(context, options.run_options, options.engine);
  compare::CompareRequest comparison_request = make_comparison_request(options);
  comparison_request.is_detailed = !request.report_files.empty();
  OutputFiles outputs(config::list_scenario_inputs(scenario_request));
  result.scenario = config::load_scenario(scenario_request, result.warnings);

  formats::DecisionRecord record = make_decision_record(options, study_options);
  if (previous_record) record.scenario = config::make_scenario_snapshot(scenario_request, source.file);
  std::vector<std::tuple<ReportWriter, formats::OutputFile*, formats::ScenarioSnapshot>> reports;
  reports.reserve(request.report_files.size());
  for (const std::filesystem::path& path : request.report_files) {
    const ReportWriter writer = select_report_writer(path);
    reports.emplace_back(writer, &outputs.open_file(locate_option("report"), path),
                         config::make_scenario_snapshot(scenario_request, path));
  }

  compare::CompareResult& comparison = result.comparison;
  comparison = compare::compare_fabrics(result.scenario, comparison_request, study_options, result.warnings);
  compare::record_result(comparison.candidates, comparison.decision, record);
  if (previous_record) comparison.report_diff = compare::compute_report_diff(*previous_record, record);
  for (auto& [writer, file, snapshot] : reports) {
    record.scenario = std::move(snapshot);
    file->write(writer({result.scenario, comparison, record, result.warnings}));
  }
  outputs.commit_files();
}

}  // namespace

compare::CompareRequest make_comparison_request(const ComparisonOptions& options) {
  validate_range("seeds", options.seed_count, 1, 1000);
  compare::CompareRequest request{options.fabrics, options.seed_count};
  if (options.verify) request.verify_packet_budget = compare::kDefaultVerifyPacketBudget;
  return request;
}

CompareResult run_request(const CompareRequest& request, const RunContext& context) {
  return compute_result<CompareResult>(context, [&](CompareResult& result) {
    if (std::holds_alternative<ScenarioSource>(request.scenario) || !request.report_files.empty()) {
      compare_from_source(request, require_scenario_source(request.scenario, "report"), context, result);
      return;
    }
    const ComparisonOptions& options = request.options;
    result.scenario = resolve_scenario(request.scenario, result.warnings).scenario;
    result.comparison = compare::compare_fabrics(
        result.scenario, make_comparison_request(options),
        make_study_options(context, options.run_options, options.engine), result.warnings);
  });
}

std::string format_text(const CompareResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_text_report(result.scenario, result.comparison));
}

std::string format_json(const CompareResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.comparison, result.warnings));
}

}  // namespace fabricast::api
