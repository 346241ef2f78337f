// The slice sizes of each algorithm, and the dependency chains that bound its time independently of link
// rates. Slice sizes follow NCCL v2.30.7 (src/enqueue.cc); delays come from CollectiveLibraryParams.
#pragma once

#include "workload/collective/collective_plan.hpp"

namespace fabricast::workload {

/// Sets the slice size, message costs, pipeline fill and time bounds of `plan`, whose algorithm selection,
/// size and shape must be set. `total_channel_count` is the communicator's channel count.
void apply_latency_model(CollectivePlan& plan, const CollectiveEnvironment& environment,
                         int total_channel_count);

}  // namespace fabricast::workload
