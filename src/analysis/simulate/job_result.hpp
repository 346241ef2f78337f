// Per-job metrics reported by `simulate` and `compare`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::simulate {

struct JobResult : sim::JobSimulationResult {
  std::string name;
  JobKind kind = JobKind::Training;
  int gpu_count = 0;
  /// Time saved if all communication took zero time.
  Duration exposed_comm_time;
  /// Time saved if only fabric traffic took zero time: the upper bound on the gain from any fabric.
  Duration exposed_fabric_time;
};

/// Runs with zero-cost communication, which are independent of the fabric.
struct BaselineRuns {
  sim::SimulationResult zero_cost_fabric_result;
  sim::SimulationResult zero_cost_communication_result;
  /// Seed that selects the slow GPUs. It must equal the main run's seed, so that their delay does not count
  /// as communication time.
  std::uint64_t seed = 1;

  static constexpr int kRunCount = 2;
  /// Runs one baseline as an independent task: `run_index` 0 fills `zero_cost_fabric_result`, and 1 fills
  /// `zero_cost_communication_result`.
  void run_baseline(int run_index, const Scenario& scenario, const design::Network& any_network,
                    std::span<const sim::PreparedJob> jobs, const sim::ProgressCallback& progress);
};

/// Returns the result of job index `job` with its times averaged over `runs`. The details are those of the
/// first run.
sim::JobSimulationResult compute_mean_job_result(std::span<const sim::SimulationResult> runs,
                                                 std::size_t job);

/// Builds one result per job, with times averaged over `runs`.
std::vector<JobResult> build_job_results(std::span<const sim::PreparedJob> jobs,
                                         std::span<const sim::SimulationResult> runs,
                                         const BaselineRuns& baselines);

}  // namespace fabricast::simulate
