#include <fabricast/configure.hpp>

#include "api/configuration_files.hpp"
#include "api/execution.hpp"
#include "api/scenario_input.hpp"
#include "report/tune/roce_configuration.hpp"

namespace fabricast::api {

ConfigureResult run_request(const ConfigureRequest& request, const RunContext& context) {
  return compute_result<ConfigureResult>(context, [&](ConfigureResult& result) {
    const LoadedScenario loaded = resolve_fabric_scenario(request.scenario, request.fabric, result.warnings);
    const Fabric& fabric = get_fabric(loaded.scenario, request.fabric);
    ConfigurationDirectory directory(request.configuration, loaded.input_paths);
    result.files = generate_configuration_files(
        request.configuration, tune::build_roce_plan(loaded.scenario, fabric, result.warnings),
        fabric.name + "-configured", result.warnings);
    directory.write_and_commit(result.files);
    result.output_directory = request.configuration.output_directory.value_or("");
  });
}

std::string format_text(const ConfigureResult& result) {
  return substitute_report_placeholders(
      result, report::format_text_report(result.files, result.output_directory.string()));
}

std::string format_json(const ConfigureResult& result) {
  return substitute_report_placeholders(result, report::format_json_report(result.files, result.warnings));
}

}  // namespace fabricast::api
