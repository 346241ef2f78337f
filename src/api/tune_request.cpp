#include <fabricast/tune.hpp>

#include <algorithm>

#include "api/configuration_files.hpp"
#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/scenario_input.hpp"
#include "report/tune/tune_report.hpp"

namespace fabricast::api {
namespace {

/// Returns `fabric.name` + "-tuned", with a numeric suffix starting at 2 if `scenario.fabrics` already
/// contains that name.
std::string make_tuned_fabric_name(const Scenario& scenario, const Fabric& fabric) {
  const std::string stem = fabric.name + "-tuned";
  std::string name = stem;
  for (int suffix = 2; std::ranges::contains(scenario.fabrics, name, &Fabric::name); ++suffix)
    name = std::string(stem).append(std::to_string(suffix));
  return name;
}

tune::TuneRequest make_search_request(const TuneRequest& request) {
  validate_range("budget", request.budget, microseconds(1), seconds(86400));
  validate_range("stop_after", request.timeout, microseconds(1), seconds(86400));
  // The default timeout is max(4 x `request.budget`, 120 s). `request.budget` is a run time on two cores, so
  // a single-threaded search takes twice as long.
  return {request.budget, request.fixed_keys,
          request.timeout.value_or(std::max(request.budget * 4, seconds(120)))};
}

}  // namespace

TuneResult run_request(const TuneRequest& request, const RunContext& context) {
  return compute_result<TuneResult>(context, [&](TuneResult& result) {
    const tune::TuneRequest search_request = make_search_request(request);
    const sim::StudyOptions options = make_study_options(context, request.run_options);
    LoadedScenario loaded = resolve_fabric_scenario(request.scenario, request.fabric, result.warnings);
    result.scenario = std::move(loaded.scenario);
    const Fabric& fabric = get_fabric(result.scenario, request.fabric);
    ConfigurationDirectory directory(request.configuration, loaded.input_paths);

    result.tuning = tune::tune_fabric(result.scenario, fabric, search_request, options, result.warnings);
    const std::string name = make_tuned_fabric_name(result.scenario, fabric);
    result.files = result.tuning.roce_plan
                       ? generate_configuration_files(request.configuration, *result.tuning.roce_plan, name,
                                                      result.warnings)
                       : report::make_generic_tuned_files(result.tuning, name);
    directory.write_and_commit(result.files);
    result.output_directory = request.configuration.output_directory.value_or("");
  });
}

std::string format_text(const TuneResult& result) {
  return substitute_report_placeholders(
      result, report::format_text_report(result.scenario, result.tuning, result.files,
                                         result.output_directory.string()));
}

std::string format_json(const TuneResult& result) {
  return substitute_report_placeholders(
      result, report::format_json_report(result.tuning, result.files, result.warnings));
}

}  // namespace fabricast::api
