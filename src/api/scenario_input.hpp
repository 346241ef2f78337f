// Converts a request's ScenarioInput to a config::ScenarioRequest or a LoadedScenario.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/scenario_loader.hpp"

namespace fabricast::api {

/// Returns `overrides` with each empty `location` set to the `set` option placeholder followed by
/// "key=value".
std::vector<config::Override> assign_override_locations(std::vector<config::Override> overrides);

config::ScenarioRequest make_scenario_request(const ScenarioSource& source);
/// Overload that applies `spelling` to the override locations, for commands whose report shows where each key
/// was set.
config::ScenarioRequest make_scenario_request(const ScenarioSource& source, const OptionSpelling& spelling);

/// Returns the ScenarioSource in `input`. Throws InputError, located at `option`, if `input` is a
/// LoadedScenario.
const ScenarioSource& require_scenario_source(const ScenarioInput& input, std::string_view option);

/// Moves the path that ends in .toml from `paths` to `request.file`. Throws InputError if there is more than
/// one scenario file.
void extract_scenario_file(std::vector<std::filesystem::path>& paths, config::ScenarioRequest& request);

/// Loads `input` unless it is already loaded, and adds the scenario's warnings to `warnings`.
LoadedScenario resolve_scenario(const ScenarioInput& input, Warnings& warnings);

/// Calls resolve_scenario(). If `fabric` is the name of an offer, returns the offer's scenario instead.
LoadedScenario resolve_fabric_scenario(const ScenarioInput& input, const std::string& fabric,
                                       Warnings& warnings);

/// Returns the fabric of `scenario` named `name`. Throws InputError, located at the `fabric` option, if there
/// is none.
const Fabric& get_fabric(const Scenario& scenario, const std::string& name);

}  // namespace fabricast::api
