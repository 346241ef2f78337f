// Cubes of directly connected GPUs, which optical circuit switches (OCS) join into one torus per job.
#pragma once

#include "design/shape_interface.hpp"
#include "network/physical/part_quantities.hpp"

namespace fabricast::design {

struct OcsTorusNetwork {
  /// One torus per job. Each switch node is a GPU's integrated router.
  network::TorusShape torus_shape;
  int cube_count = 0;
  int cube_side = 0;

  /// Returns one torus per job of `scenario`, or a mesh for a job with fewer than `cube_side`^3 GPUs.
  /// `fabric.cube_side` must be set.
  static OcsTorusNetwork design_shape(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

  ShapeTraits get_traits() const { return {.torus = &torus_shape, .is_circuit_switched = true}; }
  std::vector<network::TierCount> count_tiers() const;
  static std::vector<double> compute_oversubscription() { return {1.0}; }
  /// Builds the topology with inter-GPU links of `port_rate` / kTorusNeighborCount.
  network::Topology build_plane(Rate port_rate) const;
  std::shared_ptr<const network::Routes> make_routes(const network::Topology& plane) const;

  /// Counts the circuit switches and optical links. Links inside a cube are copper and are included with the
  /// chips.
  network::NetworkCounts count_parts(const Fabric& fabric, Rate port_rate) const;
  /// Returns the index of the first switch of the cube that contains switch `switch_index`.
  int get_cube_origin(int switch_index) const;
};

}  // namespace fabricast::design
