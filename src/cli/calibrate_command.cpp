#include <fabricast/calibrate.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_calibrate_flags(FlagSet& flags, api::CalibrateRequest& request) {
  flags.add_repeated_flag({"logs", "LOG", "Output of nccl-tests, perftest or OSU, all from one cluster"},
                          request.log_files);
  flags.add_value_flag({"--fabric", "NAME", "Base fabric; default: the first in the catalog"},
                       request.fabric);
  flags.add_value_flag(
      {"--name", "NAME", "Name of the fitted fabric; default: my- followed by the base fabric's name"},
      request.entry_name);
  flags.add_value_flag({"-o,--output", "FILE", "Write the fitted catalog entries, as TOML"},
                       request.output_file);
  flags.add_boolean_flag("--force", "Replace FILE even if fabricast did not generate it, or it was edited",
                         request.force);
  flags.add_value_flag({"--collective", "NAME", "Collective of the runs whose log does not name it"},
                       request.collective);
  add_scenario_flags(flags, request.scenario, "--scenario");
  add_engine_flag(flags, request.engine);
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_calibrate_command() {
  return make_command("calibrate", "Fit the model to the benchmark logs of a cluster", bind_calibrate_flags);
}

}  // namespace fabricast::cli
