// Divides a job's GPUs between the prefill and decode pools so that their throughputs are balanced.
#pragma once

#include <array>

#include "workload/serving/deployment.hpp"

namespace fabricast::workload {

/// One value for the prefill pool and one for the decode pool.
template <class T>
using PerPool = std::array<T, 2>;

struct PoolSplit {
  int gpu_count = 0;
  /// The prefill pool's size is a multiple of `prefill_gpu_step`, at most `max_prefill_gpus`.
  int prefill_gpu_step = 1;
  int max_prefill_gpus = 0;
  /// A replica's simulated rate divided by its fluid estimate; zero if unknown.
  PerPool<double> queueing_efficiency{};
};

struct SplitSelection {
  /// GPU count of the prefill pool; zero if the GPUs cannot hold one replica of each pool.
  int prefill_gpus = 0;
  double request_rate = 0;
};

/// Returns the GPU split with the highest request rate. `rates` are per replica, in requests per second.
SplitSelection find_best_split(const PoolSplit& split, const PerPool<int>& replica_gpus,
                               const PerPool<double>& rates);

/// Returns `replica` with its replica count set to the maximum that fits in `gpu_count` GPUs.
Replica fill_with_replicas(Replica replica, int gpu_count);

/// Returns `pools` with replica counts rebalanced for `times`. Empty if the counts are unchanged or fixed.
Deployment rebalance_pools(const Deployment& pools, const PoolSplit& split,
                           std::span<const TransferTimes> times);

}  // namespace fabricast::workload
