// A dragonfly or dragonfly+.
#pragma once

#include "design/shape_interface.hpp"
#include "network/topology/dragonfly.hpp"

namespace fabricast::design {

struct DragonflyNetwork {
  network::DragonflyShape dragonfly_shape;

  /// Returns nullopt if one switch connects all NICs. Throws InputError if the radix is too small.
  static std::optional<DragonflyNetwork> try_design(const ShapeRequest& request);

  static ShapeTraits get_traits() { return {}; }
  std::vector<network::TierCount> count_tiers() const;
  /// Returns the oversubscription ratio of the global links; empty for a single group.
  std::vector<double> compute_oversubscription() const;
  network::Topology build_plane(Rate port_rate) const;
  std::shared_ptr<const network::Routes> make_routes(const network::Topology& plane) const;
};

}  // namespace fabricast::design
