#include "analysis/compare/ablation_runs.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "analysis/compare/simulation_batch.hpp"

namespace fabricast::compare {
namespace {

constexpr std::size_t kMaxAblatedDimensions = 5;

/// Returns the parallelism dimension of `purpose`: "dp" for a training job's purposes other than tp, cp, pp
/// and ep; otherwise `purpose`.
std::string to_parallelism_dimension(const sim::PreparedJob& job, const std::string& purpose) {
  const bool is_model_parallel = purpose == "tp" || purpose == "cp" || purpose == "pp" || purpose == "ep";
  return job.model->find_parallelism() != nullptr && !is_model_parallel ? "dp" : purpose;
}

void make_dimensions_instant(sim::PreparedJob& job, const sim::JobSimulationResult& baseline,
                             std::span<const std::string> dimensions) {
  if (!job.has_steps()) return;
  workload::Job program = *job.find_program();
  for (workload::CommunicatorSet& communicator_set : program.communicator_sets) {
    const auto totals = std::ranges::find(baseline.communicator_sets, communicator_set.purpose,
                                          &engine::CommunicatorSetTotals::purpose);
    communicator_set.is_instantaneous =
        totals != baseline.communicator_sets.end() && totals->crosses_fabric &&
        std::ranges::count(dimensions, to_parallelism_dimension(job, communicator_set.purpose)) > 0;
  }
  job.model = job.model->copy_with_program(program);
}

void normalize_durations(std::span<Duration> parts, Duration total) {
  const Duration sum = std::accumulate(parts.begin(), parts.end(), Duration());
  for (Duration& part : parts) part = sum > Duration() ? total * (part / sum) : Duration();
  if (sum == Duration()) parts.back() = total;
}

/// The ablation simulations of one job group. Not movable, because queued tasks point into the object. The
/// constructor's arguments must outlive the object.
class AblationRuns {
 public:
  AblationRuns(const JobGroupRun& run, const Fabric& fabric, std::uint64_t seed, SimulationQueue& queue);
  AblationRuns(const AblationRuns&) = delete;
  AblationRuns& operator=(const AblationRuns&) = delete;

  /// Returns the breakdown of the exposed network time of `job`, whose index in the job group is `job_index`.
  /// Call after the queued tasks have finished.
  ExposedTimeBreakdown compute_breakdown(const JobMeasurement& job, std::size_t job_index) const;

 private:
  template <class Factor>
  struct AblationStep {
    Factor removed_factor;
    sim::SimulationResult result;
  };

  void schedule_cause_runs(SimulationQueue& queue);
  void schedule_dimension_runs(SimulationQueue& queue);
  sim::SimulationResult simulate_jobs(const Scenario& scenario, const Fabric& fabric,
                                      std::span<const sim::PreparedJob> jobs) const;
  /// Returns the time saved by each of `steps`, followed by the remaining exposed time.
  template <class Factor>
  std::vector<Duration> compute_savings(const std::deque<AblationStep<Factor>>& steps,
                                        std::size_t job_index) const;

