#include "api/scenario_input.hpp"

#include <format>
#include <utility>

#include "analysis/compare/candidate_selection.hpp"
#include "analysis/compare/candidate_spec.hpp"
#include "api/execution.hpp"
#include "api/options.hpp"
#include "base/strings.hpp"
#include "config/referenced_files.hpp"
#include "design/network_design.hpp"

namespace fabricast::api {

std::vector<config::Override> assign_override_locations(std::vector<config::Override> overrides) {
  for (config::Override& setting : overrides) {
    if (setting.location.file.empty())
      setting.location = {std::format("{} {}={}", refer_to_option("set"), setting.key, setting.value)};
  }
  return overrides;
}

config::ScenarioRequest make_scenario_request(const ScenarioSource& source) {
  const OptionPresence trace{"trace", !source.trace.empty()};
  const OptionPresence comm_share{"comm_share", !source.comm_share.empty()};
  reject_conflicting_options({"model", !source.model.empty()}, {trace, comm_share});
  reject_conflicting_options(trace, {comm_share});

  config::ScenarioRequest request{.text = source.text};
  if (!source.file.empty()) request.file = source.file;
  if (source.text && !request.file) request.file = "<scenario>.toml";
  const auto add_override = [&](std::string_view option, const char* key, const std::string& value) {
    if (!value.empty())
      request.overrides.push_back({key, value, {std::format("{} {}", refer_to_option(option), value)}});
  };
  if (source.gpu_count) add_override("gpus", "cluster.gpus", std::to_string(*source.gpu_count));
  add_override("gpu", "cluster.gpu", source.gpu);
  add_override("model", "job.model", source.model);
  add_override(trace.option_name, "job.file", source.trace.string());
  if (trace.is_set) request.overrides.push_back({"job.kind", "trace", locate_option(trace.option_name)});
  add_override(comm_share.option_name, "job.comm_share", source.comm_share);
  if (comm_share.is_set)
    request.overrides.push_back({"job.kind", "comm-share", locate_option(comm_share.option_name)});
  add_override("prices", "prices.file", source.prices_file.string());
  add_override("exchange_rate", "prices.exchange_rates", join(source.exchange_rates, ","));
  request.overrides.append_range(assign_override_locations(source.overrides));
  return request;
}

config::ScenarioRequest make_scenario_request(const ScenarioSource& source, const OptionSpelling& spelling) {
  config::ScenarioRequest request = make_scenario_request(source);
  for (config::Override& setting : request.overrides)
    setting.location.file = substitute_option_placeholders(setting.location.file, spelling);
  return request;
}

const ScenarioSource& require_scenario_source(const ScenarioInput& input, std::string_view option) {
  if (const auto* source = std::get_if<ScenarioSource>(&input)) return *source;
  throw InputError(locate_option(option),
                   "it needs the source of the scenario, but received a LoadedScenario",
                   "pass a ScenarioSource");
}

void extract_scenario_file(std::vector<std::filesystem::path>& paths, config::ScenarioRequest& request) {
  const auto is_scenario = [](const std::filesystem::path& path) {
    return to_lower_case(path.string()).ends_with(".toml");
  };
  for (const std::filesystem::path& path : paths) {
    if (!is_scenario(path)) continue;
    if (request.file)
      throw InputError({path.string()}, "this is a second scenario file", "give only one .toml file");
    request.file = path;
  }
  std::erase_if(paths, is_scenario);
}

LoadedScenario resolve_scenario(const ScenarioInput& input, Warnings& warnings) {
  if (const auto* loaded = std::get_if<LoadedScenario>(&input)) {
    for (const std::string& message : loaded->warnings.get_messages()) warnings.add(message);
    return *loaded;
  }
  config::ScenarioRequest request = make_scenario_request(std::get<ScenarioSource>(input));
  std::vector<std::filesystem::path> input_paths = config::list_scenario_inputs(request);
  return {config::load_scenario(request, warnings), std::move(input_paths)};
}

LoadedScenario resolve_fabric_scenario(const ScenarioInput& input, const std::string& fabric,
                                       Warnings& warnings) {
  LoadedScenario loaded = resolve_scenario(input, warnings);
  const Location location = locate_option("fabric");
  if (const OfferSpec* offer =
          fabric.empty() ? nullptr : compare::find_offer(loaded.scenario, fabric, location))
    loaded.scenario = compare::make_offer_scenario(loaded.scenario, *offer, location);
  return loaded;
}

const Fabric& get_fabric(const Scenario& scenario, const std::string& name) {
  const Location location = locate_option("fabric");
  return design::find_fabric(scenario, name, location);
}

LoadedScenario load_scenario(const ScenarioSource& source, const RunContext& context) {
  LoadedScenario loaded;
  Warnings warnings;
  run_in_context(context, warnings, [&] { loaded = resolve_scenario(source, warnings); });
  loaded.warnings = std::move(warnings);
  return loaded;
}

}  // namespace fabricast::api
