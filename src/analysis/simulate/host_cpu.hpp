// Estimates the host CPU load caused by a fabric.
#pragma once

#include <span>

#include "analysis/simulate/job_result.hpp"

namespace fabricast::simulate {

/// Busy cores per server, averaged over the run and over the jobs' servers.
struct HostCpuUsage {
  /// Cores used by the collective library's proxy threads: one per GPU, busy-polling while that GPU has a
  /// transfer on the fabric.
  double polling_cores = 0;
  /// Cores used for copies and protocol processing at sender and receiver; zero with kernel bypass.
  double kernel_cores = 0;

  double get_total_cores() const { return polling_cores + kernel_cores; }
};

HostCpuUsage compute_host_cpu_usage(const Cluster& cluster, const Fabric& fabric,
                                    std::span<const JobResult> jobs, const engine::NetworkTotals& network);

}  // namespace fabricast::simulate
