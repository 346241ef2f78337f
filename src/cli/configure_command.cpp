#include <fabricast/configure.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_configure_flags(FlagSet& flags, api::ConfigureRequest& request) {
  add_scenario_flags(flags, std::get<api::ScenarioSource>(request.scenario));
  add_fabric_flag(flags, request.fabric);
  add_configuration_flags(flags, request.configuration);
}

}  // namespace

Command make_configure_command() {
  return make_command("configure", "Generate switch, NIC and NCCL configuration for a RoCE fabric",
                      bind_configure_flags);
}

}  // namespace fabricast::cli
