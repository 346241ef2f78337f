// The simulations of one job group on one fabric for `seed_count` seeds, and the metrics derived from them.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "analysis/compare/candidate_measurement.hpp"
#include "sim/packet_tasks.hpp"
#include "sim/parallelism_search.hpp"

namespace fabricast::compare {

/// A queue of mutually independent simulations.
struct SimulationQueue {
  std::vector<std::function<void(const sim::ProgressCallback&)>> flow_tasks;
  std::vector<sim::PacketTask> packet_tasks;

  /// Runs and removes all tasks.
  void run_queued_tasks(const sim::StudyOptions& options);
};

/// Returns `options` with progress mapped to the range [`from`, `to`] of the overall progress.
sim::StudyOptions scale_progress_range(sim::StudyOptions options, double from, double to);

/// True if `fabric` has neither per-packet load balancing nor OCS cubes, and `network` has multiple switches.
bool can_have_path_collisions(const Fabric& fabric, const design::NetworkDesign& network);

/// The simulations of one job group on one fabric. Not movable, because queued tasks point into the object.
/// The constructor's arguments must outlive the object.
class SimulationBatch {
 public:
  SimulationBatch(const Scenario& scenario, const Fabric& fabric, const design::Network& network,
                  const PreparedJobGroup& prepared_group, int seed_count, const sim::StudyOptions& options);
  SimulationBatch(const SimulationBatch&) = delete;
  SimulationBatch& operator=(const SimulationBatch&) = delete;

  /// Queues the simulations, reusing the results that the parallelism search stored in `selection`.
  void add_tasks(const sim::ParallelismSelection& selection, SimulationQueue& queue);
  /// Adds runs for faults that outlast a step. Call after the tasks of add_tasks() have finished.
  void add_long_fault_tasks(SimulationQueue& queue);

  /// Returns one measurement per job. Call after all tasks and the baseline runs have finished.
  std::vector<JobMeasurement> compute_job_results() const;
  const sim::SimulationResult& get_first_result() const { return main_series_.results.front(); }

 private:
  /// One result per seed; empty if the series is not needed.
  struct SeedSeries {
    const Fabric* fabric = nullptr;
    sim::EngineKind engine = sim::EngineKind::Flow;
    sim::FaultFilter fault_filter;
    std::vector<sim::SimulationResult> results;
  };
  /// Faults with the same recurrence interval.
  struct RecurringFaultGroup {
    Duration recurrence_interval;
    /// Latest end time among the faults.
    Duration end_time;
    SeedSeries onset_series;
    /// Runs in which the faults that outlast the onset step stay active throughout.
    SeedSeries sustained_series;
  };

  SeedSeries make_series(const Fabric& fabric, sim::EngineKind engine, sim::FaultFilter fault_filter) const;
  void add_tasks(SeedSeries& series, const sim::ParallelismSelection& selection,
                 SimulationQueue& queue) const;
  Duration compute_fault_time_loss(const RecurringFaultGroup& fault_group, std::size_t seed_index,
                                   std::size_t job) const;

  const Scenario& scenario_;
  const Fabric& fabric_;
  const design::Network& network_;
  const PreparedJobGroup& prepared_group_;
  int seed_count_;
  std::uint64_t seed_;
  SeedSeries main_series_;
  SeedSeries fault_free_series_;
  std::deque<RecurringFaultGroup> fault_groups_;
  /// The fabric with adaptive routing, simulated only if path collisions are possible.
  Fabric balanced_fabric_;
  SeedSeries balanced_series_;
  /// Flow engine baseline for `balanced_series_`, used when the main series runs on the packet engine.
  SeedSeries unbalanced_series_;
};

}  // namespace fabricast::compare
