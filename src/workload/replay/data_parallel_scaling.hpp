// Maps a trace's groups to a cluster of another size by scaling data parallelism.
//
// The cluster holds consecutive copies of the recorded job. A data-parallel group spans all copies; any other
// group is replicated in each copy. An unrecorded rank behaves like the nearest lower recorded rank, so a
// group is also replicated over the ranks that its members represent.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "scenario/trace.hpp"
#include "workload/job/communicator.hpp"

namespace fabricast::workload {

/// Returns whether each group of `trace` is data-parallel. Uses TracedGroup::is_data_parallel if set,
/// otherwise keywords in the group's description, otherwise its rank stride, size and reduced bytes.
std::vector<bool> classify_data_parallel_groups(const Trace& trace);

/// Returns true if `group` spans the entire job, the job has at most `domain_size` ranks, and the trace does
/// not mark `group` as data-parallel or as the default group.
bool may_be_tensor_parallel(const Trace& trace, const TracedGroup& group, int domain_size);

/// Returns the communicator set of `group`, scaled to `gpu_count` GPUs. Throws InputError at `location` if
/// `gpu_count` would split an instance of the group.
CommunicatorSet make_scaled_communicator_set(const Trace& trace, const TracedGroup& group,
                                             bool is_data_parallel, int gpu_count, const Location& location);

}  // namespace fabricast::workload
