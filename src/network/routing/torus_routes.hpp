// Dimension-order shortest routes of a torus. A packet moves to the second virtual lane when no wraparound
// link remains on its current axis, which prevents deadlock in the rings (Dally and Seitz, 1987).
#pragma once

#include <array>
#include <vector>

#include "network/routing/routes.hpp"
#include "network/topology/torus.hpp"

namespace fabricast::network {

class TorusRoutes final : public Routes {
 public:
  /// `topology` must be the result of build_torus(shape).
  TorusRoutes(TorusShape shape, const Topology& topology);

  NextHopSet get_next_hops(NodeId node, NicId to) const override;
  LinkId get_static_next_hop(NodeId node, NicId to) const override;
  bool has_second_virtual_lane() const override { return true; }
  bool uses_second_virtual_lane(LinkId link, NicId to) const override;

  int get_trunk_count() const override { return 0; }
  TrunkId get_trunk(LinkId /*unused*/) const override { return {}; }

 private:
  struct TorusHop {
    int axis = 0;
    bool is_forward = true;
    bool has_wraparound_ahead = false;
  };
  static TorusHop compute_first_hop(const Torus& torus, int from, int to);

  TorusShape shape_;
  const Topology& topology_;
  /// For each switch and axis, the first backward link and the first forward link.
  std::vector<std::array<std::array<LinkId, 2>, kAxisCount>> egress_links_;
};

}  // namespace fabricast::network
