// Arranges a group's GPUs by their coordinates on a direct-connect torus.
#pragma once

#include <span>
#include <vector>

#include "network/topology/rank_placement.hpp"

namespace fabricast::workload {

class TorusGrid {
 public:
  /// If `gpus` do not fill a box of torus coordinates, they are treated as one line in the given order.
  TorusGrid(const network::TorusShape& shape, std::span<const network::GpuId> gpus);

  const network::TorusPoint& get_dimensions() const { return sub_torus_.sides; }
  const std::vector<network::GpuId>& get_gpus() const { return gpus_; }
  /// Returns the successor of get_gpus()[index] in its ring along `axis`.
  network::GpuId get_next_gpu(int index, int axis) const;

 private:
  network::Torus sub_torus_;
  std::vector<network::GpuId> gpus_;
};

}  // namespace fabricast::workload
