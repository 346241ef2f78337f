#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "config/scenario_loader.hpp"
#include "support/error_matchers.hpp"
#include "support/temporary_directory.hpp"

namespace fabricast {

/// Fixture that loads scenarios from the contents of a file s.toml and --set arguments.
class ScenarioLoaderTest : public testing::Test {
 protected:
  using SetArguments = std::vector<std::string>;

  Scenario load_scenario_file(std::string_view toml, const SetArguments& overrides = {},
                              const SetArguments& defaults = {}) {
    config::ScenarioRequest request;
    if (!toml.empty()) request.file = directory.write_file("s.toml", toml);
    for (const std::string& argument : overrides)
      request.overrides.push_back(config::parse_override(argument, "--set"));
    for (const std::string& argument : defaults) request.defaults.push_back(config::parse_override(argument));
    warnings = {};
    return config::load_scenario(request, warnings);
  }

  /// Loads `toml` with `overrides`, after prepending three lines that define [cluster] with 64 H100 GPUs.
  Scenario load_with_cluster(const std::string& toml, const SetArguments& overrides = {}) {
    return load_scenario_file("[cluster]\ngpu = \"h100\"\ngpus = 64\n" + toml, overrides);
  }
  std::string get_load_error(const std::string& toml, const SetArguments& overrides = {}) {
    return get_error_message([&] { load_with_cluster(toml, overrides); });
  }

  TemporaryDirectory directory;
  Warnings warnings;
};

}  // namespace fabricast
