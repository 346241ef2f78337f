// NCCL's all-to-all schedule (src/init.cc): ranks form blocks of up to eight, and round j sends to the block
// at offset j(j+1)/2, modulo the next power of two. A phase is a group of about kPeersPerPhase (128) peers
// that are served concurrently.
#pragma once

#include <vector>

#include "workload/collective/gpu_group.hpp"

namespace fabricast::workload {

/// Returns the number of simulated phases: one per kPeersPerPhase peers. If `rank_count` exceeds 2,048,
/// rounds are sampled to limit the pair count to kMaxRoutedPairs.
int count_alltoall_phases(int rank_count);

struct AllToAllPhase {
  /// Number of ranks in a block.
  int block_size = 1;
  /// Destination offset of each round, in blocks; 0 is the sender's block.
  std::vector<int> block_offsets;
  /// Number of simulated rounds in earlier phases.
  int preceding_round_count = 0;
  /// Number of actual rounds that each simulated round represents.
  double round_weight = 1;
};

AllToAllPhase make_alltoall_phase(const GpuGroup& group, int phase_index);

}  // namespace fabricast::workload
