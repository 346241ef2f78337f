#include "sim/simulation.hpp"

#include <algorithm>
#include <format>
#include <memory>

#include "base/option_reference.hpp"
#include "engine/core/run_recorder.hpp"
#include "engine/flow/flow_engine.hpp"
#include "engine/packet/packet_engine_factory.hpp"
#include "sim/host_limits.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::sim {
namespace {

bool is_time_varying_fault(const FaultSpec& fault) {
  return fault.start_time || fault.start_window || fault.duration || fault.flap_period;
}

JobSimulationResult make_job_simulation_result(const JobModel& model,
                                               const workload::IterationStats& iterations,
                                               engine::SourceResult source_result) {
  JobSimulationResult result{iterations.get_mean_time(), source_result.crossed_fabric,
                             std::move(source_result.communicator_sets), iterations,
                             model.get_steps_per_iteration()};
  for (engine::CommunicatorSetTotals& communicator_set : result.communicator_sets)
    communicator_set.busy_time = communicator_set.busy_time / result.steps_per_iteration.value_or(1) /
                                 iterations.simulated_iteration_count;
  return result;
}

}  // namespace

Simulation::Simulation(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                       RunSettings settings)
    : scenario_(scenario),
      fabric_(fabric),
      network_(network),
      settings_(std::move(settings)),
      cluster_(std::make_shared<SimulatedCluster>(scenario,
                                                  apply_host_limits(fabric, scenario.cluster.server),
                                                  network.design.get_hints(), settings_.seed)),
      planner_({cluster_->server, scenario.cluster.library, scenario.nccl,
                fabric.in_switch_reduction && scenario.nccl.collnet_enable.value_or(true),
                fabric.host_stack.plugin}) {
  if (const double fraction = cluster_->server.nic_rate / scenario.cluster.server.nic_rate; fraction < 1)
    cluster_->limited_topology = network.topology.copy_with_scaled_nic_rates(fraction);
  if (fabric.is_instant)
    settings_.zero_cost_scope = std::max(settings_.zero_cost_scope, engine::FreeCommunication::AcrossFabric);
  if (fabric.cube_side && (settings_.engine == EngineKind::Packet || settings_.engine_factory)) {
    throw InputError(
        {refer_to_option("engine") + " packet"},
        std::format("fabric '{}' has no packet model: its link layer is not public", fabric.name),
        "use the flow engine, which is the default, without " + refer_to_option("verify"));
  }
  fault_plan_ = plan_faults(scenario, fabric, network, settings_.seed,
                            get_effective_reroute_time(fabric, settings_.engine), settings_.fault_filter);
  if (settings_.zero_cost_scope != engine::FreeCommunication::None || settings_.engine_factory)
    fault_plan_.link_events.clear();
}

/// Returns false if `zero_cost_scope` is set, even with EngineKind::Packet, because zero-cost communication
/// sends no packets.
bool Simulation::uses_packet_engine() const {
  return settings_.engine == EngineKind::Packet &&
         settings_.zero_cost_scope == engine::FreeCommunication::None;
}

std::unique_ptr<engine::Engine> Simulation::make_engine(const engine::SimulationContext& context,
                                                        const engine::SimulationContext& fault_free_context,
                                                        engine::RunRecorder* recorder) const {
  if (settings_.engine_factory) return settings_.engine_factory(context);
  if (uses_packet_engine()) {
    const auto on_packets_delivered = [this](std::int64_t packets) {
      if (settings_.progress && settings_.expected_packet_count > 0)
        settings_.progress(std::min(1.0, static_cast<double>(packets) / settings_.expected_packet_count));
    };
    return engine::make_packet_engine(
        context, {.thread_count = settings_.thread_count,
                  .min_tail_latency = scenario_.cluster.library.launch_latency,
                  .has_warm_connections = settings_.connection_state != engine::InitialConnectionState::New,
                  .trace_config = settings_.trace_config,
                  .on_progress = on_packets_delivered,
                  .recorder = recorder});
  }
  const bool uses_probes =
      scenario_.flow.probes_enabled && settings_.zero_cost_scope == engine::FreeCommunication::None;
  return engine::make_flow_engine(
      context, scenario_.flow, uses_probes ? &network_.probe_cache->get_probe(fault_free_context) : nullptr,
      settings_.connection_state, recorder);
}

std::vector<engine::SourceResult> Simulation::run_work_sources(std::span<workload::WorkSource* const> sources,
                                                               std::vector<int> priorities,
                                                               SimulationResult& result) {
  const network::Topology& topology =
      cluster_->limited_topology ? *cluster_->limited_topology : network_.topology;
  std::unique_ptr<engine::NetworkState> network_state;
  if (!fault_plan_.link_events.empty())
    network_state =
        std::make_unique<engine::NetworkState>(topology, *network_.routes, fault_plan_.link_events);
  const auto make_context = [&](const network::Routes& routes, engine::NetworkState* dynamic_state) {
    return engine::SimulationContext{cluster_->placement,
                                     topology,
                                     routes,
                                     fabric_,
                                     scenario_.nccl,
                                     scenario_.network.packet_loss_fraction,
                                     settings_.seed,
                                     scenario_.network.get_cable_delay(),
                                     dynamic_state,
                                     scenario_.flow.packet_time_ratio};
  };
  const engine::SimulationContext fault_free_context = make_context(*network_.routes, nullptr);
  const engine::SimulationContext context =
      network_state ? make_context(network_state->get_routes(), network_state.get()) : fault_free_context;
  const std::unique_ptr<engine::RunRecorder> recorder =
      settings_.records_telemetry ? std::make_unique<engine::RunRecorder>(topology, settings_.telemetry_focus,
                                                                          settings_.telemetry_limits)
                                  : nullptr;
  std::vector<engine::SourceResult> source_results;
  try {
    const std::unique_ptr<engine::Engine> engine = make_engine(context, fault_free_context, recorder.get());
    source_results = engine::run_sources(
        sources, *engine, cluster_->placement, planner_,
        {settings_.zero_cost_scope, uses_packet_engine() ? ProgressCallback() : settings_.progress,
         std::move(priorities), fault_plan_.stragglers, recorder.get()});
    result.network = engine->finish_run();
  } catch (const StallError& stall) {
    if (!network_state) throw;
    std::string message = std::format("on {}, {}", fabric_.name, stall.what());
    for (const std::string& fault : fault_plan_.fault_descriptions) message += "\n  fault: " + fault;
    throw StallError(message);
  }
  if (recorder) {
    result.recording = std::make_shared<RunRecording>(
        RunRecording{std::move(recorder->get_telemetry()), context, cluster_, std::move(network_state)});
  }
  return source_results;
}

