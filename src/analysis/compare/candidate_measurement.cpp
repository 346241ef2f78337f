#include "analysis/compare/candidate_measurement.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "analysis/compare/simulation_batch.hpp"
#include "sim/mechanism_warnings.hpp"
#include "sim/packet_warnings.hpp"
#include "sim/warnings.hpp"

namespace fabricast::compare {
namespace {

/// State of one job group that all fabrics of a pool scenario share.
struct SharedJobGroup {
  SharedJobGroup(sim::ConcurrentJobGroup group, const design::Network& any_network, int shortlist_size,
                 const sim::StudyOptions& options, Warnings& warnings)
      : job_group(std::move(group)),
        parallelism_search(job_group.scenario, any_network, shortlist_size, options, warnings) {}

  sim::ConcurrentJobGroup job_group;
  sim::ParallelismSearch parallelism_search;
  std::map<std::vector<int>, PreparedJobGroup> jobs_by_selection;
};

/// One job group on one pool of one candidate.
struct MeasurementTask {
  std::size_t candidate_index;
  const PoolDesign& pool;
  std::shared_ptr<SharedJobGroup> group;
  JobGroupRun run;
  sim::ParallelismSelection selection;
  std::unique_ptr<SimulationBatch> batch;
  std::vector<JobMeasurement> jobs;
  /// Warnings are collected per task, because tasks run concurrently.
  Warnings warnings;
};

MeasurementTask make_task(std::size_t candidate_index, const CandidateDesign& candidate,
                          std::size_t pool_index, const std::shared_ptr<SharedJobGroup>& group,
                          std::shared_ptr<const design::Network> network) {
  const PoolDesign& pool = candidate.pools[pool_index];
  JobGroupRun run{.pool_index = pool_index,
                  .scenario = {group, &group->job_group.scenario},
                  .network = std::move(network)};
  for (const std::size_t job : group->job_group.job_indices) run.job_indices.push_back(pool.job_indices[job]);
  return {candidate_index, pool, group, std::move(run)};
}

std::vector<MeasurementTask> make_tasks(const Scenario& scenario, std::span<const CandidateDesign> designs,
                                        const sim::StudyOptions& options, Warnings& warnings) {
  std::map<const Scenario*, std::vector<std::shared_ptr<SharedJobGroup>>> groups_by_scenario;
  std::vector<MeasurementTask> tasks;
  for (std::size_t index = 0; index < designs.size(); ++index) {
    for (std::size_t pool_index = 0; pool_index < designs[index].pools.size(); ++pool_index) {
      const PoolDesign& pool = designs[index].pools[pool_index];
      const auto network =
          std::make_shared<const design::Network>(pool.network_with_storage.value_or(pool.design.network));
      std::vector<std::shared_ptr<SharedJobGroup>>& groups = groups_by_scenario[pool.scenario.get()];
      if (groups.empty()) {
        for (sim::ConcurrentJobGroup& group : sim::group_concurrent_jobs(*pool.scenario, pool.allocations)) {
          groups.push_back(std::make_shared<SharedJobGroup>(
              std::move(group), *network, sim::get_shortlist_length(scenario.cluster), options, warnings));
        }
      }
      for (const auto& group : groups)
        tasks.push_back(make_task(index, designs[index], pool_index, group, network));
    }
  }
  return tasks;
}

void schedule_simulations(MeasurementTask& task, int seed_count, const sim::StudyOptions& options,
                          SimulationQueue& queue) {
  JobGroupRun& run = task.run;
  const auto [entry, is_new] = task.group->jobs_by_selection.try_emplace(task.selection.option_indices);
  PreparedJobGroup& prepared = entry->second;
  if (is_new) {
    prepared = {task.group->parallelism_search.make_jobs(task.selection.option_indices),
                {.seed = options.seed}};
    for (int run_index = 0; run_index < simulate::BaselineRuns::kRunCount; ++run_index) {
      queue.flow_tasks.emplace_back([&run, &prepared, run_index](const sim::ProgressCallback& progress) {
        prepared.baselines.run_baseline(run_index, *run.scenario, *run.network, prepared.jobs, progress);
      });
    }
  }
  run.prepared_group = {task.group, &prepared};
  task.batch = std::make_unique<SimulationBatch>(*run.scenario, task.pool.fabric, *run.network, prepared,
                                                 seed_count, options);
  task.batch->add_tasks(task.selection, queue);
}

/// Adds the overheads in `storage` to the times of `job` and scales its throughput. Storage is simulated with
/// one seed, so every entry of `seed_times` gets the same delay.
void add_storage_delay(JobMeasurement& job, const simulate::JobStorageEffects& storage) {
  const Duration added_time = storage.get_total_overhead();
  if (job.find_training() != nullptr) {
    const double throughput_factor = job.time / (job.time + added_time);
    job.find_training()->mfu *= throughput_factor;
    job.find_training()->tokens_per_second *= throughput_factor;
  }
  if (job.find_serving() != nullptr && job.find_serving()->has_capacity()) {
    const double throughput_factor = job.time / (job.time + added_time);
    job.find_serving()->tokens_per_second_within_target *= throughput_factor;
    job.find_serving()->requests_per_second_within_target *= throughput_factor;
  }
  job.storage_effects = storage;
  job.time += added_time;
  for (Duration& time : job.seed_times) time += added_time;
  if (job.fault_free_time) *job.fault_free_time += added_time;
  job.exposed_comm_time += storage.contention_overhead;
  job.exposed_fabric_time += storage.contention_overhead;
}

void compute_job_measurements(MeasurementTask& task, const sim::StudyOptions& options) {
  task.jobs = task.batch->compute_job_results();
  task.run.first_seed_result = task.batch->get_first_result();
  const Scenario& scenario = *task.run.scenario;
  if (!scenario.storage.enabled) return;
  std::vector<Duration> step_times(task.jobs.size());
  std::ranges::transform(task.run.first_seed_result.jobs, step_times.begin(),
                         &sim::JobSimulationResult::time);
  const simulate::StorageEffects effects =
      simulate::compute_storage_effects(scenario, task.pool.fabric, scenario.storage.network,
                                        task.run.prepared_group->jobs, step_times, options, task.warnings);
  for (std::size_t job = 0; job < step_times.size(); ++job)
    add_storage_delay(task.jobs[job], effects.jobs[job]);
}

/// Moves the results of `task` into `measurement`.
void collect_results(MeasurementTask& task, CandidateMeasurement& measurement, Warnings& warnings) {
  for (const std::string& warning : task.warnings.get_messages()) warnings.add(warning);
  const JobGroupRun& run = measurement.job_group_runs.emplace_back(std::move(task.run));
  const Fabric& fabric = task.pool.fabric;
  const sim::SimulationResult& first_result = run.first_seed_result;
  std::vector<JobMeasurement>& jobs = task.jobs;
  const JobMeasurement& longest_job = *std::ranges::max_element(jobs, {}, &JobMeasurement::time);
  sim::warn_flow_engine_limitations(*run.scenario, fabric, first_result.network, warnings);
  sim::warn_packet_anomalies(fabric, run.network->topology, first_result.network,
                             longest_job.seed_times.front(), longest_job.exposed_fabric_time, warnings);
  engine::NetworkTotals step_totals{.payload_bytes = first_result.network.payload_bytes};
  if (jobs.size() > 1 || longest_job.iteration_stats.simulated_iteration_count > 1)
    step_totals.payload_bytes *= longest_job.time / std::max(first_result.simulated_time, Duration(1));
  const simulate::HostCpuUsage cpu = simulate::compute_host_cpu_usage(
      run.scenario->cluster, fabric, std::vector<simulate::JobResult>(jobs.begin(), jobs.end()), step_totals);
  if (cpu.get_total_cores() > measurement.peak_host_cpu.get_total_cores()) measurement.peak_host_cpu = cpu;
  measurement.fault_descriptions = first_result.fault_descriptions;
  for (std::size_t member = 0; member < run.job_indices.size(); ++member) {
    const std::size_t index = run.job_indices[member];
    const sim::JobAllocation& allocation = task.pool.allocations[task.group->job_group.job_indices[member]];
    JobMeasurement& job = measurement.jobs[index] = std::move(jobs[member]);
    job.pool_index = run.pool_index;
    job.label = job.name.empty() ? std::format("job {}", index + 1) : job.name;
    job.gpu_hour_fraction = allocation.gpu_hour_fraction;
    job.is_time_shared = allocation.is_time_shared;
  }
}

engine::NetworkTotals sum_network_totals(std::span<const JobGroupRun> runs, std::size_t pool_count) {
  std::vector<engine::NetworkTotals> pool_totals(pool_count);
  for (const JobGroupRun& run : runs)
    sim::accumulate_network_totals(pool_totals[run.pool_index], run.first_seed_result.network);
  engine::NetworkTotals sum;
  for (const engine::NetworkTotals& totals : pool_totals) sim::accumulate_network_totals(sum, totals);
  return sum;
}

}  // namespace

const sim::PreparedJob& CandidateMeasurement::get_prepared_job(std::size_t job_index) const {
  const auto run = std::ranges::find_if(job_group_runs, [&](const JobGroupRun& entry) {
    return std::ranges::contains(entry.job_indices, job_index);
  });
  return run->prepared_group->jobs[std::ranges::find(run->job_indices, job_index) - run->job_indices.begin()];
}

std::vector<CandidateMeasurement> measure_candidates(const Scenario& scenario,
                                                     std::span<const CandidateDesign> designs, int seed_count,
                                                     const sim::StudyOptions& options, Warnings& warnings) {
  std::vector<MeasurementTask> tasks = make_tasks(scenario, designs, options, warnings);
  const int task_count = static_cast<int>(tasks.size());
  const bool uses_packet_engine = options.engine == sim::EngineKind::Packet;
  const bool needs_search =
      !uses_packet_engine && std::ranges::any_of(tasks, [](const MeasurementTask& task) {
        return task.group->parallelism_search.has_alternatives();
      });
  const double search_progress_fraction = needs_search ? 0.5 : 0;
  sim::run_tasks(task_count, scale_progress_range(options, 0, search_progress_fraction),
                 [&](int index, const sim::ProgressCallback& /*unused*/) {
                   MeasurementTask& task = tasks[index];
                   task.selection =
                       task.group->parallelism_search.select_parallelism(task.pool.fabric, *task.run.network);
                 });

  SimulationQueue queue;
  for (MeasurementTask& task : tasks) schedule_simulations(task, seed_count, options, queue);
  queue.run_queued_tasks(scale_progress_range(options, search_progress_fraction, 1));
  for (MeasurementTask& task : tasks) task.batch->add_long_fault_tasks(queue);
  queue.run_queued_tasks(scale_progress_range(options, 1, 1));

  // The packet engine uses all threads within one task; the flow engine runs one task per thread.
  sim::StudyOptions task_options = options;
  if (!uses_packet_engine) {
    task_options.thread_count = 1;
    task_options.progress = nullptr;
  }
  sim::run_tasks(task_count, {.thread_count = uses_packet_engine ? 1 : options.thread_count},
                 [&](int index, const sim::ProgressCallback& /*unused*/) {
                   compute_job_measurements(tasks[index], task_options);
                 });

  std::vector<CandidateMeasurement> measurements(designs.size(),
                                                 {std::vector<JobMeasurement>(scenario.jobs.size())});
  for (MeasurementTask& task : tasks) collect_results(task, measurements[task.candidate_index], warnings);
  for (std::size_t index = 0; index < designs.size(); ++index)
    measurements[index].network_totals =
        sum_network_totals(measurements[index].job_group_runs, designs[index].pools.size());
  return measurements;
}

}  // namespace fabricast::compare
