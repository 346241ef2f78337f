// Assembles and runs one simulation: a set of jobs on one network, with one seed.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "design/network_design.hpp"
#include "engine/core/driver.hpp"
#include "sim/prepared_job.hpp"
#include "sim/run_settings.hpp"
#include "sim/simulation_result.hpp"

namespace fabricast::sim {

/// Traffic that belongs to no job, such as storage traffic.
struct BackgroundTraffic {
  std::function<std::unique_ptr<workload::WorkSource>(const network::RankPlacement&)> make_source;
  std::optional<int> traffic_class;
  bool is_repeating = false;
};

/// Overrides of the scenario's job set, and background traffic.
struct CoScheduleOptions {
  /// Optional predicate. Jobs for which it is true keep their GPUs but do not run.
  std::function<bool(std::size_t job)> is_idle;
  /// If true, all jobs start at time zero and repeating jobs never depart.
  bool steady_state = false;
  /// Minimum iteration count of each job that never departs.
  int min_iteration_count = 1;
  std::vector<BackgroundTraffic> background_traffic;
};

class Simulation {
 public:
  Simulation(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
             RunSettings settings);

  /// Simulates `jobs`, which arrive and depart as scheduled by MultiJobScheduler. On a zero-time fabric each
  /// job runs once.
  SimulationResult run(std::span<const PreparedJob> jobs, const CoScheduleOptions& co_schedule = {});
  engine::NetworkTotals run(workload::WorkSource& source);
  /// Returns the completion time of one uncontended flow between two NICs.
  Duration simulate_flow(const workload::Flow& flow);
  /// Returns the algorithm selection for `collective` on the first `rank_count` ranks.
  const workload::AlgorithmSelection& select_algorithm(const CollectiveSpec& collective, int rank_count);

 private:
  /// Runs `sources` to completion and fills `result.network` and `result.recording`.
  std::vector<engine::SourceResult> run_work_sources(std::span<workload::WorkSource* const> sources,
                                                     std::vector<int> priorities, SimulationResult& result);
  /// Creates the flow or packet engine for `context`. `fault_free_context` selects the congestion probe.
  std::unique_ptr<engine::Engine> make_engine(const engine::SimulationContext& context,
                                              const engine::SimulationContext& fault_free_context,
                                              engine::RunRecorder* recorder) const;
  bool uses_packet_engine() const;

  const Scenario& scenario_;
  const Fabric& fabric_;
  const design::Network& network_;
  RunSettings settings_;
  std::shared_ptr<SimulatedCluster> cluster_;
  workload::CollectivePlanner planner_;
  FaultPlan fault_plan_;
};

/// Returns false if every seed gives the same result.
bool is_seed_dependent(const Scenario& scenario, const Fabric& fabric, const design::Network& network);

}  // namespace fabricast::sim
