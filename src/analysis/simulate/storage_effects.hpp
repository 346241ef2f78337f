// Computes checkpoint duration and the overhead that checkpoints and data loading add to each job's mean step
// time.
#pragma once

#include <span>
#include <vector>

#include "design/storage_design.hpp"
#include "sim/simulation.hpp"

namespace fabricast::simulate {

struct JobStorageEffects {
  /// Size of one checkpoint; zero for a job that writes none.
  Bytes checkpoint_size;
  /// Time until the last byte of the checkpoint is stored.
  Duration checkpoint_time;
  /// Time for which a checkpoint blocks the job's GPUs.
  Duration checkpoint_stall_time;
  /// Bytes read from storage per step.
  Bytes step_data_size;

  /// Overheads added to the mean step time by checkpoint stalls, by contention with any job's checkpoint
  /// traffic, and by data loading (waiting for data or contending with its traffic).
  Duration stall_overhead;
  Duration contention_overhead;
  Duration loading_overhead;

  Duration get_total_overhead() const { return stall_overhead + contention_overhead + loading_overhead; }
};

struct StorageEffects {
  design::StorageDesign design;
  std::vector<JobStorageEffects> jobs;
};

/// `step_times` holds each job's time on `compute_fabric` without storage. `network_kind` overrides
/// storage.network.
StorageEffects compute_storage_effects(const Scenario& scenario, const Fabric& compute_fabric,
                                       StorageNetwork network_kind, std::span<const sim::PreparedJob> jobs,
                                       std::span<const Duration> step_times, const sim::StudyOptions& options,
                                       Warnings& warnings);

}  // namespace fabricast::simulate
