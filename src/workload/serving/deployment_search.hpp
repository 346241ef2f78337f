// Searches for the parallelism of a serving job: a fluid estimate builds a shortlist, and queue simulations
// select from it. The search models the servers' links but not the fabric.
#pragma once

#include "workload/serving/pool_split.hpp"

namespace fabricast::workload {

struct DeploymentSelection {
  /// The deployment with the highest estimated request rate; empty if none fits the GPU count and memory.
  Deployment best_deployment;
  /// The deployment with the highest estimated request rate whose replicas each fit in one scale-up domain;
  /// empty if that is `best_deployment`. It may have higher throughput on a slow fabric.
  Deployment domain_local_deployment;
  /// The pool splits of `best_deployment` and `domain_local_deployment`, for deployments with two pools.
  PoolSplit best_split;
  PoolSplit domain_local_split;
};

DeploymentSelection search_deployment(const ServingSpec& spec, const Cluster& cluster, int gpu_count);

/// Returns analytic transfer times for each pool.
std::vector<TransferTimes> estimate_transfer_times(const Deployment& pools, const Server& server);

}  // namespace fabricast::workload
