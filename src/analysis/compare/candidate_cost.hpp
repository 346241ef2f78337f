// The third stage of a comparison: the cost of the workload on a measured design.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_design.hpp"
#include "analysis/compare/candidate_measurement.hpp"
#include "economics/goodput.hpp"

namespace fabricast::compare {

struct JobCost : JobMeasurement {
  /// Number of runs in the priced workload; equal for all candidates.
  double run_count = 0;
  /// Goodput under failures; the fraction is 1 for a job without steps.
  economics::Goodput goodput;
  /// `cost_per_step` is set if the job has steps, and `cost_per_million_tokens` if its token count is known.
  std::optional<Usd> cost_per_step;
  std::optional<Usd> cost_per_million_tokens;

  /// Returns the GPU-hours of `run_count` runs of `duration` each, divided by `goodput.fraction` to include
  /// the time lost to failures.
  double compute_gpu_hours(Duration duration) const {
    return run_count * gpu_count * to_seconds(duration) / 3600 / goodput.fraction;
  }
};

/// The training run specified by the scenario's [goal] section.
struct GoalRun {
  std::size_t job_index = 0;
  /// Step count divided by the job's duty cycle under time sharing.
  double step_count = 0;
  /// goal.deadline_days, or else the completion time of the fastest candidate.
  double deadline_days = 0;
};

/// A candidate design with its measured and priced jobs. The priced workload is the work that the jobs
/// complete in one cluster hour, each at its `gpu_hour_fraction` and its minimum time over all candidates.
/// Token counts of different jobs are therefore never summed.
struct CandidateCost : CandidateDesign {
  /// One entry per job, in scenario order.
  std::vector<JobCost> jobs;
  /// Fault descriptions, network totals and peak CPU usage, copied from the CandidateMeasurement.
  std::vector<std::string> fault_descriptions;
  engine::NetworkTotals network_totals;
  simulate::HostCpuUsage peak_host_cpu;
  std::optional<GoalRun> goal_run;

  const PoolDesign& get_job_pool(std::size_t job_index) const { return pools[jobs[job_index].pool_index]; }
  bool uses_fabric() const;
  bool has_serving_job() const;
  /// Maximum of JobMeasurement::recovery_time over the jobs.
  std::optional<Duration> find_max_recovery_time() const;

  /// GPU-hours of the workload that correspond to `time_field` of each job.
  double compute_gpu_hours(Duration JobCost::* time_field = &JobCost::time) const;
  /// Cost of the priced workload, for one job or for all jobs. All cost methods of CandidateCost use midpoint
  /// prices.
  Usd compute_work_cost(std::size_t job_index) const;
  Usd compute_work_cost() const;
  double compute_exposed_fraction() const;
  /// GPU-hours of exposed network time, over the jobs that have a breakdown.
  std::map<std::string, double> compute_exposed_hours_by_cause() const;
  std::map<std::string, double> compute_exposed_hours_by_dimension() const;
  /// Cost of the GPU-hours of exposed network time in one year of the workload.
  Usd compute_annual_idle_cost() const;
  /// Cost of the GPU-hours lost to packet loss in one cluster year. Requires each job's `exposed_breakdown`.
  Usd compute_annual_loss_cost() const;

  /// Days from the order to the end of the goal run, with step times multiplied by `step_time_factor`.
  /// Requires `goal_run`.
  double compute_completion_days(double step_time_factor = 1) const;
  /// Returns the goal run's one-time penalty for finishing after `deadline_days`, divided by the annuity
  /// factor like capex.
  Usd compute_annual_delay_penalty() const;
  Usd compute_annual_delay_penalty(double days_late) const;
  Usd compute_annual_cost() const {
    return compute_work_cost() * economics::kHoursPerYear + compute_annual_delay_penalty();
  }
  /// Completion days of the goal run, or GPU-hours of the workload if there is no goal run.
  double compute_time_metric() const { return goal_run ? compute_completion_days() : compute_gpu_hours(); }
  /// The ranking objective; lower is better.
  double compute_objective() const {
    return get_goal().rank_by == RankBy::Cost ? compute_annual_cost().count() : compute_time_metric();
  }

  /// Copies the job times of `other`, with their exposed network time multiplied by `factor`.
  void copy_scaled_times(const CandidateCost& other, double factor);
};

/// Prices each design with the measurement at the same index, and runs no simulation. A measurement stays
/// valid for any design with the same topology and fabric settings, whatever its prices and [cost] settings.
/// Throws InputError if the goal is in tokens and the job's tokens per step are unknown.
std::vector<CandidateCost> price_candidates(const Scenario& scenario,
                                            std::span<const CandidateDesign> designs,
                                            std::span<const CandidateMeasurement> measurements);

/// Recomputes each pool's TCO, each job's goodput, run count and costs, and the deadline, after a change of
/// prices, settings or job times.
void update_costs(std::span<CandidateCost> candidates);

}  // namespace fabricast::compare
