#include "analysis/simulate/simulate.hpp"

#include <algorithm>
#include <format>

#include "analysis/simulate/simulate_time_shared.hpp"
#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "sim/mechanism_warnings.hpp"
#include "sim/packet_tasks.hpp"
#include "sim/packet_warnings.hpp"
#include "sim/parallelism_search.hpp"
#include "sim/warnings.hpp"

namespace fabricast::simulate {
namespace {

/// Maximum packet count of a run that is repeated automatically with packet tracing; the repeat takes under
/// 0.1 s.
constexpr double kMaxAutoTracedPacketCount = 50'000;

engine::TraceConfig start_packet_trace(const SimulateOptions& simulate_options,
                                       const network::Topology& topology, network::NicId first_sender) {
  if (simulate_options.packet_observer == nullptr && simulate_options.congestion_observer == nullptr)
    return {};
  if (!first_sender.is_valid()) {
    throw InputError({refer_to_option(simulate_options.packet_observer != nullptr ? "pcap" : "variables")},
                     "no packet crosses the fabric, so there is nothing to record",
                     "use more GPUs than one scale-up domain holds, on a fabric that is not ideal");
  }
  const network::LinkId link =
      simulate_options.link_name
          ? network::resolve_link_name(topology, *simulate_options.link_name, {refer_to_option("link")})
          : topology.get_port_links(first_sender).first;
  // Node IDs are ordered as NICs, NIC-internal switches, then switches, so the lower ID is the link's NIC end
  // if it has one.
  network::NodeId nic = std::min(topology.get_link(link).from, topology.get_link(link).to);
  if (topology.is_nic_internal_switch(nic)) nic = network::NodeId(nic.get_index() - topology.get_nic_count());
  if (simulate_options.congestion_observer != nullptr && !topology.is_nic(nic)) {
    throw InputError({refer_to_option("variables")},
                     std::format("{} joins two switches, and congestion control runs in NICs",
                                 *simulate_options.link_name),
                     std::format("give a NIC, as in {} {}", refer_to_option("link"),
                                 topology.get_node_name(network::to_node_id(first_sender))));
  }
  for (engine::Observer* observer :
       {simulate_options.packet_observer, simulate_options.congestion_observer}) {
    if (observer != nullptr) observer->on_start(topology);
  }
  return {simulate_options.packet_observer, link, simulate_options.congestion_observer,
          network::NicId(nic.get_index())};
}

design::NetworkDesign design_simulated_network(const Scenario& scenario, const Fabric& fabric,
                                               Warnings& warnings) {
  const StorageSettings& storage = scenario.storage;
  if (!storage.enabled || storage.network != StorageNetwork::Compute)
    return design::design_network(scenario, fabric, warnings);
  return design::design_storage(scenario, fabric, storage.network, warnings).network;
}

/// Warns about each fault that may begin after the throughput measurement of a serving job ends.
void warn_late_faults(const Scenario& scenario, std::span<const sim::PreparedJob> jobs,
                      const sim::SimulationResult& result, Warnings& warnings) {
  if (std::ranges::none_of(jobs,
                           [](const sim::PreparedJob& job) { return job.model->is_throughput_based(); }))
    return;
  for (const FaultSpec& fault : scenario.faults) {
    if (fault.start_time.value_or(Duration()) + fault.start_window.value_or(Duration()) <=
        result.simulated_time)
      continue;
    const char* key = fault.start_window ? "within" : "at";
    warnings.add(fault.origins.get_location(key),
                 std::format("serving was measured for {}, and this fault may begin later; remove {} to "
                             "simulate the job with the fault",
                             format_quantity(result.simulated_time), key));
  }
}

std::string format_long_run_advice(const Scenario& scenario, std::size_t job_count) {
  const bool has_auxiliary_runs = job_count > 1 || !scenario.faults.empty() || scenario.storage.enabled;
  const char* auxiliary_runs_note =
      "Further runs, each at least as long, measure the cost of other jobs, faults or storage. ";
  return std::format("{}{}", has_auxiliary_runs ? auxiliary_runs_note : "", sim::kFlowEngineAdvice);
}

}  // namespace

SimulateAnalysis simulate_scenario(const Scenario& scenario, const Fabric& fabric,
                                   const sim::StudyOptions& options, Warnings& warnings,
                                   const SimulateOptions& simulate_options) {
  if (std::ranges::any_of(scenario.jobs,
                          [](const JobSpec& job) { return job.gpu_hour_fraction.has_value(); }))
    return simulate_time_shared_jobs(scenario, fabric, options, warnings, simulate_options);
  const StorageSettings& storage = scenario.storage;
  const design::Network network(design_simulated_network(scenario, fabric, warnings));
  design::warn_unused_storage_keys(storage, warnings);
  const network::Topology& topology = network.topology;
  sim::warn_unused_settings(scenario, std::array{&fabric}, std::nullopt, warnings);
  const sim::ParallelismSearch parallelism_search(
      scenario, network, sim::get_shortlist_length(scenario.cluster), options, warnings);
  const bool uses_packet_engine = options.engine == sim::EngineKind::Packet;
  const bool needs_explanation = simulate_options.explain_level != ExplainLevel::Off;
  const bool reuses_search = !uses_packet_engine && scenario.faults.empty();
  const sim::ParallelismSelection selection = parallelism_search.select_parallelism(
      fabric, network, needs_explanation && reuses_search ? std::optional(options.seed) : std::nullopt);
  const std::vector<sim::PreparedJob> jobs = parallelism_search.make_jobs(selection.option_indices);

  SimulateAnalysis result{fabric.name, options.engine, network.design};
  sim::SimulationResult simulation_result;
  const auto run_simulation = [&](sim::RunSettings settings) {
    settings.records_telemetry = needs_explanation;
    simulation_result = sim::Simulation(scenario, fabric, network, std::move(settings)).run(jobs);
  };
  // Repeats the run with telemetry focused on the links and flows that the first explanation identified.
  const auto rerun_with_focus = [&](sim::RunSettings settings) {
    settings.records_telemetry = true;
    settings.telemetry_focus = explain::explain_run(simulation_result).focus;
    result.explanations = {
        explain::explain_run(sim::Simulation(scenario, fabric, network, std::move(settings)).run(jobs))};
  };
  if (uses_packet_engine) {
    const sim::PacketRunEstimate estimate =
        sim::estimate_packet_run(scenario, fabric, network, jobs, options.seed);
    const engine::TraceConfig trace_config =
        start_packet_trace(simulate_options, topology, estimate.first_sender_nic);
    if (trace_config.link.is_valid())
      result.observed_link = network::format_link_name(topology, trace_config.link);
    const sim::PacketTask task{scenario, fabric, network, estimate, [&](sim::RunSettings settings) {
                                 settings.trace_config = trace_config;
                                 run_simulation(std::move(settings));
                               }};
    sim::run_packet_tasks({&task, 1}, options, format_long_run_advice(scenario, jobs.size()));
    if (simulate_options.explain_level > ExplainLevel::Summary ||
        (needs_explanation && estimate.packet_count <= kMaxAutoTracedPacketCount)) {
      const sim::PacketTask focus_task{scenario, fabric, network, estimate, rerun_with_focus};
      sim::run_packet_tasks({&focus_task, 1}, options,
                            "This second run traces the slowest flows and the hottest links.");
    }
  }

  BaselineRuns baselines{.seed = options.seed};
  // The baselines are fast, so only the main run reports progress.
  sim::run_tasks(1 + BaselineRuns::kRunCount, {options.seed, options.thread_count},
                 [&](int task, const sim::ProgressCallback& unused) {
                   if (task > 0) return baselines.run_baseline(task - 1, scenario, network, jobs, unused);
                   if (uses_packet_engine) return;
                   if (const sim::SimulationResult* cached_result =
                           reuses_search ? selection.find_run(options.seed) : nullptr) {
                     simulation_result = *cached_result;
                     return;
                   }
                   run_simulation({options.seed, engine::FreeCommunication::None, options.progress});
                 });
  if (!uses_packet_engine && simulate_options.explain_level == ExplainLevel::FileExport)
    rerun_with_focus({.seed = options.seed, .progress = options.progress});
  if (needs_explanation && result.explanations.empty())
    result.explanations.push_back(explain::explain_run(simulation_result));
  // Frees the telemetry before the auxiliary runs.
  simulation_result.recording.reset();
  result.jobs = build_job_results(jobs, {&simulation_result, 1}, baselines);
  sim::warn_flow_engine_limitations(scenario, fabric, simulation_result.network, warnings);
  warn_late_faults(scenario, jobs, simulation_result, warnings);
  if (!scenario.faults.empty())
    result.fault_effects = compute_fault_effects(scenario, fabric, network, jobs, simulation_result, options);
  result.tenant_effects =
      compute_tenant_effects(scenario, fabric, network, jobs, simulation_result, options, warnings);
  if (storage.enabled) {
    std::vector<Duration> step_times(jobs.size());
    std::ranges::transform(result.jobs, step_times.begin(), &JobResult::time);
    result.storage_effects =
        compute_storage_effects(scenario, fabric, storage.network, jobs, step_times, options, warnings);
  }
  result.simulated_time = simulation_result.simulated_time;
  result.network_totals = std::move(simulation_result.network);
  const JobResult& longest_job = *std::ranges::max_element(result.jobs, {}, &JobResult::time);
  engine::NetworkTotals per_step_totals{.payload_bytes = result.network_totals.payload_bytes};
  if (jobs.size() > 1 || longest_job.iteration_stats.simulated_iteration_count > 1 ||
      jobs.front().model->is_throughput_based())
    per_step_totals.payload_bytes *= longest_job.time / std::max(result.simulated_time, Duration(1));
  result.host_cpu = compute_host_cpu_usage(scenario.cluster, fabric, result.jobs, per_step_totals);
  if (const auto& packets = result.network_totals.packets)
    result.links = simulate_options.include_all_links ? design::get_all_named_links(topology, *packets)
                                                      : design::select_top_links(topology, *packets);
  sim::warn_packet_anomalies(fabric, topology, result.network_totals, longest_job.time,
                             longest_job.exposed_fabric_time, warnings);
  return result;
}

}  // namespace fabricast::simulate
