#include <fabricast/simulate.hpp>

#include <format>
#include <optional>

#include "api/execution.hpp"
#include "api/explanation_files.hpp"
#include "api/options.hpp"
#include "api/output_files.hpp"
#include "api/scenario_input.hpp"
#include "formats/capture/pcap_writer.hpp"
#include "formats/capture/variables_csv_writer.hpp"
#include "report/simulate/simulate_report.hpp"

namespace fabricast::api {
namespace {

void validate_simulate_request(const SimulateRequest& request) {
  const OptionPresence pcap{"pcap", request.pcap_file.has_value()};
  const OptionPresence variables{"variables", request.variables_file.has_value()};
  for (const auto& [option_name, is_set] :
       {pcap, variables, OptionPresence{"all_links", request.include_all_links}}) {
    if (is_set && request.engine != sim::EngineKind::Packet)
      throw InputError(locate_option(option_name), "the flow engine does not simulate packets",
                       std::format("add {} packet", refer_to_option("engine")));
  }
  if (!request.link.empty() && !pcap.is_set && !variables.is_set)
    throw InputError(
        locate_option("link"), "nothing is recorded on the link",
        std::format("add {} FILE or {} FILE", refer_to_option("pcap"), refer_to_option("variables")));
  require_option({"snaplen", request.snap_length.has_value()}, pcap);
  validate_range("snaplen", request.snap_length, 0, 1 << 20);
  reject_conflicting_options({"no_explain", request.skip_explanation},
                             {{"explain", request.trace_slow_flows},
                              {"perfetto", request.perfetto_file.has_value()},
                              {"report", request.html_file.has_value()},
                              {"csv", request.csv_prefix.has_value()}});
  validate_html_path("report", request.html_file);
}

void require_frame_format(const Fabric& fabric) {
  if (fabric.framing.format != FrameFormat::None) return;
  throw InputError(locate_option("pcap"),
                   std::format("fabric {} has no frame_format to encode its packets", fabric.name),
                   std::format("use {}, or capture their sizes and times under other headers with {} "
                               "fabric.{}.frame_format=uet",
                               refer_to_option("variables"), refer_to_option("set"), fabric.name));
}

simulate::SimulateOptions make_simulate_options(const SimulateRequest& request,
                                                const ExplanationFiles& explanation_files) {
  using enum simulate::ExplainLevel;
  simulate::SimulateOptions options{.include_all_links = request.include_all_links};
  if (!request.link.empty()) options.link_name = request.link;
  options.export_flag = explanation_files.get_first_option_placeholder();
  if (!options.export_flag.empty()) {
    options.explain_level = FileExport;
  } else if (!request.skip_explanation) {
    options.explain_level = request.trace_slow_flows ? PacketTracing : Summary;
  }
  return options;
}

void run_simulation(const SimulateRequest& request, const RunContext& context, SimulateResult& result) {
  validate_simulate_request(request);
  const sim::StudyOptions study_options = make_study_options(context, request.run_options, request.engine);
  LoadedScenario loaded = resolve_fabric_scenario(request.scenario, request.fabric, result.warnings);
  result.scenario = std::move(loaded.scenario);
  const Fabric& fabric = get_fabric(result.scenario, request.fabric);

  OutputFiles outputs(loaded.input_paths);
  std::optional<formats::PcapWriter> pcap;
  std::optional<formats::VariablesCsvWriter> csv;
  if (request.pcap_file) {
    require_frame_format(fabric);
    pcap.emplace(outputs.open_file(locate_option("pcap"), *request.pcap_file), fabric,
                 request.snap_length.value_or(0));
  }
  if (request.variables_file)
    csv.emplace(outputs.open_file(locate_option("variables"), *request.variables_file));
  ExplanationFiles explanation_files(request, outputs);
  simulate::SimulateOptions options = make_simulate_options(request, explanation_files);
  if (pcap) options.packet_observer = &*pcap;
  if (csv) options.congestion_observer = &*csv;

  try {
    result.simulation =
        simulate::simulate_scenario(result.scenario, fabric, study_options, result.warnings, options);
  } catch (const StallError&) {
    if ((pcap && pcap->get_frame_count() > 0) || (csv && csv->get_row_count() > 0)) outputs.commit_files();
    throw;
  }
  explanation_files.write_files(result);
  outputs.commit_files();
  const std::string& link = result.simulation.observed_link;
  if (pcap && pcap->get_frame_count() == 0)
    result.warnings.add(locate_option("pcap"), std::format("no packet traversed {}", link));
  if (csv && csv->get_row_count() == 0)
    result.warnings.add(locate_option("variables"),
                        std::format("the NIC on {} received no acknowledgement", link));
}

}  // namespace

SimulateResult run_request(const SimulateRequest& request, const RunContext& context) {
  return compute_result<SimulateResult>(
      context, [&](SimulateResult& result) { run_simulation(request, context, result); });
}

std::string format_text(const SimulateResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_text_report(result.scenario, result.simulation));
}

std::string format_json(const SimulateResult& result) {
  return substitute_report_placeholders(result,
                                        report::format_json_report(result.simulation, result.warnings));
}

}  // namespace fabricast::api
