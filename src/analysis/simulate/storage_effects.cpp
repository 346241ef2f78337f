#include "analysis/simulate/storage_effects.hpp"

#include <algorithm>
#include <format>
#include <optional>

#include "base/quantity_format.hpp"
#include "sim/auxiliary_runs.hpp"
#include "workload/traffic/storage_source.hpp"

namespace fabricast::simulate {
namespace {

/// Maximum simulated checkpoint duration, as a multiple of the longest step time; the remainder is
/// extrapolated.
constexpr double kMaxSimulatedCheckpointSteps = 3;
/// Bytes per storage port that the packet engine simulates for a checkpoint without competing traffic.
constexpr Bytes kUncontendedSampleBytesPerPort = mebibytes(512);
/// Minimum `data_loading_rate_` that is simulated, as a fraction of the lesser of the link rate and the
/// aggregate drive rate. The slowdown from a lower rate is bounded by the same fraction.
constexpr double kMinSignificantLoadingFraction = 1e-3;

JobStorageEffects compute_storage_demand(const StorageSettings& settings, const sim::PreparedJob& job,
                                         Warnings& warnings) {
  JobStorageEffects demand;
  if (!job.has_steps()) return demand;
  demand.step_data_size = settings.bytes_per_token * job.model->get_tokens_per_step().value_or(0);
  if (settings.checkpoint_mode == Checkpointing::None) return demand;
  if (settings.checkpoint_size) {
    demand.checkpoint_size = *settings.checkpoint_size;
  } else if (const std::optional<double> parameter_count = job.model->count_trainable_parameters()) {
    demand.checkpoint_size = settings.bytes_per_parameter * *parameter_count;
  } else {
    warnings.add(job.spec->origins.get_location("kind"),
                 "this job names no model, so it writes no checkpoint; give checkpoint_size in [storage]");
  }
  return demand;
}

/// Runs the simulations that determine the storage effects, with all jobs in steady state and without faults.
class StorageSimulator {
 public:
  StorageSimulator(const Scenario& scenario, const Fabric& compute_fabric,
                   std::span<const sim::PreparedJob> jobs, std::span<const Duration> step_times,
                   const sim::StudyOptions& options, StorageEffects& effects)
      : settings_(scenario.storage),
        uses_compute_fabric_(effects.design.network_kind == StorageNetwork::Compute),
        scenario_(uses_compute_fabric_ ? scenario : design::make_storage_network_scenario(scenario)),
        fabric_(uses_compute_fabric_ ? compute_fabric
                                     : design::find_fabric(scenario, effects.design.fabric_name, {})),
        design_(effects.design),
        network_(design_.network),
        jobs_(jobs),
        step_times_(step_times),
        options_(options),
        job_effects_(effects.jobs) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      if (!jobs[job].model->is_throughput_based()) max_step_time_ = std::max(max_step_time_, step_times[job]);
      if (step_times[job] > Duration())
        data_loading_rate_ += job_effects_[job].step_data_size / step_times[job];
    }
    simulates_loading_ =
        data_loading_rate_ >
        std::min(design_.network.link_rate, design_.aggregate_drive_rate) * kMinSignificantLoadingFraction;
  }

