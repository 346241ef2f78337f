#include <fabricast/validate.hpp>

#include <format>

#include "api/execution.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/scenario_input.hpp"
#include "config/referenced_files.hpp"
#include "report/validate/validate_report.hpp"

namespace fabricast::api {
namespace {

std::vector<std::filesystem::path> list_validation_inputs(const std::vector<std::string>& group_names,
                                                          const validate::ValidateRequest& request) {
  config::ScenarioRequest common_request{.overrides = request.settings};
  std::vector<std::filesystem::path> paths = config::list_scenario_inputs(common_request);
  paths.append_range(group_names);
  for (const config::PublishedGroup& group : request.groups) {
    for (const config::PublishedRun& run : group.runs) {
      config::ScenarioRequest scenario_request{.overrides = run.overrides};
      paths.append_range(config::list_scenario_inputs(scenario_request));
    }
  }
  return paths;
}

}  // namespace

ValidateResult run_request(const ValidateRequest& request, const RunContext& context) {
  return compute_result<ValidateResult>(context, [&](ValidateResult& result) {
    const sim::StudyOptions options = make_study_options(context, request.run_options);
    const validate::ValidateRequest model_request{config::load_published_groups(request.groups),
                                                  assign_override_locations(request.overrides),
                                                  request.refit};
    for (const config::PublishedGroup& group : model_request.groups) {
      if (request.refit && group.fit_parameters.empty())
        result.warnings.add(locate_option("refit"), std::format("{} names no constants to fit", group.name));
    }
    OutputFiles outputs(list_validation_inputs(request.groups, model_request));
    formats::OutputFile* plot = outputs.open_file_if_requested("plot", request.plot_file);
    // Rejects a `plot_file` with the extension .toml. If the value of `plot` is omitted, a file of measured
    // runs is parsed as the plot path.
    if (plot != nullptr && request.plot_file->extension() == ".toml")
      throw InputError(locate_option("plot"),
                       std::format("{} would be replaced by an SVG image", request.plot_file->string()),
                       "name a file that ends in .svg");
    result.validation = validate::validate_model(model_request, options);
    result.list_points = request.list_points;
    if (plot != nullptr) plot->write(report::render_accuracy_plot(result.validation));
    outputs.commit_files();
  });
}

std::string format_text(const ValidateResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_text_report(result.validation, result.list_points));
}

std::string format_json(const ValidateResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.validation, result.warnings));
}

}  // namespace fabricast::api
