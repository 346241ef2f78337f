#include "workload/collective/torus_grid.hpp"

#include <algorithm>
#include <set>

namespace fabricast::workload {

TorusGrid::TorusGrid(const network::TorusShape& shape, std::span<const network::GpuId> gpus)
    : gpus_(gpus.begin(), gpus.end()) {
  const network::Torus& torus = shape.get_torus(network::NicId(gpus.front().get_index()));
  std::array<std::set<int>, network::kAxisCount> coordinates;
  for (const network::GpuId gpu : gpus) {
    const network::TorusPoint point = torus.to_point(gpu.get_index() - torus.first_nic);
    for (int axis = 0; axis < network::kAxisCount; ++axis) coordinates[axis].insert(point[axis]);
  }
  for (int axis = 0; axis < network::kAxisCount; ++axis)
    sub_torus_.sides[axis] = static_cast<int>(coordinates[axis].size());
  if (sub_torus_.get_switch_count() != std::ssize(gpus)) {
    sub_torus_.sides = {static_cast<int>(gpus.size()), 1, 1};
    return;
  }
  std::ranges::sort(gpus_);
  sub_torus_.is_twisted = torus.is_twisted && sub_torus_.sides == torus.sides;
}

network::GpuId TorusGrid::get_next_gpu(int index, int axis) const {
  if (const int neighbor = sub_torus_.find_neighbour(index, axis, 1); neighbor >= 0) return gpus_[neighbor];
  return gpus_[sub_torus_.find_neighbour(index, axis, -1)];  // A two-GPU ring has only one link.
}

}  // namespace fabricast::workload
