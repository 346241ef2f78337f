#pragma once

#include <vector>

#include "config/scenario_loader.hpp"

namespace fabricast {

/// Loads a scenario from the catalog and `settings`, which use the --set syntax.
inline Scenario load_test_scenario(const std::vector<std::string_view>& settings) {
  config::ScenarioRequest request;
  request.defaults.push_back(config::parse_override("cluster.gpu=h100"));
  for (const std::string_view setting : settings)
    request.overrides.push_back(config::parse_override(setting));
  Warnings ignored_warnings;
  return config::load_scenario(request, ignored_warnings);
}

}  // namespace fabricast
