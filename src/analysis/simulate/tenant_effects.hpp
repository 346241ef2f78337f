// Computes the slowdown that each job in a shared cluster incurs from the other jobs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::simulate {

struct TenantEffect {
  /// The job's `hosts` value as written, or the name of its placement policy.
  std::string placement_label;
  int traffic_class = 0;
  Duration start_time;
  /// Number of steps or runs averaged into the job's time, and their maximum duration. Both are unset for a
  /// serving job.
  std::optional<double> iteration_count;
  std::optional<Duration> max_iteration_time;
  /// Time on the same GPUs and paths with the rest of the cluster idle.
  Duration isolated_time;
  sim::JobDetails isolated_details;
  double slowdown = 1;
};

/// Returns one effect per job, or an empty vector for a single job. `shared` is the result of running all
/// `jobs` with `options`.
std::vector<TenantEffect> compute_tenant_effects(const Scenario& scenario, const Fabric& fabric,
                                                 const design::Network& network,
                                                 std::span<const sim::PreparedJob> jobs,
                                                 const sim::SimulationResult& shared,
                                                 const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::simulate
