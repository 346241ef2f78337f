// Intra-server and scale-up domain resources, shared by both engines: each GPU's scale-up port and PCIe link,
// and each server's host memory path, in both directions. Scale-up switches are non-blocking.
#pragma once

#include <span>

#include "workload/collective/edges.hpp"

namespace fabricast::engine {

class ScaleUpModel {
 public:
  explicit ScaleUpModel(const network::RankPlacement& placement);

  /// Returns the number of resources, whose indices start at 0.
  int get_resource_count() const { return 4 * gpu_count_ + 2 * placement_.get_server_count(); }
  Rate get_capacity(int resource) const;
  int get_domain(int resource) const {
    const int gpu = resource < 4 * gpu_count_
                        ? resource / 2 % gpu_count_
                        : (resource - 4 * gpu_count_) / 2 * placement_.get_server().gpus_per_node;
    return placement_.get_domain_index(network::GpuId(gpu));
  }

  /// Calls `visit(resource, size_fraction)` for each non-fabric resource that `edge` uses. `size_fraction` is
  /// the load in bytes divided by `plan.size`.
  template <class Visitor>
  void for_each_load(const workload::CollectivePlan& plan, const workload::Edge& edge, Visitor visit) const {
    const double size_fraction = edge.payload_fraction * plan.get_wire_overhead_factor();
    if (edge.kind == workload::EdgeKind::Local) {
      if (edge.from.is_valid()) visit(get_peer_port(edge.from, Out), size_fraction / plan.scaleup_efficiency);
      if (edge.to.is_valid()) visit(get_peer_port(edge.to, In), size_fraction / plan.scaleup_efficiency);
      return;
    }
    const double received_fraction =
        edge.kind == workload::EdgeKind::Reduction ? edge.return_fraction : size_fraction;
    if (can_pcie_be_bottleneck_) {
      visit(get_pcie_port(edge.from, Out), size_fraction);
      visit(get_pcie_port(edge.to, In), received_fraction);
    }
    if (!placement_.get_server().gpudirect) {
      visit(get_host_port(edge.from, Out), size_fraction);
      visit(get_host_port(edge.to, In), received_fraction);
    }
  }

  /// Returns the uncontended duration of `plan` on `group`, which must lie in one scale-up domain.
  Duration compute_local_duration(const workload::CollectivePlan& plan,
                                  const workload::GpuGroup& group) const;

 private:
  enum Direction { Out, In };

  int get_pcie_port(network::GpuId gpu, Direction direction) const { return 2 * gpu.get_index() + direction; }
  int get_peer_port(network::GpuId gpu, Direction direction) const {
    return get_pcie_port(gpu, direction) +
           (placement_.get_server().scaleup == ScaleUp::Pcie ? 0 : 2 * gpu_count_);
  }
  int get_host_port(network::GpuId gpu, Direction direction) const {
    return 4 * gpu_count_ + 2 * placement_.get_server_index(gpu) + direction;
  }

  const network::RankPlacement& placement_;
  int gpu_count_;
  /// False if a GPU's NICs always saturate before its PCIe link; for_each_load() then omits the two PCIe
  /// resources of each connection.
  bool can_pcie_be_bottleneck_;
};

}  // namespace fabricast::engine
