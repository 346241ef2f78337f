#pragma once

#include "scenario/job.hpp"
#include "workload/job/program.hpp"

namespace fabricast::workload {

/// Builds a job that runs one collective over all ranks, as nccl-tests does.
Job build_collective_job(const CollectiveSpec& spec, int rank_count);

/// Returns the ratio of bus bandwidth to algorithm bandwidth (nccl-tests, doc/PERFORMANCE.md).
double compute_bus_bandwidth_factor(Collective collective, int rank_count);

}  // namespace fabricast::workload
