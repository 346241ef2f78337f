#include "analysis/compare/candidate_cost.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "analysis/compare/eligibility.hpp"
#include "analysis/compare/failure_model_input.hpp"

namespace fabricast::compare {
namespace {

void set_per_run_costs(JobCost& job, const PoolDesign& pool) {
  if (job.time == Duration()) return;
  const Usd cost =
      pool.compute_gpu_hour_cost() * (job.gpu_count * to_seconds(job.time) / 3600 / job.goodput.fraction);
  if (job.has_steps()) job.cost_per_step = cost;
  if (const auto tokens = job.token_count) job.cost_per_million_tokens = cost * (1e6 / *tokens);
}

economics::Goodput compute_job_goodput(const JobCost& job, const PoolDesign& pool) {
  if (!job.has_steps() || job.time == Duration()) return {};
  economics::FailureModelInput failure_input =
      job.uses_fabric
          ? make_failure_model_input(pool.fabric, pool.design.network, job.gpu_count, pool.get_gpu_count())
          : economics::FailureModelInput{job.gpu_count};
  failure_input.exposed_network_fraction = job.exposed_fabric_time / job.time;
  if (job.storage_effects && job.storage_effects->checkpoint_size > Bytes())
    failure_input.checkpoint_interval = pool.scenario->storage.checkpoint_interval;
  return economics::compute_goodput(failure_input, pool.scenario->reliability);
}

GoalRun make_goal_run(const Scenario& scenario, const CandidateCost& candidate) {
  const GoalSettings& goal = scenario.goal;
  const JobCost& job = candidate.jobs[*goal.job_index];
  const std::optional<double> tokens = job.token_count;
  if (goal.total_tokens && !tokens) {
    throw InputError(goal.origins.get_location("tokens"), "the job's token count per step is unknown",
                     "set job.tokens_per_step, or set goal.steps instead of goal.tokens");
  }
  const double duty_cycle =
      job.is_time_shared ? std::min(1.0, job.gpu_hour_fraction * scenario.cluster.gpus / job.gpu_count) : 1;
  return {*goal.job_index,
          (goal.total_tokens ? *goal.total_tokens / *tokens : *goal.total_steps) / duty_cycle};
}

void set_deadline(std::span<CandidateCost> candidates) {
  double min_completion_days = std::numeric_limits<double>::infinity();
  for (const CandidateCost* candidate : get_eligible_candidates(candidates))
    min_completion_days = std::min(min_completion_days, candidate->compute_completion_days());
  for (CandidateCost& candidate : candidates)
    candidate.goal_run->deadline_days = candidate.get_goal().deadline_days.value_or(min_completion_days);
}

}  // namespace

bool CandidateCost::uses_fabric() const { return std::ranges::any_of(jobs, &JobCost::uses_fabric); }

bool CandidateCost::has_serving_job() const {
  return std::ranges::any_of(jobs, [](const JobCost& job) { return job.find_serving() != nullptr; });
}

std::optional<Duration> CandidateCost::find_max_recovery_time() const {
  return std::ranges::max_element(jobs, {}, &JobCost::recovery_time)->recovery_time;
}

double CandidateCost::compute_gpu_hours(Duration JobCost::* time_field) const {
  double hours = 0;
  for (const JobCost& job : jobs) hours += job.compute_gpu_hours(job.*time_field);
  return hours;
}

Usd CandidateCost::compute_work_cost(std::size_t job_index) const {
  return get_job_pool(job_index).compute_gpu_hour_cost() *
         jobs[job_index].compute_gpu_hours(jobs[job_index].time);
}

Usd CandidateCost::compute_work_cost() const {
  Usd cost;
  for (std::size_t job_index = 0; job_index < jobs.size(); ++job_index) cost += compute_work_cost(job_index);
  return cost;
}

double CandidateCost::compute_exposed_fraction() const {
  return compute_gpu_hours() > 0 ? compute_gpu_hours(&JobCost::exposed_fabric_time) / compute_gpu_hours() : 0;
}

std::map<std::string, double> CandidateCost::compute_exposed_hours_by_cause() const {
  std::map<std::string, double> hours;
  for (const JobCost& job : jobs) {
    for (std::size_t cause = 0; job.exposed_breakdown && cause < job.exposed_breakdown->by_cause.size();
         ++cause)
      hours[std::string(get_enum_names(ExposedTimeCause{}).at(cause))] +=
          job.compute_gpu_hours(job.exposed_breakdown->by_cause.at(cause));
  }
  return hours;
}

std::map<std::string, double> CandidateCost::compute_exposed_hours_by_dimension() const {
  std::map<std::string, double> hours;
  for (const JobCost& job : jobs) {
    if (!job.exposed_breakdown) continue;
    for (const auto& [dimension, exposed_time] : job.exposed_breakdown->by_dimension)
      hours[dimension] += job.compute_gpu_hours(exposed_time);
  }
  return hours;
}

Usd CandidateCost::compute_annual_idle_cost() const {
  Usd cost;
  for (const JobCost& job : jobs)
    cost += pools[job.pool_index].compute_gpu_hour_cost() * job.compute_gpu_hours(job.exposed_fabric_time);
  return cost * economics::kHoursPerYear;
}

Usd CandidateCost::compute_annual_loss_cost() const {
  const int gpu_count = count_gpus();
  Usd cost;
  for (const JobCost& job : jobs) {
    if (job.time > Duration())
      cost +=
          pools[job.pool_index].compute_gpu_hour_cost() *
          (job.gpu_hour_fraction * gpu_count * ((*job.exposed_breakdown)[ExposedTimeCause::Loss] / job.time));
  }
  return cost * economics::kHoursPerYear;
}

double CandidateCost::compute_completion_days(double step_time_factor) const {
  const JobCost& job = jobs[goal_run->job_index];
  return delivery_days +
         step_time_factor * goal_run->step_count * to_seconds(job.time) / job.goodput.fraction / 86400;
}

Usd CandidateCost::compute_annual_delay_penalty() const {
  return goal_run ? compute_annual_delay_penalty(compute_completion_days() - goal_run->deadline_days) : Usd();
}

Usd CandidateCost::compute_annual_delay_penalty(double days_late) const {
  const CostSettings& cost = pools.front().scenario->cost;
  return get_goal().late_penalty_per_day.value_or(Usd()) *
         (std::max(0.0, days_late) / economics::compute_annuity_factor(cost.years, cost.discount_rate));
}

void CandidateCost::copy_scaled_times(const CandidateCost& other, double factor) {
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const Duration exposed_time = other.jobs[index].exposed_fabric_time;
    jobs[index].time = other.jobs[index].time - exposed_time + exposed_time * factor;
    jobs[index].exposed_fabric_time = exposed_time * factor;
  }
}

