#include "scenario/scenario.hpp"

#include <algorithm>
#include <format>

namespace fabricast::inline scenario {

std::vector<int> compute_job_gpu_counts(const Scenario& scenario) {
  int unassigned_gpu_count = scenario.cluster.gpus;
  int unspecified_job_count = 0;
  for (const JobSpec& spec : scenario.jobs) {
    unassigned_gpu_count -= spec.gpus.value_or(0);
    unspecified_job_count += spec.gpus || spec.find_flow_list() != nullptr ? 0 : 1;
  }
  int default_gpu_count = unassigned_gpu_count / std::max(1, unspecified_job_count);
  if (const int gpus_per_server = scenario.cluster.server.gpus_per_node;
      unspecified_job_count > 1 && default_gpu_count > gpus_per_server)
    default_gpu_count -= default_gpu_count % gpus_per_server;
  std::vector<int> gpu_counts;
  int assigned_gpu_count = 0;
  for (const JobSpec& spec : scenario.jobs) {
    const bool is_flow_file = spec.find_flow_list() != nullptr;
    assigned_gpu_count += gpu_counts.emplace_back(is_flow_file ? 0 : spec.gpus.value_or(default_gpu_count));
    if ((!is_flow_file && gpu_counts.back() < 1) || assigned_gpu_count > scenario.cluster.gpus) {
      throw InputError(spec.origins.get_location("gpus"),
                       std::format("the jobs need more than {} GPUs", scenario.cluster.gpus),
                       "lower a job's gpus, or raise the cluster's");
    }
  }
  return gpu_counts;
}

}  // namespace fabricast::inline scenario
