#include "analysis/compare/simulation_batch.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"

namespace fabricast::compare {

void SimulationQueue::run_queued_tasks(const sim::StudyOptions& options) {
  if (!packet_tasks.empty()) {
    sim::run_packet_tasks(
        packet_tasks, options,
        std::format("The flow engine, which is the default, takes seconds, and {} checks it at packet level.",
                    refer_to_option("verify")));
  }
  sim::run_tasks(
      static_cast<int>(flow_tasks.size()), options,
      [&](int task_index, const sim::ProgressCallback& progress) { flow_tasks[task_index](progress); });
  packet_tasks.clear();
  flow_tasks.clear();
}

sim::StudyOptions scale_progress_range(sim::StudyOptions options, double from, double to) {
  if (options.progress)
    options.progress = [=, report_progress = options.progress](double fraction) {
      report_progress(from + fraction * (to - from));
    };
  return options;
}

bool can_have_path_collisions(const Fabric& fabric, const design::NetworkDesign& network) {
  return !fabric.is_per_packet_balanced() && !fabric.cube_side && network.has_multiple_switches();
}

SimulationBatch::SimulationBatch(const Scenario& scenario, const Fabric& fabric,
                                 const design::Network& network, const PreparedJobGroup& prepared_group,
                                 int seed_count, const sim::StudyOptions& options)
    : scenario_(scenario),
      fabric_(fabric),
      network_(network),
      prepared_group_(prepared_group),
      seed_count_(seed_count),
      seed_(options.seed),
      balanced_fabric_(fabric) {
  // Set `steady_state` for jobs with steps and serving jobs. One simulated step represents all steps, so it
  // must exclude one-time faults.
  const bool is_steady_state = std::ranges::any_of(prepared_group.jobs, [](const sim::PreparedJob& job) {
    return job.has_steps() || job.spec->kind == JobKind::Serving;
  });
  const sim::FaultFilter default_filter{.steady_state = is_steady_state};
  main_series_ = make_series(fabric, options.engine, default_filter);
  if (!scenario.faults.empty())
    fault_free_series_ = make_series(fabric, options.engine, sim::FaultFilter::exclude_all_faults());
  for (const FaultSpec& fault : scenario.faults) {
    if (!fault.is_dynamic() || std::ranges::none_of(prepared_group.jobs, &sim::PreparedJob::has_steps))
      continue;
    auto matching_group = std::ranges::find(fault_groups_, fault.recurrence_interval,
                                            &RecurringFaultGroup::recurrence_interval);
    if (matching_group == fault_groups_.end()) {
      matching_group = fault_groups_.insert(
          matching_group,
          {fault.recurrence_interval,
           {},
           make_series(fabric, options.engine,
                       {.steady_state = true, .active_recurrence_interval = fault.recurrence_interval})});
    }
    matching_group->end_time =
        std::max(matching_group->end_time, fault.compute_latest_end_time().value_or(Duration()));
  }

  if (!can_have_path_collisions(fabric, network.design)) return;
  balanced_fabric_.load_balancing = LoadBalancing::Adaptive;
  balanced_series_ = make_series(balanced_fabric_, sim::EngineKind::Flow, default_filter);
  if (options.engine == sim::EngineKind::Packet)
    unbalanced_series_ = make_series(fabric, sim::EngineKind::Flow, default_filter);
}

SimulationBatch::SeedSeries SimulationBatch::make_series(const Fabric& fabric, sim::EngineKind engine,
                                                         sim::FaultFilter fault_filter) const {
  return {&fabric, engine, fault_filter,
          std::vector<sim::SimulationResult>(sim::is_seed_dependent(scenario_, fabric, network_) ? seed_count_
                                                                                                 : 1)};
}

void SimulationBatch::add_tasks(SeedSeries& series, const sim::ParallelismSelection& selection,
                                SimulationQueue& queue) const {
  if (series.results.empty()) return;
  const bool uses_packet_engine = series.engine == sim::EngineKind::Packet;
  const bool can_reuse_search_results = !uses_packet_engine && series.fabric == &fabric_ &&
                                        (scenario_.faults.empty() || &series == &fault_free_series_);
  const sim::PacketRunEstimate packet_estimate =
      uses_packet_engine ? sim::estimate_packet_run(scenario_, fabric_, network_, prepared_group_.jobs, seed_)
                         : sim::PacketRunEstimate();
  for (std::size_t seed_index = 0; seed_index < series.results.size(); ++seed_index) {
    const auto run_simulation = [this, &series, seed_index](sim::RunSettings settings) {
      settings.seed = seed_ + seed_index;
      settings.fault_filter = series.fault_filter;
      series.results[seed_index] =
          sim::Simulation(scenario_, *series.fabric, network_, std::move(settings)).run(prepared_group_.jobs);
    };
    if (const sim::SimulationResult* cached_result =
            can_reuse_search_results ? selection.find_run(seed_ + seed_index) : nullptr) {
      series.results[seed_index] = *cached_result;
    } else if (uses_packet_engine) {
      queue.packet_tasks.push_back({scenario_, fabric_, network_, packet_estimate, run_simulation});
    } else {
      queue.flow_tasks.emplace_back([run_simulation](const sim::ProgressCallback& progress) {
        run_simulation({.progress = progress});
      });
    }
  }
}

void SimulationBatch::add_tasks(const sim::ParallelismSelection& selection, SimulationQueue& queue) {
  for (SeedSeries* series : {&main_series_, &fault_free_series_, &balanced_series_, &unbalanced_series_})
    add_tasks(*series, selection, queue);
  for (RecurringFaultGroup& fault_group : fault_groups_)
    add_tasks(fault_group.onset_series, selection, queue);
}

void SimulationBatch::add_long_fault_tasks(SimulationQueue& queue) {
  for (RecurringFaultGroup& fault_group : fault_groups_) {
    Duration max_step_time;
    for (const sim::SimulationResult& result : fault_group.onset_series.results) {
      for (std::size_t job = 0; job < result.jobs.size(); ++job) {
        if (prepared_group_.jobs[job].has_steps())
          max_step_time = std::max(max_step_time, result.jobs[job].time);
      }
    }
    if (fault_group.end_time <= max_step_time) continue;
    fault_group.sustained_series = make_series(fabric_, main_series_.engine,
                                               {.steady_state = true,
                                                .active_recurrence_interval = fault_group.recurrence_interval,
                                                .permanence_threshold = max_step_time});
    add_tasks(fault_group.sustained_series, {}, queue);
  }
}

Duration SimulationBatch::compute_fault_time_loss(const RecurringFaultGroup& fault_group,
                                                  std::size_t seed_index, std::size_t job) const {
  const sim::PreparedJob& prepared = prepared_group_.jobs[job];
  const Duration baseline_time = main_series_.results[seed_index].jobs[job].time;
  const Duration onset_time = fault_group.onset_series.results[seed_index].jobs[job].time;
  // A job's `time` is the mean over its iterations and replayed steps, so multiply the difference by
  // `step_count` to get the total loss.
  const double step_count =
      std::max(1.0, static_cast<double>(fault_group.onset_series.results[seed_index]
                                            .jobs[job]
                                            .iteration_stats.simulated_iteration_count)) *
      prepared.model->get_steps_per_iteration().value_or(1);
  Duration time_loss = std::max(Duration(), onset_time - baseline_time) * step_count;
  if (!fault_group.sustained_series.results.empty()) {
    const double slowdown =
        sim::compute_slowdown(fault_group.sustained_series.results[seed_index].jobs[job].time, baseline_time);
    time_loss += std::max(Duration(), fault_group.end_time - onset_time * step_count) *
                 std::max(0.0, 1 - 1 / slowdown);
  }
  return time_loss;
}

std::vector<JobMeasurement> SimulationBatch::compute_job_results() const {
  const std::vector<sim::PreparedJob>& jobs = prepared_group_.jobs;
  std::vector<sim::SimulationResult> seed_results = main_series_.results;
  std::vector<Duration> recovery_times(jobs.size());
  for (const RecurringFaultGroup& fault_group : fault_groups_) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      for (std::size_t seed_index = 0; seed_index < seed_results.size() && jobs[job].has_steps();
           ++seed_index) {
        const Duration time_loss = compute_fault_time_loss(fault_group, seed_index, job);
        seed_results[seed_index].jobs[job].time +=
            main_series_.results[seed_index].jobs[job].time * (time_loss / fault_group.recurrence_interval);
        recovery_times[job] += time_loss / std::ssize(seed_results);
      }
    }
  }

  std::vector<JobMeasurement> results;
  for (simulate::JobResult& result :
       simulate::build_job_results(jobs, seed_results, prepared_group_.baselines)) {
    const std::size_t index = results.size();
    JobMeasurement& job = results.emplace_back(JobMeasurement{std::move(result)});
    for (const sim::SimulationResult& seed_result : seed_results)
      job.seed_times.push_back(seed_result.jobs[index].time);
    if (!fault_free_series_.results.empty())
      job.fault_free_time = simulate::compute_mean_job_result(fault_free_series_.results, index).time;
    if (!fault_groups_.empty() && job.has_steps()) job.recovery_time = recovery_times[index];
    if (balanced_series_.results.empty()) continue;
    const SeedSeries& unbalanced = unbalanced_series_.results.empty() ? main_series_ : unbalanced_series_;
    job.collision_time =
        std::clamp(simulate::compute_mean_job_result(unbalanced.results, index).time -
                       simulate::compute_mean_job_result(balanced_series_.results, index).time,
                   Duration(), job.time);
  }
  return results;
}

}  // namespace fabricast::compare
