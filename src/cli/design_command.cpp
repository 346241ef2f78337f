#include <fabricast/design.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_design_flags(FlagSet& flags, api::DesignRequest& request) {
  auto& source = std::get<api::ScenarioSource>(request.scenario);
  add_scenario_flags(flags, source);
  add_job_flags(flags, source);
  add_fabric_flag(flags, request.fabric);
  add_price_flags(flags, source);
  flags.add_value_flag({"--parts", "FILE", "Write the bill of materials, as CSV"}, request.parts_file);
  flags.add_value_flag({"--cables", "FILE", "Write the port-to-port cabling plan, as CSV"},
                       request.cables_file);
  flags.add_value_flag({"--grow-to", "N", "Plan the expansion to this number of GPUs"},
                       request.target_gpu_count);
  add_export_flags(flags, request.network_export);
}

}  // namespace

Command make_design_command() {
  return make_command("design", "Size one network, and list its parts and cables", bind_design_flags);
}

}  // namespace fabricast::cli
