// The `simulate` command: runs the jobs on one fabric and breaks down their time.
#pragma once

#include <fabricast/scenario.hpp>

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/simulate/simulate.hpp"

namespace fabricast::api {

/// Output files are written if the job finishes. A packet capture is also written if the job stalls.
struct SimulateRequest {
  ScenarioInput scenario;
  /// Name of a fabric or an offer.
  std::string fabric;
  /// Simulation engine. Default: the flow engine.
  std::optional<sim::EngineKind> engine;
  RunOptions run_options;

  /// Skips the explanation and its telemetry. Cannot be combined with `trace_slow_flows`, `perfetto_file`,
  /// `html_file` or `csv_prefix`.
  bool skip_explanation = false;
  /// Traces the packets of the slowest flows at each hop.
  bool trace_slow_flows = false;
  std::optional<std::filesystem::path> perfetto_file;
  std::optional<std::filesystem::path> html_file;
  /// Path prefix of the CSV tables: "run" produces run-flows.csv and run-links.csv, and a directory receives
  /// flows.csv and links.csv.
  std::optional<std::string> csv_prefix;

  // `include_all_links`, `pcap_file`, `snap_length`, `variables_file` and `link` require `engine` to be
  // EngineKind::Packet.
  bool include_all_links = false;
  std::optional<std::filesystem::path> pcap_file;
  /// Maximum number of bytes captured per packet. Default: the entire packet.
  std::optional<int> snap_length;
  /// CSV file for the congestion control variables of the NIC on `link`.
  std::optional<std::filesystem::path> variables_file;
  /// The link to record, such as "nic3" or "leaf0:spine1". Empty selects the first NIC that sends.
  std::string link;
};

struct SimulateResult : CommandResult {
  Scenario scenario;
  simulate::SimulateAnalysis simulation;
};

SimulateResult run_request(const SimulateRequest& request, const RunContext& context = {});
std::string format_text(const SimulateResult& result);
std::string format_json(const SimulateResult& result);

}  // namespace fabricast::api
