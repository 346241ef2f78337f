// A three-dimensional torus of packet switches.
#pragma once

#include "design/shape_interface.hpp"

namespace fabricast::design {

constexpr int kTorusNeighborCount = 2 * network::kAxisCount;

struct TorusNetwork {
  network::TorusShape torus_shape;
  /// Parallel links per neighbor that the switch's non-NIC ports would allow.
  int max_parallel_link_count = 1;

  /// Assigns a quarter of each switch's ports to NICs. Returns nullopt if one switch connects all NICs and
  /// network.sides is not set.
  static std::optional<TorusNetwork> try_design(const ShapeRequest& request);

  ShapeTraits get_traits() const { return {.torus = &torus_shape}; }
  std::vector<network::TierCount> count_tiers() const;
  std::vector<double> compute_oversubscription() const;
  network::Topology build_plane(Rate port_rate) const;
  std::shared_ptr<const network::Routes> make_routes(const network::Topology& plane) const;
};

/// Returns a torus with `default_sides`, unless network.sides is set. Throws InputError if network.sides
/// gives fewer than `node_count` nodes or more than 8 x `node_count` + 64.
network::Torus make_sized_torus(const NetworkSettings& settings, network::TorusPoint default_sides,
                                int node_count, int nic_count);
/// Throws InputError if `torus` is twisted and its side lengths do not support a twist.
void validate_torus_twist(const NetworkSettings& settings, const network::Torus& torus);

}  // namespace fabricast::design
