#include "workload/collective/gpu_group.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "workload/collective/torus_grid.hpp"

namespace fabricast::workload {

GpuGroup::GpuGroup(const network::RankPlacement& placement, std::span<const network::GpuId> gpus_by_rank)
    : placement_(&placement), gpus_(gpus_by_rank.begin(), gpus_by_rank.end()) {
  if (gpus_.size() > 2) {
    std::unordered_map<int, std::size_t> node_order;
    for (const network::GpuId gpu : gpus_)
      node_order.try_emplace(placement.get_domain_index(gpu), node_order.size());
    const auto get_node_index = [&](network::GpuId gpu) {
      return node_order[placement.get_domain_index(gpu)];
    };
    if (!std::ranges::is_sorted(gpus_, {}, get_node_index))
      std::ranges::stable_sort(gpus_, {}, get_node_index);
  }

  shape_.rank_count = static_cast<int>(gpus_.size());
  shape_.gateway_count = shape_.nics_per_gateway = std::numeric_limits<int>::max();
  for (int i = 0; i < shape_.rank_count; ++i) {
    if (i == 0 || placement.get_domain_index(gpus_[i]) != placement.get_domain_index(gpus_[i - 1])) {
      node_offsets_.push_back({i, static_cast<int>(gateways_.size())});
    }
    const network::NicRange nics = placement.get_local_nics(gpus_[i]);
    shape_.nics_per_gateway = std::min(shape_.nics_per_gateway, nics.count);
    const auto has_same_nics = [&](network::GpuId other) {
      return placement.get_local_nics(other).first == nics.first;
    };
    if (nics.count > 0 && std::none_of(gateways_.begin() + node_offsets_.back().gateway_offset,
                                       gateways_.end(), has_same_nics)) {
      gateways_.push_back(gpus_[i]);
    }
  }
  shape_.node_count = static_cast<int>(node_offsets_.size());
  node_offsets_.push_back({shape_.rank_count, static_cast<int>(gateways_.size())});
  for (int node = 0; node < shape_.node_count; ++node) {
    shape_.local_rank_count = std::max(shape_.local_rank_count,
                                       node_offsets_[node + 1].gpu_offset - node_offsets_[node].gpu_offset);
    shape_.gateway_count = std::min(
        shape_.gateway_count, node_offsets_[node + 1].gateway_offset - node_offsets_[node].gateway_offset);
  }
  if (const network::TorusShape* torus = placement.get_hints().torus)
    shape_.torus_dimensions = TorusGrid(*torus, gpus_).get_dimensions();
  if (shape_.node_count == 1)
    // The gateway counts are unused in a single-node group; they are zeroed so that such groups share cached
    // plans.
    shape_.gateway_count = shape_.nics_per_gateway = 0;
}

}  // namespace fabricast::workload