SimulationResult Simulation::run(std::span<const PreparedJob> jobs, const CoScheduleOptions& co_schedule) {
  network::RankPlacement& placement = cluster_->placement;
  // Skip allocation with circuit switches, which connect any set of cubes as if they were adjacent.
  if (!jobs.empty() && jobs.front().allocation_requests && placement.get_hints().torus == nullptr)
    placement.set_rank_mapping(
        allocate_gpus(scenario_.cluster, *jobs.front().allocation_requests, settings_.seed));
  // Raise `connection_state` from New to Idle if any job is in steady state, since its connections are
  // already established.
  if (settings_.connection_state == engine::InitialConnectionState::New &&
      std::ranges::any_of(jobs, &PreparedJob::is_steady_state))
    settings_.connection_state = engine::InitialConnectionState::Idle;

  const bool models_contention =
      settings_.zero_cost_scope == engine::FreeCommunication::None && !settings_.engine_factory;
  std::vector<std::size_t> active_jobs;
  std::vector<workload::JobSchedule> schedules;
  std::vector<std::unique_ptr<JobRun>> job_runs;
  std::vector<int> priorities;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (co_schedule.is_idle && co_schedule.is_idle(index)) continue;
    const PreparedJob& job = jobs[index];
    const bool follows_schedule = job.spec != nullptr && !co_schedule.steady_state;
    active_jobs.push_back(index);
    job_runs.push_back(
        job.model->create_run({job.first_rank, job.gpu_count, fabric_, placement, settings_, fault_plan_}));
    schedules.push_back(
        {[job_run = job_runs.back().get()] { return job_run->create_source(); },
         follows_schedule ? job.spec->arrival_time : Duration(), models_contention && job.is_repeating(),
         follows_schedule ? job.spec->lifetime : std::nullopt, co_schedule.min_iteration_count});
    priorities.push_back(job.spec != nullptr ? job.spec->traffic_class.value_or(-1) : -1);
  }
  for (const BackgroundTraffic& background : co_schedule.background_traffic) {
    schedules.push_back({[&placement, &background] { return background.make_source(placement); },
                         {},
                         models_contention && background.is_repeating});
    priorities.push_back(background.traffic_class.value_or(-1));
  }

  workload::MultiJobScheduler scheduler(std::move(schedules),
                                        std::ranges::none_of(scenario_.faults, is_time_varying_fault));
  SimulationResult result{.jobs = std::vector<JobSimulationResult>(jobs.size()),
                          .fault_descriptions = fault_plan_.fault_descriptions};
  auto source_results = run_work_sources(scheduler.get_sources(), priorities, result);
  result.simulated_time = scheduler.get_simulated_time();
  for (std::size_t tenant = 0; tenant < active_jobs.size(); ++tenant) {
    const std::size_t index = active_jobs[tenant];
    result.jobs[index] = make_job_simulation_result(*jobs[index].model, scheduler.get_iteration_stats(tenant),
                                                    std::move(source_results[tenant]));
    job_runs[tenant]->collect_result(scheduler.get_last_source(tenant), result.jobs[index]);
  }
  for (std::size_t background = 0; background < co_schedule.background_traffic.size(); ++background)
    result.background_times.push_back(
        scheduler.get_iteration_stats(active_jobs.size() + background).get_mean_time());
  return result;
}

engine::NetworkTotals Simulation::run(workload::WorkSource& source) {
  SimulationResult result;
  run_work_sources(std::array{&source}, {}, result);
  return std::move(result.network);
}

Duration Simulation::simulate_flow(const workload::Flow& flow) {
  workload::TrafficSource source({flow});
  SimulationResult result;
  return run_work_sources(std::array<workload::WorkSource*, 1>{&source}, {}, result)
      .front()
      .finish_time.get_elapsed();
}

const workload::AlgorithmSelection& Simulation::select_algorithm(const CollectiveSpec& collective,
                                                                 int rank_count) {
  std::vector<network::GpuId> gpus(rank_count);
  for (int rank = 0; rank < rank_count; ++rank) gpus[rank] = cluster_->placement.get_gpu(rank);
  return planner_.plan_collective(collective.op, collective.size,
                                  workload::GpuGroup(cluster_->placement, gpus).get_shape(),
                                  collective.routing);
}

bool is_seed_dependent(const Scenario& scenario, const Fabric& fabric, const design::Network& network) {
  if (has_random_faults(scenario)) return true;
  if (!network.design.has_multiple_switches()) return false;
  return fabric.uses_path_hashing() || scenario.network.placement == PlacementKind::Scattered ||
         std::ranges::any_of(scenario.jobs, [](const JobSpec& job) {
           return job.find_flow_list() == nullptr &&
                  (job.kind == JobKind::Traffic || job.placement == PlacementKind::Scattered);
         });
}

}  // namespace fabricast::sim
