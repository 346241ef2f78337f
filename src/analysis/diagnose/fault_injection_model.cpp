#include "analysis/diagnose/fault_injection_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "network/congestion/congestion_registry.hpp"
#include "network/topology/link_names.hpp"
#include "sim/host_limits.hpp"
#include "sim/simulation.hpp"
#include "workload/traffic/collective_job.hpp"

namespace fabricast::diagnose {
namespace {

constexpr int kHashSeedCount = 3;
/// Number of seeds for a packet loss hypothesis. Retransmission timeouts are rare and long, so one seed does
/// not estimate the mean time that nccl-tests prints.
constexpr int kLossSeedCount = 4;

bool causes_packet_loss(const ParameterizedHypothesis& hypothesis) {
  return (hypothesis.fault == FaultHypothesis::Corruption || hypothesis.fault == FaultHypothesis::NoPfc) &&
         hypothesis.severity > 0;
}

/// True if `fault` is simulated with kHashSeedCount seeds when paths depend on the seed. For other faults,
/// the fitted severity absorbs the noise of a single seed.
bool depends_on_path_selection(FaultHypothesis fault) {
  const RootCause cause = to_root_cause(fault);
  return cause == RootCause::Healthy || cause == RootCause::HashCollisions || cause == RootCause::Placement;
}

PredictedTime aggregate_seed_times(const std::vector<double>& times, bool use_arithmetic_mean) {
  const auto count = static_cast<double>(times.size());
  double mean = 0;
  double mean_log = 0;
  for (const double time : times) {
    mean += time / count;
    mean_log += std::log(time) / count;
  }
  double variance = 0;
  for (const double time : times)
    variance += std::pow(use_arithmetic_mean ? time / mean - 1 : std::log(time) - mean_log, 2) /
                std::max(1.0, count - 1);
  return {use_arithmetic_mean ? std::log(mean) : mean_log,
          std::sqrt(use_arithmetic_mean ? variance / count : variance)};
}

sim::SimulationResult run_benchmark_call(const Scenario& scenario, const Fabric& fabric,
                                         const design::Network& network, const BenchmarkCall& call,
                                         std::uint64_t seed) {
  const sim::PreparedJob job{
      .gpu_count = call.rank_count,
      .model = sim::make_collective_model({call.collective, call.message_size}, call.rank_count)};
  return sim::Simulation(scenario, fabric, network,
                         {.seed = seed, .connection_state = engine::InitialConnectionState::Active})
      .run({&job, 1});
}

double get_call_seconds(const sim::SimulationResult& result) {
  return to_seconds(std::max(Duration(1), result.jobs.front().time));
}

Scenario apply_nccl_override(Scenario scenario, const Fabric& fabric, NcclOverride nccl_override) {
  if (nccl_override == NcclOverride::NoGpuDirect) scenario.cluster.server.gpudirect = false;
  if (nccl_override == NcclOverride::ManyQueuePairs && fabric.host_stack.kernel_bypass)
    scenario.nccl.ib_qps_per_connection = kOverrideQpCount;
  return scenario;
}

}  // namespace

struct FaultInjectionModel::InjectedScenario {
  Scenario scenario;
  Fabric fabric;
};

FaultInjectionModel::FaultInjectionModel(Scenario scenario, Fabric fabric, int rank_count, bool is_size_known,
                                         Warnings& warnings)
    : scenario_(std::move(scenario)), fabric_(std::move(fabric)), rank_count_(rank_count) {
  const auto socket_fabric = std::ranges::find(
      scenario_.fabrics, false, [](const Fabric& other) { return other.host_stack.kernel_bypass; });
  if (socket_fabric != scenario_.fabrics.end()) socket_fabric_ = *socket_fabric;
  scenario_.fabrics.clear();
  scenario_.jobs.clear();
  network_ = std::make_unique<design::Network>(design::design_network(scenario_, fabric_, warnings));

  // Size the enclosing cluster for four leaves on each rail.
  const design::NetworkDesign& design = network_->design;
  Scenario larger = scenario_;
  larger.cluster.gpus = 2 * design.radix * scenario_.cluster.server.scaleup_domain;
  const bool is_scalable = design.is_generated_fat_tree() &&
                           scenario_.cluster.server.scaleup_domain == scenario_.cluster.server.gpus_per_node;
  if (is_size_known || !is_scalable || !crosses_fabric() || larger.cluster.gpus <= scenario_.cluster.gpus)
    return;
  Warnings ignored_warnings;
  enclosing_network_ =
      std::make_unique<design::Network>(design::design_network(larger, fabric_, ignored_warnings));
  enclosing_gpu_count_ = larger.cluster.gpus;
}

bool FaultInjectionModel::has_link_contention() const {
  return !fabric_.is_per_packet_balanced() || std::ranges::any_of(network_->design.compute_oversubscription(),
                                                                  [](double ratio) { return ratio > 1; });
}

std::vector<double> FaultInjectionModel::list_collision_qp_counts(const ObservedSettings& observed) const {
  if (fabric_.load_balancing == LoadBalancing::Spray || fabric_.load_balancing == LoadBalancing::Static)
    return {};
  if (fabric_.flow_control == FlowControl::Credit) return {1};
  std::vector<double> counts{4, 2, 1};
  if (observed.qp_count) counts = {static_cast<double>(*observed.qp_count)};
  if (fabric_.load_balancing == LoadBalancing::Ecmp)
    std::erase_if(counts, [&](double count) { return count >= get_qp_count(); });
  return counts;
}

std::vector<SeverityGrid> FaultInjectionModel::build_severity_grids(const ObservedSettings& observed) const {
  using enum FaultHypothesis;
  const Server& server = scenario_.cluster.server;
  const bool has_multiple_paths = network_->design.has_multiple_switches();
  const bool uses_rdma = fabric_.host_stack.kernel_bypass;
  const bool can_scatter =
      scenario_.network.placement == PlacementKind::Packed && (has_multiple_paths || enclosing_network_);
  std::vector<SeverityGrid> grids{{None, {1}}};
  const auto add_grid_if = [&](bool is_possible, SeverityGrid grid) {
    if (is_possible && crosses_fabric() && !grid.severities.empty()) grids.push_back(std::move(grid));
  };
  std::vector<double> nic_counts;
  for (int remaining_count = server.nics_per_node / 2; remaining_count > 0; remaining_count /= 2)
    nic_counts.push_back(remaining_count);
  if (observed.nic_count) nic_counts = {static_cast<double>(*observed.nic_count)};
  const std::vector<double> slowdowns{1, 1.4, 2, 4, 8, 32};

  add_grid_if(has_multiple_paths, {Collisions, list_collision_qp_counts(observed)});
  add_grid_if(can_scatter, {ScatteredCollisions, list_collision_qp_counts(observed)});
  add_grid_if(true, {SlowNic, slowdowns, true});
  add_grid_if(true, {SlowRail, slowdowns, true});
  add_grid_if(has_multiple_paths, {SlowUplink, {1, 2, 4, 16}, true});
  add_grid_if(!scenario_.network.imported_topology && !network_->design.is_torus(),
              {MissingNics, nic_counts});
  add_grid_if(true, {SlowPcie, {1, 1.4, 2, 4, 8}, true});
  add_grid_if(uses_rdma && server.gpudirect, {HostStaging, {0.5, 1, 2, 4}, true});
  add_grid_if(uses_rdma && socket_fabric_, {Sockets, {1, 4, 16, 64, 512}, true});
  add_grid_if(true, {Corruption, {1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1}, true});
  add_grid_if(fabric_.flow_control == FlowControl::Pfc, {NoPfc, {1e-7, 1e-5, 1e-4, 1e-3, 1e-2}, true});
  add_grid_if(fabric_.flow_control == FlowControl::Pfc && network::uses_ecn_marking(fabric_), {NoEcn, {1}});
  add_grid_if(network::uses_ecn_marking(fabric_) && fabric_.switch_settings.ecn_min, {EarlyEcn, {10, 100}});
  add_grid_if(can_scatter, {ScatteredPlacement, {1}});
  add_grid_if(fabric_.in_switch_reduction, {NoSwitchReduction, {1}});
  add_grid_if(observed.has_all_reduce && scenario_.nccl.algo.empty(), {RingOnly, {1}});
  return grids;
}

std::optional<ExclusionReason> FaultInjectionModel::get_exclusion_reason(RootCause cause) const {
  using enum ExclusionReason;
  if (cause == RootCause::SharpOff || cause == RootCause::RingOnly) return std::nullopt;
  if (!crosses_fabric()) return FabricUnused;
  if (cause == RootCause::EcnOrPfc) return NoEcnOrPfc;
  if (cause != RootCause::HashCollisions && cause != RootCause::Placement) return AlreadyConfigured;
  if (!network_->design.has_multiple_switches() && !enclosing_network_) return SingleSwitch;
  return cause == RootCause::HashCollisions && fabric_.load_balancing == LoadBalancing::Spray
             ? PacketSpraying
             : AlreadyConfigured;
}

Rate FaultInjectionModel::compute_degraded_pcie_rate(double slowdown) const {
  const Server& server = scenario_.cluster.server;
  return std::min(server.pcie_rate,
                  server.nic_rate * std::max(1.0, 1.0 * server.nics_per_node / server.gpus_per_node)) /
         slowdown;
}

FaultEffect FaultInjectionModel::compute_fault_effect(const ParameterizedHypothesis& hypothesis) const {
  using enum FaultHypothesis;
  const Server& server = scenario_.cluster.server;
  switch (hypothesis.fault) {
    case Collisions:
    case ScatteredCollisions:
      return {.has_static_routes = fabric_.flow_control == FlowControl::Credit};
    case SlowNic:
    case SlowRail:
      return {server.nic_rate / hypothesis.severity};
    case SlowPcie:
      return {compute_degraded_pcie_rate(hypothesis.severity)};
    case HostStaging:
      return {server.host_staging_rate / hypothesis.severity};
    case Sockets: {
      const Server slowed_server = sim::apply_host_limits(inject_fault(hypothesis, 0).fabric, server);
      return {slowed_server.nic_rate * slowed_server.nics_per_node};
    }
    case EarlyEcn:
      return {.ecn_threshold = *fabric_.switch_settings.ecn_min / hypothesis.severity};
    default:
      return {};
  }
}

/// Adds SlowLink faults to `scenario`: on one NIC of every server for SlowRail, and otherwise on the last
/// server's NIC or leaf uplink, so that a run on the first two servers is unaffected.
void FaultInjectionModel::inject_slow_links(const ParameterizedHypothesis& hypothesis, std::uint64_t seed,
                                            Scenario& scenario) const {
  const Server& server = scenario.cluster.server;
  const network::Topology& topology = network_->topology;
  const network::RankPlacement placement(server, scenario.cluster.gpus, scenario.network.placement, seed,
                                         network_->design.get_hints());
  const auto add_slow_link = [&](std::string target) {
    scenario.faults.push_back(
        {.kind = FaultKind::SlowLink, .target_name = std::move(target), .slowdown = hypothesis.severity});
  };
  const auto get_first_nic = [&](int rank) {
    return placement.get_local_nics(placement.get_gpu(rank)).first;
  };
  const int last_server_rank = (rank_count_ - 1) / server.gpus_per_node * server.gpus_per_node;
  if (hypothesis.fault != FaultHypothesis::SlowUplink) {
    for (int rank = hypothesis.fault == FaultHypothesis::SlowRail ? 0 : last_server_rank;
         rank <= last_server_rank; rank += server.gpus_per_node)
      add_slow_link(topology.get_node_name(network::to_node_id(get_first_nic(rank))));
    return;
  }
  const network::LinkRange ports =
      topology.get_node(topology.get_link(topology.get_port_links(get_first_nic(last_server_rank)).first).to)
          .links;
  for (int port = 0; port < ports.count; ++port) {
    if (topology.get_link(ports[port]).to >= topology.get_first_switch())
      return add_slow_link(network::format_link_name(topology, ports[port]));
  }
}

FaultInjectionModel::InjectedScenario FaultInjectionModel::inject_fault(
    const ParameterizedHypothesis& hypothesis, std::uint64_t seed) const {
  using enum FaultHypothesis;
  InjectedScenario injected{scenario_, hypothesis.fault == Sockets ? *socket_fabric_ : fabric_};
  auto& [scenario, fabric] = injected;
  Server& server = scenario.cluster.server;
  const RootCause cause = to_root_cause(hypothesis.fault);
  if (cause == RootCause::HashCollisions) {
    fabric.load_balancing =
        fabric.flow_control == FlowControl::Credit ? LoadBalancing::Static : LoadBalancing::Ecmp;
    scenario.nccl.ib_qps_per_connection = static_cast<int>(hypothesis.severity);
  }
  if (causes_packet_loss(hypothesis))
    scenario.network.packet_loss_fraction =
        std::min(0.5, scenario.network.packet_loss_fraction + hypothesis.severity);
  switch (hypothesis.fault) {
    case ScatteredCollisions:
    case ScatteredPlacement:
      scenario.network.placement = PlacementKind::Scattered;
      if (enclosing_network_) scenario.cluster.gpus = enclosing_gpu_count_;
      break;
    case SlowNic:
    case SlowRail:
    case SlowUplink:
      inject_slow_links(hypothesis, seed, scenario);
      break;
    case MissingNics:
      server.nics_per_node = static_cast<int>(hypothesis.severity);
      break;
    case SlowPcie:
      server.pcie_rate = compute_degraded_pcie_rate(hypothesis.severity);
      break;
    case HostStaging:
      server.gpudirect = false;
      server.host_staging_rate = server.host_staging_rate / hypothesis.severity;
      break;
    case Sockets:
      scenario.nccl.ib_qps_per_connection.reset();
      fabric.host_stack.core_rate = fabric.host_stack.core_rate / hypothesis.severity;
      break;
    case NoSwitchReduction:
      fabric.in_switch_reduction = false;
      break;
    case RingOnly:
      scenario.nccl.algo = {Algorithm::Ring};
      break;
    case NoPfc:
      fabric.flow_control = FlowControl::None;
      break;
    case NoEcn:
      fabric.congestion_control = kNoCongestionControl;
      break;
    case EarlyEcn:
      fabric.switch_settings.ecn_max =
          fabric.switch_settings.ecn_max.value_or(*fabric.switch_settings.ecn_min) / hypothesis.severity;
      fabric.switch_settings.ecn_min = *fabric.switch_settings.ecn_min / hypothesis.severity;
      fabric.switch_settings.ecn_probability = 1;
      break;
    default:
      break;
  }
  return injected;
}

std::vector<PredictedTime> FaultInjectionModel::simulate_calls(const ParameterizedHypothesis& hypothesis,
                                                               std::span<const BenchmarkCall> calls,
                                                               std::uint64_t seed) const {
  std::optional<design::Network> rebuilt_network;
  std::vector<std::vector<double>> times(calls.size());
  std::vector<bool> spine_crossings(calls.size());
  for (int seed_index = 0, seed_count = 1; seed_index < seed_count; ++seed_index) {
    const auto [scenario, fabric] = inject_fault(hypothesis, seed + seed_index);
    const bool needs_rerouting =
        network_->design.has_fabric_specific_routes() && fabric.load_balancing != fabric_.load_balancing;
    if (Warnings ignored_warnings;
        !rebuilt_network && (hypothesis.fault == FaultHypothesis::MissingNics || needs_rerouting))
      rebuilt_network.emplace(design::design_network(scenario, fabric, ignored_warnings));
    const design::Network& shared_network =
        scenario.cluster.gpus == enclosing_gpu_count_ ? *enclosing_network_ : *network_;
    for (std::size_t call_index = 0; call_index < calls.size(); ++call_index) {
      const sim::SimulationResult result = run_benchmark_call(
          apply_nccl_override(scenario, fabric, calls[call_index].nccl_override), fabric,
          rebuilt_network ? *rebuilt_network : shared_network, calls[call_index], seed + seed_index);
      times[call_index].push_back(get_call_seconds(result));
      if (result.network.spine_bytes == 0) continue;
      spine_crossings[call_index] = true;
      const bool depends_on_seed =
          fabric.uses_path_hashing() || scenario.network.placement == PlacementKind::Scattered;
      if (depends_on_seed && depends_on_path_selection(hypothesis.fault)) seed_count = kHashSeedCount;
    }
    if (causes_packet_loss(hypothesis)) seed_count = kLossSeedCount;
  }
  std::vector<PredictedTime> results(calls.size());
  for (std::size_t call_index = 0; call_index < calls.size(); ++call_index) {
    results[call_index] = aggregate_seed_times(times[call_index], causes_packet_loss(hypothesis));
    results[call_index].crosses_spines = spine_crossings[call_index];
  }
  return results;
}

std::vector<PredictedTime> FaultInjectionModel::predict_times(const ParameterizedHypothesis& hypothesis,
                                                              std::span<const BenchmarkCall> calls,
                                                              std::uint64_t seed) const {
  // Propagate StallError and InputError for FaultHypothesis::None; for any other fault, return an empty
  // vector to reject `hypothesis`.
  if (hypothesis.fault == FaultHypothesis::None) return simulate_calls(hypothesis, calls, seed);
  try {
    return simulate_calls(hypothesis, calls, seed);
  } catch (const StallError&) {
    return {};
  } catch (const InputError&) {
    return {};
  }
}

PredictedTime FaultInjectionModel::predict_without_hashing(const BenchmarkCall& call,
                                                           std::uint64_t seed) const {
  Fabric fabric = fabric_;
  fabric.load_balancing = LoadBalancing::Adaptive;
  return {std::log(get_call_seconds(run_benchmark_call(scenario_, fabric, *network_, call, seed)))};
}

PredictedTime FaultInjectionModel::predict_with_nccl_defaults(const BenchmarkCall& call,
                                                              std::uint64_t seed) const {
  Scenario scenario = scenario_;
  scenario.nccl = {.ib_qps_per_connection = scenario_.nccl.ib_qps_per_connection};
  return {std::log(get_call_seconds(run_benchmark_call(scenario, fabric_, *network_, call, seed)))};
}

}  // namespace fabricast::diagnose
