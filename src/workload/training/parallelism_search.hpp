// Searches the unspecified parallelism keys of a training job for the fastest conventional configuration that
// fits in memory.
#pragma once

#include <optional>
#include <vector>

#include "scenario/cluster.hpp"
#include "workload/training/memory_usage.hpp"
#include "workload/training/parallelism_config.hpp"
#include "workload/training/roofline.hpp"

namespace fabricast::workload {

/// Memory headroom classes, ordered from best to worst.
enum class MemoryHeadroom {
  Sufficient,  // Leaves a reserve for runtime buffers and fragmentation.
  Marginal,
  StateOnly,  // The model state fits, but the activations do not.
  None
};

struct ParallelismCandidate {
  ParallelismConfig parallelism;
  MemoryUsage memory_usage;
  MemoryHeadroom headroom = MemoryHeadroom::None;
  Seconds estimated_step_time;
};

enum class BatchSizePolicy {
  Exact,   // A configured global_batch is used unchanged.
  Nearest  // global_batch may be rounded to a divisible value.
};

int resolve_sequence_length(const TrainingSpec& spec);

/// Returns the lowest-cost configuration consistent with every key that `spec` sets, or nullopt if none
/// divides `gpu_count` and the batch size. If none fits in memory, returns one from the best MemoryHeadroom
/// class.
std::optional<ParallelismCandidate> search_parallelism(const TrainingSpec& spec, const Cluster& cluster,
                                                       int gpu_count,
                                                       BatchSizePolicy batch_policy = BatchSizePolicy::Exact);

/// Returns true if `a` and `b`, two configurations of the same job, have the same parallelism degrees,
/// sharding, batch sizes, schedule and recomputation.
bool is_same_parallelism(const ParallelismConfig& a, const ParallelismConfig& b);

/// Returns up to `max_count` configurations that may be faster than `baseline` on some fabric: the top-ranked
/// ones with other parallelism degrees, at 1, 1/2, 1/4 and 1/16 of the NIC rate. All fit in memory and keep
/// `baseline.global_batch`, so that step times are comparable.
std::vector<ParallelismCandidate> find_alternative_parallelisms(const TrainingSpec& spec,
                                                                const Cluster& cluster,
                                                                const ParallelismConfig& baseline,
                                                                int max_count);

}  // namespace fabricast::workload
