// One step of training a transformer, as a job.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scenario/cluster.hpp"
#include "scenario/training.hpp"
#include "workload/job/program.hpp"
#include "workload/training/parallelism_search.hpp"

namespace fabricast::workload {

struct TrainingJob {
  /// The programs and rank groups, with one role per pipeline stage.
  Job job;
  ParallelismConfig parallelism;
  std::int64_t tokens_per_step = 0;
  /// FLOPs as MFU defines them: without recomputation, and with only the causal half of attention.
  Flops model_flops_per_step;
  /// Estimated peak memory usage, as the maximum over all GPUs.
  Bytes memory_per_gpu;
  /// Keys that the scenario leaves unspecified and the search selected.
  std::vector<std::string> auto_selected_keys;
};

/// Selects a parallelism configuration and builds the job. Throws InputError if the job cannot run on
/// `gpu_count` GPUs of `cluster`. `origins` gives the source locations of the [[job]] keys.
TrainingJob build_training_job(const TrainingSpec& spec, const Origins& origins, const Cluster& cluster,
                               int gpu_count, Warnings& warnings);

/// Builds the job for a `candidate` that a parallelism search returned for `spec`.
TrainingJob make_training_job(const TrainingSpec& spec, const Cluster& cluster,
                              const ParallelismCandidate& candidate);

}  // namespace fabricast::workload
