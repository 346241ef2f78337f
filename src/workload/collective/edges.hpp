// Enumerates the connections that a CollectivePlan uses on a GpuGroup, with the payload of each.
#pragma once

#include <functional>

#include "workload/collective/collective_plan.hpp"
#include "workload/collective/gpu_group.hpp"

namespace fabricast::workload {

enum class EdgeKind {
  /// A GPU-to-GPU transfer inside a scale-up domain. One endpoint is unset for traffic to or from the
  /// NVSwitch.
  Local,
  /// A GPU-to-GPU transfer over the fabric, from `from_nic` to `to_nic`.
  Fabric,
  /// In-network reduction up a switch tree and back. `to_nic` is one member's NIC and identifies the tree.
  Reduction,
};

/// Message ordering between edges. An edge forwards the edges into its domain whose `produced_stage` equals
/// its `required_stage`.
struct EdgeDependency {
  static constexpr std::int64_t kNoStage = -1;
  std::int64_t produced_stage = kNoStage;
  std::int64_t required_stage = kNoStage;
  /// Rings only: the GPU counts of the receiving and the sending domain.
  int receiver_gpu_count = 0;
  int sender_gpu_count = 0;
};

struct Edge {
  EdgeKind kind = EdgeKind::Local;
  network::GpuId from;
  network::GpuId to;
  network::NicId from_nic;
  network::NicId to_nic;
  /// Channel index; with `from_nic` and `to_nic` it identifies a connection within a communicator.
  int channel = 0;
  /// Payload as a fraction of the plan's size.
  double payload_fraction = 0;
  /// Payload that a Reduction edge returns, as a fraction of the plan's size.
  double return_fraction = 0;
  /// Relative probability that the edge is on the plan's dependency chains; used as its weight in the mean
  /// latency.
  double critical_path_weight = 1;
  EdgeDependency dependency;
};

void for_each_edge(const CollectivePlan& plan, const GpuGroup& group,
                   const std::function<void(const Edge&)>& visit);

}  // namespace fabricast::workload