  void simulate_storage_traffic() {
    std::vector<std::size_t> writers;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (job_effects_[job].checkpoint_size > Bytes() && !is_job_copy(job)) writers.push_back(job);
    }
    const bool has_contention =
        std::ranges::any_of(writers, [&](std::size_t job) { return has_contending_jobs(job); });
    std::vector<sim::SimulationResult> checkpoint_results(writers.size());
    sim::run_auxiliary_simulations(
        writers.size() + 2, options_, [&](std::size_t task, sim::RunSettings settings) {
          settings.fault_filter = sim::FaultFilter::exclude_all_faults();
          sim::Simulation simulation(scenario_, fabric_, network_, std::move(settings));
          if (task < writers.size()) {
            checkpoint_results[task] =
                simulation.run(jobs_, make_co_schedule(simulates_loading_, writers[task]));
          } else if (task == writers.size() ? simulates_loading_ || has_contention
                                            : simulates_loading_ && uses_compute_fabric_) {
            const bool includes_loading = task == writers.size();
            (includes_loading ? loading_result_ : baseline_result_) =
                simulation.run(jobs_, make_co_schedule(includes_loading && simulates_loading_, std::nullopt));
          }
        });
    if (simulates_loading_) add_loading_overhead();
    for (std::size_t task = 0; task < writers.size(); ++task) {
      add_checkpoint_overhead(writers[task], writers[task], checkpoint_results[task]);
      for (std::size_t job = writers[task] + 1; job < jobs_.size() && is_job_copy(job); ++job)
        add_checkpoint_overhead(job, writers[task], checkpoint_results[task]);
    }
  }

 private:
  bool is_job_copy(std::size_t job) const { return job > 0 && jobs_[job].spec->copy_index > 0; }
  bool is_blocked_by_checkpoint(std::size_t job, std::optional<std::size_t> writer) const {
    return job == writer && settings_.checkpoint_mode == Checkpointing::Blocking;
  }
  bool is_contending_job(std::size_t job, std::optional<std::size_t> writer) const {
    return uses_compute_fabric_ && !fabric_.is_instant && jobs_[job].is_repeating() &&
           !jobs_[job].model->is_throughput_based() && !is_blocked_by_checkpoint(job, writer);
  }
  bool is_data_reader(std::size_t job) const {
    return job_effects_[job].step_data_size > Bytes() && step_times_[job] > Duration();
  }
  bool has_contending_jobs(std::size_t writer) const {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (is_contending_job(job, writer)) return true;
    }
    return false;
  }

  /// Returns the fraction of the job's checkpoint that is simulated.
  double compute_simulated_fraction(std::size_t job) const {
    const Cluster& cluster = scenario_.cluster;
    const double nic_count =
        1.0 * jobs_[job].gpu_count / cluster.server.gpus_per_node * cluster.server.nics_per_node;
    const Rate max_rate = std::min(
        design_.aggregate_drive_rate,
        cluster.server.nic_rate * std::min(nic_count, static_cast<double>(design_.storage_ports.size())));
    Bytes sample_size = max_rate * (max_step_time_ * kMaxSimulatedCheckpointSteps);
    if (options_.engine == sim::EngineKind::Packet && !simulates_loading_ && !has_contending_jobs(job))
      sample_size = std::min(sample_size, kUncontendedSampleBytesPerPort * std::ssize(design_.storage_ports));
    return std::min(1.0, std::max(sample_size, mebibytes(1)) / job_effects_[job].checkpoint_size);
  }

  sim::BackgroundTraffic make_storage_traffic(std::size_t job, Bytes size, bool is_write,
                                              Duration min_duration) const {
    const auto make_source = [=, this](const network::RankPlacement& placement) {
      return std::make_unique<workload::StorageSource>(workload::StorageTransfer{
          placement.collect_rank_nics(jobs_[job].first_rank, jobs_[job].gpu_count), design_.storage_ports,
          size, is_write, min_duration, design_.network.rail_count, job});
    };
    return {make_source, uses_compute_fabric_ ? settings_.traffic_class : std::nullopt, !is_write};
  }

  /// Returns the options for one storage run. The background traffic consists of the data readers in job
  /// order if `includes_loading` is set, followed by the checkpoint of `writer` if it is set.
  sim::CoScheduleOptions make_co_schedule(bool includes_loading, std::optional<std::size_t> writer) const {
    sim::CoScheduleOptions co_schedule{
        .is_idle = [this, writer](std::size_t job) { return !is_contending_job(job, writer); },
        .steady_state = true};
    // If demand exceeds the drive bandwidth, all readers slow down by the same factor.
    const double throttle_factor = std::max(1.0, data_loading_rate_ / design_.aggregate_drive_rate);
    for (std::size_t job = 0; includes_loading && job < jobs_.size(); ++job) {
      if (is_data_reader(job) && !is_blocked_by_checkpoint(job, writer))
        co_schedule.background_traffic.push_back(make_storage_traffic(
            job, job_effects_[job].step_data_size, false, step_times_[job] * throttle_factor));
    }
    if (writer) {
      const Bytes size = job_effects_[*writer].checkpoint_size * compute_simulated_fraction(*writer);
      co_schedule.background_traffic.push_back(
          make_storage_traffic(*writer, size, true, size / design_.aggregate_drive_rate));
    }
    return co_schedule;
  }

  /// Sets each job's `loading_overhead`. Data is prefetched one step ahead, so a step waits only if the fetch
  /// takes longer than the step.
  void add_loading_overhead() {
    auto reader = loading_result_.background_times.begin();
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      Duration& overhead = job_effects_[job].loading_overhead;
      if (is_contending_job(job, std::nullopt))
        overhead = std::max(overhead, loading_result_.jobs[job].time - baseline_result_.jobs[job].time);
      if (is_data_reader(job)) overhead = std::max(overhead, *reader++ - step_times_[job]);
    }
  }

  /// Adds the overheads of the checkpoint of `writer` to `job_effects_`. `checkpoint_result` simulates the
  /// checkpoint of `simulated_job`, which is `writer` or the job that `writer` is a copy of.
  void add_checkpoint_overhead(std::size_t writer, std::size_t simulated_job,
                               const sim::SimulationResult& checkpoint_result) {
    JobStorageEffects& writer_effects = job_effects_[writer];
    const Duration interval = settings_.checkpoint_interval;
    const double simulated_fraction = compute_simulated_fraction(simulated_job);
    writer_effects.checkpoint_time = checkpoint_result.background_times.back() / simulated_fraction;
    writer_effects.checkpoint_stall_time = writer_effects.checkpoint_time;
    if (settings_.checkpoint_mode == Checkpointing::Asynchronous) {
      // Training stalls for `copy_time`, while each GPU copies its shard to host memory, and until the
      // previous checkpoint has been flushed from that memory.
      const Duration copy_time =
          writer_effects.checkpoint_size / (scenario_.cluster.server.pcie_rate * jobs_[writer].gpu_count);
      writer_effects.checkpoint_stall_time =
          copy_time + std::max(Duration(), writer_effects.checkpoint_time - interval);
      writer_effects.checkpoint_time += copy_time;
    }
    writer_effects.stall_overhead = (step_times_[writer] + writer_effects.loading_overhead) *
                                    (writer_effects.checkpoint_stall_time / interval);

    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (!is_contending_job(job, simulated_job)) continue;
      const workload::IterationStats& iterations = checkpoint_result.jobs[job].iteration_stats;
      const Duration lost_time =
          iterations.total_time -
          loading_result_.jobs[job].iteration_stats.get_mean_time() * iterations.iteration_count;
      // Clamp `lost_time` to the simulated checkpoint duration; any excess is phase drift between jobs.
      const Duration lost_per_checkpoint =
          std::clamp(lost_time, Duration(), checkpoint_result.background_times.back()) / simulated_fraction;
      const std::size_t affected_job = job == simulated_job ? writer : (job == writer ? simulated_job : job);
      const Duration period =
          affected_job == writer ? interval : interval + writer_effects.checkpoint_stall_time;
      job_effects_[affected_job].contention_overhead +=
          step_times_[affected_job] * (lost_per_checkpoint / period);
    }
  }

  const StorageSettings& settings_;
  bool uses_compute_fabric_;
  Scenario scenario_;
  const Fabric& fabric_;
  const design::StorageDesign& design_;
  design::Network network_;
  std::span<const sim::PreparedJob> jobs_;
  std::span<const Duration> step_times_;
  const sim::StudyOptions& options_;
  std::vector<JobStorageEffects>& job_effects_;
  Duration max_step_time_;
  Rate data_loading_rate_;
  bool simulates_loading_ = false;
  /// Results without storage traffic, and with data loading only.
  sim::SimulationResult baseline_result_;
  sim::SimulationResult loading_result_;
};

}  // namespace

StorageEffects compute_storage_effects(const Scenario& scenario, const Fabric& compute_fabric,
                                       StorageNetwork network_kind, std::span<const sim::PreparedJob> jobs,
                                       std::span<const Duration> step_times, const sim::StudyOptions& options,
                                       Warnings& warnings) {
  const StorageSettings& settings = scenario.storage;
  StorageEffects effects{design::design_storage(scenario, compute_fabric, network_kind, warnings)};
  for (const sim::PreparedJob& job : jobs)
    effects.jobs.push_back(compute_storage_demand(settings, job, warnings));
  StorageSimulator(scenario, compute_fabric, jobs, step_times, options, effects).simulate_storage_traffic();

  double storage_utilization = 0;
  for (const JobStorageEffects& job : effects.jobs)
    storage_utilization += job.checkpoint_time / (settings.checkpoint_interval + job.checkpoint_stall_time);
  if (storage_utilization > 1.001) {
    warnings.add(
        settings.origins.get_location("checkpoint_interval"),
        std::format("the jobs' checkpoints would keep storage busy {} of the time. Each was simulated "
                    "in isolation, so the true delay is longer; add servers, or lengthen the interval",
                    format_percent(storage_utilization)));
  }
  return effects;
}

}  // namespace fabricast::simulate
