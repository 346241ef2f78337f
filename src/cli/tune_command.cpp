#include <fabricast/tune.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_tune_flags(FlagSet& flags, api::TuneRequest& request) {
  auto& source = std::get<api::ScenarioSource>(request.scenario);
  add_scenario_flags(flags, source);
  add_job_flags(flags, source);
  add_fabric_flag(flags, request.fabric);
  flags.add_value_flag(
      {"--budget", "TIME", "Amount of simulation, as its approximate time on two cores; default: 60s"},
      request.budget);
  flags.add_value_flag(
      {"--stop-after", "TIME", "Wall-clock timeout of the search; default: 4 x the budget, at least 120s"},
      request.timeout);
  flags.add_list_flag(
      {"--keep", "A,B", "Fabric keys or key prefixes to hold fixed, such as load_balancing or dcqcn"},
      request.fixed_keys);
  add_configuration_flags(flags, request.configuration);
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_tune_command() {
  return make_command("tune", "Search for the fabric settings that minimize job time", bind_tune_flags);
}

}  // namespace fabricast::cli
