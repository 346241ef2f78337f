// A folded Clos: fat tree, rail-optimized, rail-only, multi-plane or dual ToR.
#pragma once

#include "design/shape_interface.hpp"

namespace fabricast::design {

struct ClosNetwork {
  network::ClosShape clos_shape;

  static ClosNetwork design_shape(const ShapeRequest& request);

  ShapeTraits get_traits() const { return {.clos = &clos_shape}; }
  std::vector<network::TierCount> count_tiers() const;
  /// Returns one ratio per tier that has uplinks.
  std::vector<double> compute_oversubscription() const;
  network::Topology build_plane(Rate port_rate) const;
  std::shared_ptr<const network::Routes> make_routes(const network::Topology& plane) const;
};

}  // namespace fabricast::design
