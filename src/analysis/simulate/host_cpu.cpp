#include "analysis/simulate/host_cpu.hpp"

#include <algorithm>

namespace fabricast::simulate {

HostCpuUsage compute_host_cpu_usage(const Cluster& cluster, const Fabric& fabric,
                                    std::span<const JobResult> jobs, const engine::NetworkTotals& network) {
  double server_count = 0;
  double polling_seconds = 0;
  Duration run_time;
  for (const JobResult& job : jobs) {
    // Assumes that transfers of different communicator sets do not overlap.
    Duration transfer_time;
    for (const engine::CommunicatorSetTotals& communicator_set : job.communicator_sets)
      transfer_time += communicator_set.crosses_fabric ? communicator_set.busy_time : Duration();
    polling_seconds += job.gpu_count * to_seconds(std::min(transfer_time, job.time));
    server_count += divide_round_up(job.gpu_count, cluster.server.gpus_per_node);
    run_time = std::max(run_time, job.time);
  }
  if (fabric.is_instant || run_time == Duration()) return {};
  const double kernel_seconds =
      fabric.host_stack.kernel_bypass ? 0 : 2 * network.payload_bytes / fabric.host_stack.core_rate.count();
  const double server_seconds = server_count * to_seconds(run_time);
  return {polling_seconds / server_seconds, kernel_seconds / server_seconds};
}

}  // namespace fabricast::simulate
