#include <fabricast/validate.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_validate_flags(FlagSet& flags, api::ValidateRequest& request) {
  flags.add_repeated_flag({"group", "GROUP|FILE",
                           "Group such as collectives or training, or a file of measured runs; default: all"},
                          request.groups);
  flags.add_boolean_flag("--points", "List every data point", request.list_points);
  flags.add_value_flag({"--plot", "FILE", "Plot predicted against measured values, as SVG"},
                       request.plot_file);
  flags.add_boolean_flag(
      "--refit", "Cross-validate the fitted constants, leaving out one source at a time; takes minutes",
      request.refit);
  flags.add_repeated_flag({"--set", "SECTION.KEY=VALUE",
                           "Override a key in every run, such as stack.megatron-core.kernel_gap=4us"},
                          request.overrides);
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_validate_command() {
  return make_command("validate", "Report the model's error against published measurements",
                      bind_validate_flags);
}

}  // namespace fabricast::cli
