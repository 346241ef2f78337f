// Three-dimensional tori. Optical circuit switches give each job a separate torus, so a network is a list of
// tori.
//
// A twisted torus (Camara et al., IEEE TPDS 2010) has sides of k and 2k. Wrapping around a short axis also
// shifts every long axis by k, which shortens paths and balances the load across the three axes.
#pragma once

#include <array>
#include <vector>

#include "network/topology/tier_counts.hpp"

namespace fabricast::network {

constexpr int kAxisCount = 3;
using TorusPoint = std::array<int, kAxisCount>;

struct Torus {
  /// Switches per axis, ascending.
  TorusPoint sides{1, 1, 1};
  /// True for a torus, false for a mesh.
  bool has_wraparound = true;
  bool is_twisted = false;
  int first_nic = 0;
  int nic_count = 0;
  int first_switch = 0;

  int get_switch_count() const { return sides[0] * sides[1] * sides[2]; }
  /// Returns true if `has_wraparound` is set and `sides[axis]` exceeds 2. The two switches on an axis of
  /// length 2 are already adjacent.
  bool has_wraparound_on_axis(int axis) const { return has_wraparound && sides[axis] > 2; }
  bool can_twist() const;
  TorusPoint to_point(int index) const {
    return {index % sides[0], index / sides[0] % sides[1], index / (sides[0] * sides[1])};
  }
  int to_index(const TorusPoint& point) const {
    return point[0] + sides[0] * (point[1] + sides[1] * point[2]);
  }
  /// Returns the index of the switch one `step` (1 or -1) along `axis`, or -1 beyond the edge of a mesh.
  int find_neighbour(int index, int axis, int step) const;
  /// Returns the offset that wrapping around `axis` adds to the coordinate on `other_axis`.
  int get_twist_offset(int axis, int other_axis) const {
    return is_twisted && sides[axis] < sides[other_axis] ? sides[axis] : 0;
  }
};

struct TorusShape {
  /// The tori partition the NICs into consecutive ranges.
  std::vector<Torus> tori;
  int nics_per_switch = 1;
  /// Parallel links to each neighbour.
  int parallel_link_count = 1;

  int get_nic_count() const { return tori.back().first_nic + tori.back().nic_count; }
  int get_switch_count() const { return tori.back().first_switch + tori.back().get_switch_count(); }
  void add_torus(Torus torus);
  const Torus& get_torus(NicId nic) const;
  /// Returns the index of the NIC's switch within its torus.
  int get_local_switch_index(NicId nic) const {
    return (nic.get_index() - get_torus(nic).first_nic) / nics_per_switch;
  }
};

/// Returns the ascending side lengths (x, y, z) that minimize x * y * z * (x + y + z), subject to x * y * z
/// >= `switch_count`.
TorusPoint select_torus_sides(int switch_count);

Topology build_torus(const TorusShape& shape, Rate nic_rate, Rate link_rate);
std::vector<TierCount> count_tiers(const TorusShape& shape);

}  // namespace fabricast::network
