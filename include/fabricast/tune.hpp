// The `tune` command: searches for the fabric settings that minimize job time.
#pragma once

#include <fabricast/configure.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/tune/tune.hpp"

namespace fabricast::api {

struct TuneRequest {
  ScenarioInput scenario;
  /// Name of a fabric or an offer.
  std::string fabric;
  /// Simulation budget of the search, as an approximate run time on two cores.
  Duration budget = seconds(60);
  /// Wall-clock limit of the search. Default: four times `budget`, and at least 120 s.
  std::optional<Duration> timeout;
  /// Keys, or key prefixes, that the search must not change.
  std::vector<std::string> fixed_keys;
  ConfigurationOptions configuration;
  RunOptions run_options;
};

struct TuneResult : CommandResult {
  Scenario scenario;
  tune::TuneResult tuning;
  /// Configuration files of the tuned fabric. The last file is a scenario fragment.
  std::vector<formats::QosFileText> files;
  /// Directory that contains `files`. Empty if they were not written.
  std::filesystem::path output_directory;
};

TuneResult run_request(const TuneRequest& request, const RunContext& context = {});
std::string format_text(const TuneResult& result);
std::string format_json(const TuneResult& result);

}  // namespace fabricast::api
