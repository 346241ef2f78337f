// The second stage of a comparison: the simulated times of the jobs on a design. No price affects them.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_design.hpp"
#include "analysis/simulate/host_cpu.hpp"
#include "analysis/simulate/job_result.hpp"
#include "analysis/simulate/storage_effects.hpp"
#include "base/enum_names.hpp"

namespace fabricast::compare {

enum class ExposedTimeCause { Loss, Collisions, CongestionControl, Latency, Transfer, Storage };
constexpr auto get_enum_names(ExposedTimeCause /*unused*/) {
  using enum ExposedTimeCause;
  return make_enum_names<ExposedTimeCause>({{Loss, "loss"},
                                            {Collisions, "collisions"},
                                            {CongestionControl, "congestion control"},
                                            {Latency, "latency"},
                                            {Transfer, "transfer"},
                                            {Storage, "storage"}});
}

/// A job's exposed network time, by cause and by parallelism dimension, as computed by
/// add_exposed_time_breakdowns().
struct ExposedTimeBreakdown {
  std::array<Duration, get_enum_names(ExposedTimeCause{}).size()> by_cause;
  /// Exposed time keyed by parallelism dimension; empty for a job without training steps.
  std::map<std::string, Duration> by_dimension;

  Duration& operator[](ExposedTimeCause cause) { return by_cause.at(static_cast<std::size_t>(cause)); }
  Duration operator[](ExposedTimeCause cause) const { return by_cause.at(static_cast<std::size_t>(cause)); }
};

/// Result of one job on one candidate. Times are means over the seeds.
struct JobMeasurement : simulate::JobResult {
  std::size_t pool_index = 0;
  /// The job's name, or a default such as "job 2".
  std::string label;
  /// Fraction of the cluster's GPU-hours that the scenario allocates to the job.
  double gpu_hour_fraction = 0;
  bool is_time_shared = false;
  /// One time per seed; a single entry if the result does not depend on the seed.
  std::vector<Duration> seed_times;
  /// Time that ideal load balancing would save on the same network.
  Duration collision_time;
  /// Job time without faults; set only if the scenario has faults.
  std::optional<Duration> fault_free_time;
  /// Time lost if each recurring fault occurs once. `time` includes this loss, amortized over the recurrence
  /// interval.
  std::optional<Duration> recovery_time;
  /// Checkpoint and data loading overheads, which are included in `time`; unset if storage is disabled.
  std::optional<simulate::JobStorageEffects> storage_effects;
  /// Exposed network time by cause and dimension; unset until add_exposed_time_breakdowns() runs.
  std::optional<ExposedTimeBreakdown> exposed_breakdown;
};

/// The jobs of one group, prepared for one parallelism selection. Fabrics with the same selection share an
/// instance.
struct PreparedJobGroup {
  std::vector<sim::PreparedJob> jobs;
  simulate::BaselineRuns baselines;
};

/// The inputs of the simulations of one concurrent job group on one pool, retained for further simulations.
struct JobGroupRun {
  std::size_t pool_index = 0;
  /// Index in the full scenario of each job of the group, excluding filler copies.
  std::vector<std::size_t> job_indices;
  /// The scenario restricted to the group's jobs.
  std::shared_ptr<const Scenario> scenario;
  std::shared_ptr<const design::Network> network;
  std::shared_ptr<const PreparedJobGroup> prepared_group;
  /// Result for the first seed.
  sim::SimulationResult first_seed_result;
};

struct CandidateMeasurement {
  /// One entry per job, in scenario order.
  std::vector<JobMeasurement> jobs;
  /// Descriptions of the faults, at the locations selected with the first seed.
  std::vector<std::string> fault_descriptions;
  /// Totals for the first seed, summed over pools and time-shared jobs.
  engine::NetworkTotals network_totals;
  /// Host CPU usage of the job group that uses the most cores.
  simulate::HostCpuUsage peak_host_cpu;
  std::vector<JobGroupRun> job_group_runs;

  const sim::PreparedJob& get_prepared_job(std::size_t job_index) const;
};

/// Selects each job's parallelism on each of `designs` and simulates it with up to `seed_count` seeds.
/// Returns one measurement per design.
std::vector<CandidateMeasurement> measure_candidates(const Scenario& scenario,
                                                     std::span<const CandidateDesign> designs, int seed_count,
                                                     const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::compare
