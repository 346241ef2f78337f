#include "engine/core/scale_up.hpp"

#include <algorithm>
#include <map>

namespace fabricast::engine {

ScaleUpModel::ScaleUpModel(const network::RankPlacement& placement)
    : placement_(placement), gpu_count_(placement.get_gpu_count()) {
  const Server& server = placement.get_server();
  const Rate nic_rate_per_gpu = server.nic_rate * divide_round_up(server.nics_per_node, server.gpus_per_node);
  can_pcie_be_bottleneck_ = server.scaleup == ScaleUp::Pcie || server.pcie_rate < nic_rate_per_gpu;
}

Rate ScaleUpModel::get_capacity(int resource) const {
  const Server& server = placement_.get_server();
  if (resource < 2 * gpu_count_) return server.pcie_rate;
  return resource < 4 * gpu_count_ ? server.scaleup_rate : server.host_staging_rate;
}

Duration ScaleUpModel::compute_local_duration(const workload::CollectivePlan& plan,
                                              const workload::GpuGroup& group) const {
  std::map<int, double> loads;
  workload::for_each_edge(plan, group, [&](const workload::Edge& edge) {
    for_each_load(plan, edge, [&](int resource, double size_fraction) { loads[resource] += size_fraction; });
  });
  Duration streaming_time;
  for (const auto& [resource, size_fraction] : loads)
    streaming_time = std::max(
        streaming_time, seconds(plan.size.to_double() * size_fraction / get_capacity(resource).count()));
  for (const workload::DependencyChainCost& chain : plan.time_bounds)
    streaming_time = std::max(streaming_time, chain.fixed_time);
  return plan.pipeline_fill.fixed_time + streaming_time;
}

}  // namespace fabricast::engine
