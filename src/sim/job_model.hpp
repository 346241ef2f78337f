// The interface between a simulation and a job of any kind. sim/job_models.hpp lists the implementations.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/job_simulation_result.hpp"
#include "sim/run_settings.hpp"

namespace fabricast::sim {

/// One job's inputs in one simulation. The referenced objects outlive the JobRun.
struct JobRunContext {
  int first_rank = 0;
  int gpu_count = 0;
  const Fabric& fabric;
  const network::RankPlacement& placement;
  const RunSettings& settings;
  const FaultPlan& fault_plan;
};

/// The state of one job in one simulation.
class JobRun {
 public:
  virtual ~JobRun() = default;

  /// Returns the source of the job's next iteration.
  virtual std::unique_ptr<workload::WorkSource> create_source() = 0;
  /// Completes `result`, whose `time` is the mean iteration time on entry. `last_source` is the source from
  /// create_source() that completed last.
  virtual void collect_result(const workload::WorkSource& last_source, JobSimulationResult& result) const = 0;
};

/// A built job. It is immutable, so all fabrics, seeds and threads share it.
class JobModel {
 public:
  virtual ~JobModel() = default;

  /// Creates the job's state for one simulation. The model must outlive the returned JobRun.
  virtual std::unique_ptr<JobRun> create_run(const JobRunContext& context) const = 0;
  /// Updates `mean.details` from `results`. On entry, `mean` is a copy of the first of `results` with its
  /// times replaced by the means over `results`.
  virtual void average_details(std::span<const JobSimulationResult* const> /*results*/,
                               JobSimulationResult& /*mean*/) const {}

  /// Returns the number of steps in one iteration, or nullopt for a job that does not consist of steps.
  virtual std::optional<int> get_steps_per_iteration() const { return std::nullopt; }
  /// Returns whether the job's time is derived from its throughput instead of its iteration time.
  virtual bool is_throughput_based() const { return false; }
  virtual std::optional<double> get_tokens_per_step() const { return std::nullopt; }
  /// Returns the number of trainable parameters, or nullopt if the job specifies no model.
  virtual std::optional<double> count_trainable_parameters() const { return std::nullopt; }

  /// Returns the job's program, or null if the job does not run a fixed program.
  virtual const workload::Job* find_program() const { return nullptr; }
  /// Returns a copy of the model that runs `program`. Requires a job with steps.
  virtual std::shared_ptr<const JobModel> copy_with_program(const workload::Job& /*program*/) const {
    throw_invariant_violation("copy_with_program requires a job with steps");
  }

  /// Returns the job's parallelism configuration, or null if its strategy is not selected by simulation.
  virtual const workload::ParallelismConfig* find_parallelism() const { return nullptr; }
  /// Returns up to `max_count` models of the same job with other parallelism strategies.
  virtual std::vector<std::shared_ptr<const JobModel>> make_alternatives(const Cluster& /*cluster*/,
                                                                         int /*max_count*/) const {
    return {};
  }
};

}  // namespace fabricast::sim
