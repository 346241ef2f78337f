// A scenario's jobs, built once and shared by all fabrics and seeds.
#pragma once

#include <memory>
#include <vector>

#include "scenario/scenario.hpp"
#include "sim/gpu_allocation.hpp"
#include "sim/job_models.hpp"

namespace fabricast::sim {

struct PreparedJob {
  const JobSpec* spec = nullptr;
  int first_rank = 0;
  int gpu_count = 0;
  std::shared_ptr<const JobModel> model;

  /// Allocation requests of all the scenario's jobs, so that each job gets the same GPUs when run without the
  /// others. Null if ranks follow network.placement.
  std::shared_ptr<const std::vector<AllocationRequest>> allocation_requests;

  /// Returns whether the job repeats while other jobs are measured.
  bool is_repeating() const {
    return spec != nullptr && spec->repeat.value_or(is_steady_state() || spec->lifetime);
  }

  bool has_steps() const { return model->get_steps_per_iteration().has_value(); }
  /// Returns whether the simulation samples a long-running job, whose connections are already established.
  bool is_steady_state() const { return has_steps() || model->is_throughput_based(); }
  const workload::Job* find_program() const { return model->find_program(); }
};

/// Builds the model of each job in `scenario`, which must outlive the result. Jobs get consecutive ranks,
/// which `allocation_requests` maps to GPUs.
std::vector<PreparedJob> prepare_jobs(const Scenario& scenario, Warnings& warnings);

}  // namespace fabricast::sim
