// Divides the cluster among a scenario's jobs: concurrently on dedicated GPUs, or time-shared by GPU-hour
// fraction.
#pragma once

#include <span>
#include <vector>

#include "engine/core/totals.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::sim {

struct JobAllocation {
  /// GPUs used by one run of the job; zero for a flow file.
  int gpu_count = 0;
  /// Fraction of the cluster's GPU-hours.
  double gpu_hour_fraction = 0;
  bool is_time_shared = false;
};

/// Returns the GPU count and GPU-hour fraction of each job. If any job sets `share`, jobs that set neither
/// `share` nor `gpus` divide the remaining GPU-hours equally.
std::vector<JobAllocation> compute_job_allocations(const Scenario& scenario, Warnings& warnings);

/// Jobs that are simulated together.
struct ConcurrentJobGroup {
  /// The scenario restricted to this group's jobs. A time-shared job is followed by as many copies as fit on
  /// the free GPUs.
  Scenario scenario;
  /// Index in the original scenario of each job in the group, excluding filler copies.
  std::vector<std::size_t> job_indices;
};

/// Partitions the jobs of `scenario` into groups: one for all jobs with dedicated GPUs, and one for each
/// time-shared job.
std::vector<ConcurrentJobGroup> group_concurrent_jobs(const Scenario& scenario,
                                                      std::span<const JobAllocation> allocations);

/// Adds the counters of `group_totals` to `sum`, and takes the maximum of each latency quantile. Per-link
/// totals remain those of the first group.
void accumulate_network_totals(engine::NetworkTotals& sum, const engine::NetworkTotals& group_totals);

}  // namespace fabricast::sim
