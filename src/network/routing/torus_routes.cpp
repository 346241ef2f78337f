#include "network/routing/torus_routes.hpp"

#include <cstdlib>
#include <limits>

namespace fabricast::network {
namespace {

/// Returns the tie-break vector for destination `to`: among shortest paths, every hop selects the one with
/// the largest displacement along this vector. Its signs and its first two weights alternate with the
/// coordinate parity of `to`.
TorusPoint get_preferred_direction(const TorusPoint& to) {
  TorusPoint direction = (to[0] + to[1] + to[2]) % 2 == 0 ? TorusPoint{4, 2, 3} : TorusPoint{2, 4, 3};
  for (int axis = 0; axis < kAxisCount; ++axis) direction[axis] *= to[axis] % 2 == 0 ? 1 : -1;
  return direction;
}

}  // namespace

TorusRoutes::TorusRoutes(TorusShape shape, const Topology& topology)
    : shape_(std::move(shape)), topology_(topology), egress_links_(shape_.get_switch_count()) {
  for (const Torus& torus : shape_.tori) {
    const int first = topology.get_nic_count() + torus.first_switch;
    for (int index = 0; index < torus.get_switch_count(); ++index) {
      const LinkRange ports = topology.get_node(NodeId(first + index)).links;
      for (int direction_index = 0; direction_index < 2 * kAxisCount; ++direction_index) {
        const int next = torus.find_neighbour(index, direction_index / 2, direction_index % 2 == 1 ? 1 : -1);
        for (int port = ports.count - 1; next >= 0 && port >= 0; --port) {
          if (topology.get_link(ports[port]).to == NodeId(first + next))
            egress_links_[torus.first_switch + index][direction_index / 2][direction_index % 2] = ports[port];
        }
      }
    }
  }
}

TorusRoutes::TorusHop TorusRoutes::compute_first_hop(const Torus& torus, int from, int to) {
  const TorusPoint start = torus.to_point(from);
  const TorusPoint end = torus.to_point(to);
  const TorusPoint direction = get_preferred_direction(end);
  TorusHop best;
  std::pair min_cost(std::numeric_limits<int>::max(), 0);
  // `wrap_mask` has one bit per axis whose wraparound link is used. A twist only shifts later axes.
  for (unsigned wrap_mask = 0; wrap_mask < 1U << kAxisCount; ++wrap_mask) {
    TorusPoint position = start;
    std::pair cost(0, 0);
    TorusHop step{.axis = -1};
    int axis = 0;
    for (; axis < kAxisCount; ++axis) {
      int displacement = end[axis] - position[axis];
      const bool wraps_around = (wrap_mask >> axis & 1U) != 0;
      if (wraps_around && (displacement == 0 || !torus.has_wraparound_on_axis(axis))) break;
      if (wraps_around) displacement += displacement > 0 ? -torus.sides[axis] : torus.sides[axis];
      for (int later_axis = axis + 1; wraps_around && later_axis < kAxisCount; ++later_axis)
        position[later_axis] =
            (position[later_axis] + torus.get_twist_offset(axis, later_axis)) % torus.sides[later_axis];
      cost = {cost.first + std::abs(displacement), cost.second - displacement * direction[axis]};
      if (step.axis < 0 && displacement != 0) step = {axis, displacement > 0, wraps_around};
    }
    if (axis == kAxisCount && cost < min_cost) std::tie(min_cost, best) = std::pair(cost, step);
  }
  return best;
}

NextHopSet TorusRoutes::get_next_hops(NodeId node, NicId to) const {
  const Torus& torus = shape_.get_torus(to);
  const int current_index = node.get_index() - topology_.get_nic_count() - torus.first_switch;
  if (current_index < 0 || current_index >= torus.get_switch_count()) return {};
  const int destination_index = shape_.get_local_switch_index(to);
  if (current_index == destination_index) return {topology_.get_link(topology_.get_uplink(to)).reverse, 1};
  const TorusHop step = compute_first_hop(torus, current_index, destination_index);
  return {egress_links_[torus.first_switch + current_index][step.axis][step.is_forward ? 1 : 0],
          shape_.parallel_link_count};
}

LinkId TorusRoutes::get_static_next_hop(NodeId node, NicId to) const {
  const NextHopSet links = get_next_hops(node, to);
  return links.count > 0 ? links[to.get_index() % links.count] : LinkId();
}

bool TorusRoutes::uses_second_virtual_lane(LinkId link, NicId to) const {
  const Torus& torus = shape_.get_torus(to);
  const int current_index =
      topology_.get_link(link).from.get_index() - topology_.get_nic_count() - torus.first_switch;
  const int destination_index = shape_.get_local_switch_index(to);
  return current_index != destination_index &&
         !compute_first_hop(torus, current_index, destination_index).has_wraparound_ahead;
}

}  // namespace fabricast::network
