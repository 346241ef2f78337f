// A fabric-independent serving job: its deployment and the traffic that it generates under load.
#pragma once

#include <vector>

#include "workload/serving/pool_split.hpp"

namespace fabricast::workload {

/// One transfer type of one pool, which each sender repeats periodically.
struct PeriodicTransfer {
  int pool_index = 0;
  ServingTransfer transfer_kind = ServingTransfer::Tp;
  /// Token counts at which the uncontended transfer time is measured.
  std::vector<double> sample_token_counts;
  /// Parameters under load: `token_count` is the transfer size (one of `sample_token_counts`), `idle_time`
  /// the mean idle time after each transfer, and `period` the analytic period.
  double token_count = 1;
  Duration idle_time;
  Duration period;
  /// True if the transfer crosses the fabric; otherwise it does not contend with other traffic.
  bool crosses_fabric = false;
};

struct ServingPlan {
  Deployment pools;
  std::vector<PeriodicTransfer> periodic_transfers;
  /// Requests per second within the latency target, with analytic transfer times.
  double estimated_capacity = 0;
  PoolSplit split;
};

struct ServingJob {
  ServingPlan primary_plan;
  /// Alternative plan that sends at most KV caches over the fabric, used if its throughput is higher. Its
  /// transfers are measured only without contention. `pools` is empty if there is no such plan.
  ServingPlan domain_local_plan;
};

/// Selects a deployment for `gpu_count` GPUs from `first_rank` and builds its plans. `spec` must outlive the
/// returned job.
ServingJob build_serving(const ServingSpec& spec, const Origins& origins, const Cluster& cluster,
                         int first_rank, int gpu_count, Warnings& warnings);

}  // namespace fabricast::workload
