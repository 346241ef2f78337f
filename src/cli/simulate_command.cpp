#include <fabricast/simulate.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_simulate_flags(FlagSet& flags, api::SimulateRequest& request) {
  auto& source = std::get<api::ScenarioSource>(request.scenario);
  add_scenario_flags(flags, source);
  add_job_flags(flags, source);
  add_fabric_flag(flags, request.fabric);
  add_engine_flag(flags, request.engine);
  add_run_flags(flags, request.run_options);

  flags.start_help_group("Explanation (each flag but --no-explain repeats the simulation)");
  flags.add_boolean_flag("--no-explain", "Omit the explanation, and record no telemetry",
                         request.skip_explanation);
  flags.add_boolean_flag("--explain", "Trace the packets of the slowest flows at each hop",
                         request.trace_slow_flows);
  flags.add_value_flag({"--perfetto", "FILE.json", "Write a Perfetto timeline of ranks, flows and queues"},
                       request.perfetto_file);
  flags.add_value_flag({"--report", "FILE.html", "Write a page with a heat map, rates, queues and latencies"},
                       request.html_file);
  flags.add_value_flag({"--csv", "NAME", "Write NAME-flows.csv and NAME-links.csv"}, request.csv_prefix);

  flags.start_help_group("With --engine packet");
  flags.add_boolean_flag("--all-links", "Report every link that carried traffic", request.include_all_links);
  flags.add_value_flag({"--pcap", "FILE", "Capture the packets of --link, for Wireshark"}, request.pcap_file);
  flags.add_value_flag({"--snaplen", "BYTES", "Bytes to capture of each packet; default: all"},
                       request.snap_length);
  flags.add_value_flag(
      {"--variables", "FILE", "Write the congestion control variables of the NIC on --link, as CSV"},
      request.variables_file);
  flags.add_value_flag(
      {"--link", "A[:B]", "Link to record, such as nic3 or leaf0:spine1; default: the first NIC that sends"},
      request.link);
}

}  // namespace

Command make_simulate_command() {
  return make_command("simulate", "Run the jobs on one fabric and break down their time",
                      bind_simulate_flags);
}

}  // namespace fabricast::cli
