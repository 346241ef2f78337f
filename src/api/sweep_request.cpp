#include <fabricast/sweep.hpp>

#include <format>
#include <map>
#include <memory>

#include "analysis/sweep/sweep.hpp"
#include "api/comparison.hpp"
#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/scenario_input.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "report/sweep/point_record.hpp"
#include "report/sweep/sweep_journal.hpp"
#include "report/sweep/sweep_report.hpp"

namespace fabricast::api {
namespace {

/// Returns the value of each set option that affects the results, except the seed and the engine, for storage
/// in the sweep journal.
std::map<std::string, std::string> list_option_values(const SweepRequest& request) {
  std::map<std::string, std::string> values;
  const auto add_value = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) values[refer_to_option(option)] = value;
  };
  const ScenarioSource& source = request.scenario;
  if (source.gpu_count) add_value("gpus", std::to_string(*source.gpu_count));
  add_value("gpu", source.gpu);
  add_value("model", source.model);
  add_value("trace", source.trace.string());
  add_value("comm_share", source.comm_share);
  add_value("prices", source.prices_file.string());
  add_value("exchange_rate", join(source.exchange_rates, ","));
  std::vector<std::string> settings;
  settings.reserve(source.overrides.size());
  for (const config::Override& setting : source.overrides)
    settings.push_back(std::format("{}={}", setting.key, setting.value));
  add_value("set", join(settings, ","));
  add_value("fabrics", join(request.options.fabrics, ","));
  if (request.options.seed_count) add_value("seeds", std::to_string(*request.options.seed_count));
  if (request.options.verify) add_value("verify", "true");
  return values;
}

/// Returns the command line of `request`, with the engine and seed of `options`, for the header of the HTML
/// page.
std::string describe_sweep_request(const sweep::SweepRequest& request, const sim::StudyOptions& options) {
  std::string text =
      std::format("fabricast {} sweep {}", get_version(), request.scenario.file.value_or("").string());
  for (const auto& [option, value] : request.option_values) text += std::format(" {} {}", option, value);
  text += std::format(" {} {} {} {}", refer_to_option("engine"), get_enum_name(options.engine),
                      refer_to_option("seed"), options.seed);
  return substitute_option_placeholders(text, request.spell_option);
}

void run_sweep_request(const SweepRequest& request, const RunContext& context, SweepResult& result) {
  if (request.keys.empty())
    throw InputError(locate_option("vary"), "no key is varied",
                     "name a key and its values, such as job.tp=2,4,8");
  validate_html_path("report", request.html_file);
  const sim::StudyOptions options =
      make_study_options(context, request.options.run_options, request.options.engine);
  const sweep::SweepRequest grid_request{.scenario = make_scenario_request(request.scenario),
                                         .key_variations = request.keys,
                                         .compare_request = make_comparison_request(request.options),
                                         .use_mpi = request.use_mpi,
                                         .model_digest = std::string(get_model_digest()),
                                         .option_values = list_option_values(request),
                                         .spell_option = context.option_spelling};

  std::optional<OutputFiles> outputs;
  formats::OutputFile* csv_file = nullptr;
  formats::OutputFile* html_file = nullptr;
  sweep::SweepCallbacks callbacks{.codec = report::make_point_codec()};
  callbacks.on_inputs_read = [&](const sweep::SweepCallbacks::Paths& inputs) {
    outputs.emplace(inputs);
    if (request.journal_file) outputs->reserve_path(locate_option("journal"), *request.journal_file);
    csv_file = outputs->open_file_if_requested("csv", request.csv_file);
    html_file = outputs->open_file_if_requested("report", request.html_file);
  };
  if (request.journal_file) {
    callbacks.open_journal = [&](const sweep::SweepIdentity& identity,
                                 const sweep::SweepCallbacks::Paths& inputs) {
      return std::make_unique<report::SweepJournal>(*request.journal_file, identity,
                                                    grid_request.model_digest, inputs, result.warnings);
    };
  }

  result.sweep = sweep::run_sweep(grid_request, callbacks, options, result.warnings);
  if (!result.sweep) return;
  result.has_faults = result.sweep->count_failed_points() > 0;
  if (csv_file != nullptr) csv_file->write(report::format_sweep_csv(*result.sweep));
  if (html_file != nullptr)
    html_file->write(report::render_sweep_page(*result.sweep, describe_sweep_request(grid_request, options),
                                               result.warnings));
  outputs->commit_files();
}

}  // namespace

SweepResult run_request(const SweepRequest& request, const RunContext& context) {
  return compute_result<SweepResult>(
      context, [&](SweepResult& result) { run_sweep_request(request, context, result); });
}

std::string format_text(const SweepResult& result) {
  return result.sweep ? substitute_report_placeholders(result, report::format_text_report(*result.sweep))
                      : "";
}

std::string format_json(const SweepResult& result) {
  return result.sweep ? substitute_report_placeholders(
                            result, report::format_json_report(*result.sweep, result.warnings))
                      : "";
}

}  // namespace fabricast::api
