// Allocates the GPUs of a shared cluster to jobs.
#pragma once

#include <cstdint>
#include <vector>

#include "network/topology/rank_placement.hpp"

namespace fabricast::sim {

struct AllocationRequest {
  int gpu_count = 0;
  PlacementKind placement = PlacementKind::Packed;
  /// Indices of the GPUs that the job must use; empty if the allocator selects them.
  std::vector<int> pinned_gpus;
};

/// Returns the GPU of each rank: the ranks of `jobs` in order, then the idle GPUs. Pinned jobs are allocated
/// first, then packed jobs from the first free server, then scattered jobs from random domains. As with a
/// cluster scheduler, a job gets entire domains and servers while they are available, and its remaining GPUs
/// come from a single domain or server if possible.
std::vector<network::GpuId> allocate_gpus(const Cluster& cluster, const std::vector<AllocationRequest>& jobs,
                                          std::uint64_t seed);

}  // namespace fabricast::sim
