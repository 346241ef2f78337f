// NCCL's view of a communicator: ranks by node, and the NICs that each node can use. As in NCCL, "node" means
// a scale-up domain, so an NVL72 rack is one node.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "network/topology/rank_placement.hpp"

namespace fabricast::workload {

/// The properties of a GpuGroup on which a CollectivePlan depends.
struct GroupShape {
  int rank_count = 1;
  int node_count = 1;
  /// Maximum rank count of any node.
  int local_rank_count = 1;
  /// Minimum gateway count of any node, and minimum NIC count of any gateway.
  int gateway_count = 0;
  int nics_per_gateway = 0;
  /// Dimensions of the group's TorusGrid; zero unless the GPUs form a torus.
  network::TorusPoint torus_dimensions{};

  auto operator<=>(const GroupShape&) const = default;
};

class GpuGroup {
 public:
  /// Orders nodes by their first rank, since NCCL has no switch topology information.
  GpuGroup(const network::RankPlacement& placement, std::span<const network::GpuId> gpus_by_rank);

  const network::RankPlacement& get_placement() const { return *placement_; }
  const GroupShape& get_shape() const { return shape_; }

  /// Returns all GPUs, grouped by node.
  std::span<const network::GpuId> get_gpus() const { return gpus_; }
  std::span<const network::GpuId> get_gpus(int node) const {
    return get_gpus().subspan(node_offsets_[node].gpu_offset,
                              node_offsets_[node + 1].gpu_offset - node_offsets_[node].gpu_offset);
  }
  /// Returns gateway `index` of `node`: the first member GPU attached to a distinct set of NICs. `index`
  /// wraps at `gateway_count`.
  network::GpuId get_gateway(int node, int index) const {
    return gateways_[node_offsets_[node].gateway_offset + index % shape_.gateway_count];
  }

 private:
  struct NodeOffsets {
    int gpu_offset;
    int gateway_offset;
  };

  const network::RankPlacement* placement_;
  GroupShape shape_;
  std::vector<network::GpuId> gpus_;
  std::vector<network::GpuId> gateways_;
  std::vector<NodeOffsets> node_offsets_;
};

}  // namespace fabricast::workload
