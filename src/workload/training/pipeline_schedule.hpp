// The pass order of a pipeline stage: one forward, one backward (1F1B), with or without interleaving
// (Narayanan et al., arXiv:2104.04473). With 3 stages and 4 micro-batches (forward passes 1-4, backward
// passes a-d):
//
//   stage 0   1 2 3 . . a 4 b . c . d
//   stage 1   . 1 2 . a 3 b 4 c . d .
//   stage 2   . . 1 a 2 b 3 c 4 d . .
//
// With interleaving, micro-batches pass through each chunk in groups of pp. If their count is not a multiple
// of pp, the groups absorb the remainder, because a smaller group could deadlock. With fewer micro-batches
// than stages, all forward passes come first.
//
// The zero-bubble schedule is ZB-H1 (Qi et al., arXiv:2401.10241): stage s defers its weight gradients by s
// schedule steps, which fills most of the bubble and needs no more memory than stage 0 does.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "workload/training/parallelism_config.hpp"

namespace fabricast::workload {

struct PipelinePass {
  int chunk_index = 0;
  /// True for the chunk's first forward pass, which needs the updated weights, and its last backward pass,
  /// which completes the gradients.
  bool is_step_boundary = false;
  /// True for a backward pass whose weight gradients are computed in a later schedule step.
  bool defers_weight_gradients = false;

  bool operator==(const PipelinePass&) const = default;
};

/// An optional forward pass, backward pass and deferred weight-gradient pass, repeated `repeat_count` times.
/// With "ep" overlap the forward and backward passes are independent.
struct ScheduleStep {
  std::optional<PipelinePass> forward;
  std::optional<PipelinePass> backward;
  std::optional<PipelinePass> weight_gradients;
  int repeat_count = 1;
};

struct SchedulePhase {
  std::vector<ScheduleStep> steps;
  int repeat_count = 1;
};

/// Returns the schedule of `stage` as repeated phases, so its size is independent of the micro-batch count.
std::vector<SchedulePhase> build_pipeline_schedule(const ParallelismConfig& parallelism, int stage);

/// Returns the maximum number of forward passes whose activations `stage` holds simultaneously.
std::int64_t count_passes_in_flight(const ParallelismConfig& parallelism, int stage);

}  // namespace fabricast::workload
