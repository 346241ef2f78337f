// The result of one simulation.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/telemetry.hpp"
#include "scenario/scenario.hpp"
#include "sim/job_simulation_result.hpp"

namespace fabricast::sim {

/// The cluster of one simulation, after the limits of the fabric's host stack are applied.
struct SimulatedCluster {
  SimulatedCluster(const Scenario& scenario, Server limited_server, network::NetworkHints hints,
                   std::uint64_t seed)
      : server(std::move(limited_server)),
        placement(server, scenario.cluster.gpus, scenario.network.placement, seed, hints) {}
  /// Not movable: `placement` holds a reference to `server`.
  SimulatedCluster(SimulatedCluster&&) = delete;

  Server server;
  network::RankPlacement placement;
  /// Copy of the topology with reduced NIC rates; unset if the host stack does not limit the NIC rate.
  std::optional<network::Topology> limited_topology;
};

/// A run's telemetry, with the hardware on which it was recorded. It outlives the Simulation, but refers to
/// the Simulation's scenario, fabric and network.
struct RunRecording {
  engine::Telemetry telemetry;
  engine::SimulationContext context;
  /// `cluster` and `network_state` own the other objects to which `context` refers. `network_state` is the
  /// state at the end of the run, and is null if there were no link faults.
  std::shared_ptr<const SimulatedCluster> cluster;
  std::unique_ptr<engine::NetworkState> network_state;
};

struct SimulationResult {
  std::vector<JobSimulationResult> jobs;
  engine::NetworkTotals network;
  /// Descriptions of the faults, with resolved locations and times.
  std::vector<std::string> fault_descriptions;
  /// Mean iteration time of each entry of CoScheduleOptions::background_traffic.
  std::vector<Duration> background_times;
  /// Simulated time covered by `network`.
  Duration simulated_time;
  /// The run's telemetry; null unless RunSettings::records_telemetry is true.
  std::shared_ptr<const RunRecording> recording;
};

}  // namespace fabricast::sim