void update_costs(std::span<CandidateCost> candidates) {
  for (CandidateCost& candidate : candidates) {
    for (PoolDesign& pool : candidate.pools) pool.update_tco();
    for (JobCost& job : candidate.jobs)
      job.goodput = compute_job_goodput(job, candidate.pools[job.pool_index]);
  }
  const int gpu_count = candidates.front().count_gpus();
  for (std::size_t index = 0; index < candidates.front().jobs.size(); ++index) {
    const auto compute_speed_key = [&](const CandidateCost& other) {
      const JobCost& job = other.jobs[index];
      return std::pair(
          other.is_ideal() || (job.find_serving() != nullptr && !job.find_serving()->has_capacity()),
          to_seconds(job.time) / job.goodput.fraction);
    };
    const double best_seconds = std::max(
        1e-12, compute_speed_key(*std::ranges::min_element(candidates, {}, compute_speed_key)).second);
    for (CandidateCost& candidate : candidates) {
      JobCost& job = candidate.jobs[index];
      job.run_count = job.gpu_hour_fraction * gpu_count * 3600 / (job.gpu_count * best_seconds);
      set_per_run_costs(job, candidate.get_job_pool(index));
    }
  }
  if (candidates.front().goal_run) set_deadline(candidates);
}

std::vector<CandidateCost> price_candidates(const Scenario& scenario,
                                            std::span<const CandidateDesign> designs,
                                            std::span<const CandidateMeasurement> measurements) {
  ensure(designs.size() == measurements.size(), "each design has a measurement");
  std::vector<CandidateCost> candidates;
  for (const auto& [candidate_design, measurement] : std::views::zip(designs, measurements)) {
    CandidateCost& candidate = candidates.emplace_back(CandidateCost{candidate_design,
                                                                     {},
                                                                     measurement.fault_descriptions,
                                                                     measurement.network_totals,
                                                                     measurement.peak_host_cpu});
    for (const JobMeasurement& job : measurement.jobs) candidate.jobs.push_back({job});
    if (scenario.goal.job_index) candidate.goal_run = make_goal_run(scenario, candidate);
  }
  update_costs(candidates);
  return candidates;
}

}  // namespace fabricast::compare
