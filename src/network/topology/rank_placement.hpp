// Maps ranks to GPUs, servers, scale-up domains and NICs.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "network/topology/topology.hpp"
#include "network/topology/torus.hpp"
#include "scenario/cluster.hpp"
#include "scenario/network.hpp"

namespace fabricast::network {

/// GPU index in cabling order.
using GpuId = Id<struct GpuTag>;

/// The NICs local to a GPU. With fewer NICs than GPUs, adjacent GPUs share a NIC.
struct NicRange {
  NicId first;
  int count = 0;

  NicId operator[](int offset) const { return NicId(first.get_index() + offset); }
};

/// Topology information available to the collective library.
struct NetworkHints {
  /// True if only NICs with the same local index can reach each other.
  bool has_isolated_rails = false;
  /// Set if the GPUs are directly connected as a torus. The shape must outlive the RankPlacement.
  const TorusShape* torus = nullptr;
};

class RankPlacement {
 public:
  /// If `placement` is Scattered, shuffles entire scale-up domains using `seed`, which models a
  /// topology-unaware scheduler.
  RankPlacement(const Server& server, int gpu_count, PlacementKind placement, std::uint64_t seed,
                NetworkHints hints = {});

  const Server& get_server() const { return server_; }
  const NetworkHints& get_hints() const { return network_hints_; }
  int get_server_count() const { return divide_round_up(gpu_count_, server_.gpus_per_node); }
  int get_gpu_count() const { return gpu_count_; }

  /// Overrides the placement with an explicit GPU per rank. An empty vector removes the override.
  void set_rank_mapping(std::vector<GpuId> gpu_by_rank) { gpu_by_rank_ = std::move(gpu_by_rank); }

  GpuId get_gpu(int rank) const {
    if (!gpu_by_rank_.empty()) return gpu_by_rank_[rank];
    return GpuId(domain_order_[rank / server_.scaleup_domain] * server_.scaleup_domain +
                 rank % server_.scaleup_domain);
  }
  int get_server_index(GpuId gpu) const { return gpu.get_index() / server_.gpus_per_node; }
  int get_domain_index(GpuId gpu) const { return gpu.get_index() / server_.scaleup_domain; }
  NicRange get_local_nics(GpuId gpu) const;
  /// Returns the GPU in the server of `gpu` that has the same local index as `reference_gpu`.
  GpuId get_same_rail_gpu(GpuId reference_gpu, GpuId gpu) const {
    return GpuId(get_server_index(gpu) * server_.gpus_per_node +
                 reference_gpu.get_index() % server_.gpus_per_node);
  }
  /// Returns the distinct local NICs of `rank_count` ranks starting at `first_rank`, in rank order.
  std::vector<NicId> collect_rank_nics(int first_rank, int rank_count) const;

 private:
  const Server& server_;
  int gpu_count_;
  NetworkHints network_hints_;
  std::vector<int> domain_order_;
  std::vector<GpuId> gpu_by_rank_;
};

}  // namespace fabricast::network