  const Scenario& scenario_;
  const Fabric& fabric_;
  const design::Network& network_;
  const PreparedJobGroup& prepared_group_;
  const sim::SimulationResult& baseline_;
  std::uint64_t seed_;
  std::deque<AblationStep<ExposedTimeCause>> cause_steps_;
  std::deque<AblationStep<std::string>> dimension_steps_;
  /// Label of the time that remains after all dimension steps; empty if the jobs have no dimensions.
  std::string remainder_dimension_;
};

AblationRuns::AblationRuns(const JobGroupRun& run, const Fabric& fabric, std::uint64_t seed,
                           SimulationQueue& queue)
    : scenario_(*run.scenario),
      fabric_(fabric),
      network_(*run.network),
      prepared_group_(*run.prepared_group),
      baseline_(run.first_seed_result),
      seed_(seed) {
  if (std::ranges::none_of(baseline_.jobs, &sim::JobSimulationResult::uses_fabric)) return;
  schedule_cause_runs(queue);
  schedule_dimension_runs(queue);
}

sim::SimulationResult AblationRuns::simulate_jobs(const Scenario& scenario, const Fabric& fabric,
                                                  std::span<const sim::PreparedJob> jobs) const {
  const bool is_steady_state = std::ranges::any_of(jobs, &sim::PreparedJob::is_steady_state);
  return sim::Simulation(scenario, fabric, network_,
                         {.seed = seed_, .fault_filter = {.steady_state = is_steady_state}})
      .run(jobs);
}

void AblationRuns::schedule_cause_runs(SimulationQueue& queue) {
  Fabric fabric = fabric_;
  bool use_probes = scenario_.flow.probes_enabled;
  const auto ablate_cause = [&](ExposedTimeCause cause) {
    queue.flow_tasks.emplace_back(
        [this, fabric, use_probes, &step = cause_steps_.emplace_back(AblationStep<ExposedTimeCause>{cause})](
            const sim::ProgressCallback&) {
          Scenario scenario = scenario_;
          scenario.network.packet_loss_fraction = 0;
          scenario.flow.probes_enabled = use_probes;
          step.result = simulate_jobs(scenario, fabric, prepared_group_.jobs);
        });
  };
  if (scenario_.network.packet_loss_fraction > 0) ablate_cause(ExposedTimeCause::Loss);
  if (can_have_path_collisions(fabric, network_.design)) {
    fabric.load_balancing = LoadBalancing::Adaptive;
    ablate_cause(ExposedTimeCause::Collisions);
  }
  if (std::exchange(use_probes, false) && fabric.congestion_control != kNoCongestionControl)
    ablate_cause(ExposedTimeCause::CongestionControl);
  fabric.nic_latency = fabric.hop_latency = nanoseconds(1);
  fabric.host_stack.plugin.latency = fabric.host_stack.plugin.rendezvous_latency = Duration();
  ablate_cause(ExposedTimeCause::Latency);
}

void AblationRuns::schedule_dimension_runs(SimulationQueue& queue) {
  std::map<std::string, Duration> busy_times;
  for (std::size_t job = 0; job < prepared_group_.jobs.size(); ++job) {
    for (const engine::CommunicatorSetTotals& set_totals : baseline_.jobs[job].communicator_sets) {
      if (set_totals.crosses_fabric && prepared_group_.jobs[job].has_steps())
        busy_times[to_parallelism_dimension(prepared_group_.jobs[job], set_totals.purpose)] +=
            set_totals.busy_time;
    }
  }
  if (busy_times.empty()) return;
  std::vector<std::string> sorted_dimensions(busy_times.size());
  std::ranges::transform(busy_times, sorted_dimensions.begin(),
                         [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(sorted_dimensions, std::greater(),
                           [&](const std::string& name) { return busy_times.at(name); });
  remainder_dimension_ =
      sorted_dimensions.size() > kMaxAblatedDimensions ? "other groups" : sorted_dimensions.back();
  for (std::size_t count = 1; count < std::min(sorted_dimensions.size(), kMaxAblatedDimensions); ++count) {
    AblationStep<std::string>& step =
        dimension_steps_.emplace_back(AblationStep<std::string>{sorted_dimensions[count - 1]});
    queue.flow_tasks.emplace_back([this, sorted_dimensions, count, &step](const sim::ProgressCallback&) {
      std::vector<sim::PreparedJob> jobs = prepared_group_.jobs;
      for (std::size_t job = 0; job < jobs.size(); ++job)
        make_dimensions_instant(jobs[job], baseline_.jobs[job], std::span(sorted_dimensions).first(count));
      step.result = simulate_jobs(scenario_, fabric_, jobs);
    });
  }
}

template <class Factor>
std::vector<Duration> AblationRuns::compute_savings(const std::deque<AblationStep<Factor>>& steps,
                                                    std::size_t job_index) const {
  Duration before = baseline_.jobs[job_index].time;
  const Duration ideal_time =
      std::min(before, prepared_group_.baselines.zero_cost_fabric_result.jobs[job_index].time);
  std::vector<Duration> parts;
  parts.reserve(steps.size() + 1);
  for (const AblationStep<Factor>& step : steps) {
    const Duration after = std::clamp(step.result.jobs[job_index].time, ideal_time, before);
    parts.push_back(std::exchange(before, after) - after);
  }
  parts.push_back(before - ideal_time);
  return parts;
}

ExposedTimeBreakdown AblationRuns::compute_breakdown(const JobMeasurement& job, std::size_t job_index) const {
  using enum ExposedTimeCause;
  ExposedTimeBreakdown breakdown;
  breakdown[Storage] = job.storage_effects ? job.storage_effects->contention_overhead : Duration();
  std::vector<Duration> parts = compute_savings(cause_steps_, job_index);
  // If Collisions is the first ablated cause, use `job.collision_time`, which is averaged over all seeds,
  // instead of the single-seed saving.
  if (!cause_steps_.empty() && cause_steps_.front().removed_factor == Collisions) {
    parts.front() = Duration();
    breakdown[Collisions] = std::min(job.collision_time, job.exposed_fabric_time - breakdown[Storage]);
  }
  normalize_durations(parts, job.exposed_fabric_time - breakdown[Storage] - breakdown[Collisions]);
  for (std::size_t step = 0; step < cause_steps_.size(); ++step)
    breakdown[cause_steps_[step].removed_factor] += parts[step];
  breakdown[Transfer] = parts.back();

  if (!job.has_steps() || remainder_dimension_.empty()) return breakdown;
  parts = compute_savings(dimension_steps_, job_index);
  normalize_durations(parts, job.exposed_fabric_time);
  for (std::size_t step = 0; step < parts.size(); ++step) {
    if (parts[step] > Duration())
      breakdown.by_dimension[step < dimension_steps_.size() ? dimension_steps_[step].removed_factor
                                                            : remainder_dimension_] = parts[step];
  }
  return breakdown;
}

}  // namespace

std::vector<CandidateMeasurement> add_exposed_time_breakdowns(std::span<const CandidateDesign> designs,
                                                              std::vector<CandidateMeasurement> measurements,
                                                              std::span<const std::size_t> candidate_indices,
                                                              const sim::StudyOptions& options) {
  SimulationQueue queue;
  std::deque<AblationRuns> ablations;
  for (const std::size_t index : candidate_indices) {
    for (const JobGroupRun& run : measurements[index].job_group_runs)
      ablations.emplace_back(run, designs[index].pools[run.pool_index].fabric, options.seed, queue);
  }
  queue.run_queued_tasks(scale_progress_range(options, 1, 1));
  for (const std::size_t index : candidate_indices) {
    for (const JobGroupRun& run : measurements[index].job_group_runs) {
      for (std::size_t member = 0; member < run.job_indices.size(); ++member) {
        JobMeasurement& job = measurements[index].jobs[run.job_indices[member]];
        job.exposed_breakdown = ablations.front().compute_breakdown(job, member);
      }
      ablations.pop_front();
    }
  }
  return measurements;
}

}  // namespace fabricast::compare
