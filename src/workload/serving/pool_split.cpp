#include "workload/serving/pool_split.hpp"

#include <algorithm>

#include "workload/serving/fluid_batching.hpp"

namespace fabricast::workload {

SplitSelection find_best_split(const PoolSplit& split, const PerPool<int>& replica_gpus,
                               const PerPool<double>& rates) {
  SplitSelection best;
  for (int prefill_gpu_count = split.prefill_gpu_step; prefill_gpu_count <= split.max_prefill_gpus;
       prefill_gpu_count += split.prefill_gpu_step) {
    const PerPool<int> replica_counts{prefill_gpu_count / replica_gpus[0],
                                      (split.gpu_count - prefill_gpu_count) / replica_gpus[1]};
    const double rate = std::min(rates[0] * replica_counts[0], rates[1] * replica_counts[1]);
    // On equal rates, select the larger `prefill_gpu_count`, so that GPUs that do not complete a decode
    // replica go to prefill.
    if (rate > 0 && rate >= best.request_rate) best = {prefill_gpu_count, rate};
  }
  return best;
}

Replica fill_with_replicas(Replica replica, int gpu_count) {
  replica.layout.replica_count = gpu_count / replica.layout.get_replica_gpu_count();
  return replica;
}

Deployment rebalance_pools(const Deployment& pools, const PoolSplit& split,
                           std::span<const TransferTimes> times) {
  if (pools.size() == 1) return {};
  PerPool<int> replica_gpus{};
  PerPool<double> rates{};
  for (std::size_t i = 0; i < pools.size(); ++i) {
    TransferTimes pool_times = times[i];
    pool_times[ServingTransfer::Kv] = times.front()[ServingTransfer::Kv];
    const double fluid_capacity = estimate_fluid_capacity(pools[i].replica, pool_times);
    if (fluid_capacity <= kInfeasibleCapacity) return {};
    replica_gpus[i] = pools[i].replica.layout.get_replica_gpu_count();
    rates[i] = fluid_capacity * replica_gpus[i] * split.queueing_efficiency[i];
  }
  const int prefill_gpu_count = find_best_split(split, replica_gpus, rates).prefill_gpus;
  if (prefill_gpu_count == 0 ||
      prefill_gpu_count / replica_gpus[0] == pools.front().replica.layout.replica_count)
    return {};
  return {ServingPool(fill_with_replicas(pools.front().replica, prefill_gpu_count)),
          ServingPool(fill_with_replicas(pools.back().replica, split.gpu_count - prefill_gpu_count))};
}

}  // namespace fabricast::workload
