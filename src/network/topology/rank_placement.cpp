#include "network/topology/rank_placement.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/random.hpp"

namespace fabricast::network {

RankPlacement::RankPlacement(const Server& server, int gpu_count, PlacementKind placement, std::uint64_t seed,
                             NetworkHints hints)
    : server_(server),
      gpu_count_(gpu_count),
      network_hints_(hints),
      domain_order_(divide_round_up(gpu_count, server.scaleup_domain)) {
  std::ranges::iota(domain_order_, 0);
  // Skips the shuffle if `hints.torus` is set, because circuit switches make any allocated cubes adjacent.
  if (placement == PlacementKind::Scattered && hints.torus == nullptr) {
    // Shuffles only the complete domains, so a partially filled domain remains last in `domain_order_`.
    Random(seed, "placement").shuffle(std::span(domain_order_).first(gpu_count / server.scaleup_domain));
  }
}

NicRange RankPlacement::get_local_nics(GpuId gpu) const {
  const int nic_count = server_.nics_per_node;
  if (nic_count == 0) return {};
  const int local_index = gpu.get_index() % server_.gpus_per_node;
  const int first = local_index * nic_count / server_.gpus_per_node;
  const int end = (local_index + 1) * nic_count / server_.gpus_per_node;
  return {NicId(get_server_index(gpu) * nic_count + first), std::max(1, end - first)};
}

std::vector<NicId> RankPlacement::collect_rank_nics(int first_rank, int rank_count) const {
  std::vector<NicId> nics;
  for (int rank = first_rank; rank < first_rank + rank_count; ++rank) {
    const NicRange local_nics = get_local_nics(get_gpu(rank));
    for (int i = 0; i < local_nics.count; ++i) {
      if (nics.empty() || nics.back() != local_nics[i]) nics.push_back(local_nics[i]);
    }
  }
  return nics;
}

}  // namespace fabricast::network
