#include <fabricast/audit.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_audit_flags(FlagSet& flags, api::AuditRequest& request) {
  flags.add_repeated_flag(
      {"config", "FILE",
       "Files of one NIC-to-switch path: SONiC, Cumulus NVUE, Junos, NX-OS, EOS, mlnx_qos, NCCL variables"},
      request.config_files);
  audit::AuditOverrides& overrides = request.overrides;
  flags.add_value_flag({"--dscp", "N", "DSCP of the hosts' RoCE traffic; default: from the files"},
                       overrides.dscp);
  flags.add_value_flag({"--link-rate", "400Gb/s", "Rate of every port"}, overrides.link_rate);
  flags.add_value_flag({"--cable-length", "100m", "Longest cable on a switch port"},
                       overrides.switch_cable_length);
  flags.add_value_flag({"--host-cable-length", "5m", "Longest cable on a NIC port"},
                       overrides.host_cable_length);
  add_scenario_flags(flags, request.scenario, "--scenario");
  add_job_flags(flags, request.scenario);
  flags.add_value_flag(
      {"--fabric", "NAME",
       "With a scenario: fabric for the settings that the files omit; default: the first with PFC"},
      request.fabric);
  add_engine_flag(flags, request.engine);
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_audit_command() {
  return make_command("audit", "Check the RoCE configuration of switches, NICs and NCCL", bind_audit_flags);
}

}  // namespace fabricast::cli
