#include "network/topology/torus.hpp"

#include <algorithm>
#include <format>

#include "network/topology/topology_builder.hpp"

namespace fabricast::network {

bool Torus::can_twist() const {
  return has_wraparound_on_axis(0) && sides[2] == 2 * sides[0] &&
         (sides[1] == sides[0] || sides[1] == sides[2]);
}

int Torus::find_neighbour(int index, int axis, int step) const {
  TorusPoint point = to_point(index);
  point[axis] += step;
  if (point[axis] >= 0 && point[axis] < sides[axis]) return to_index(point);
  if (!has_wraparound_on_axis(axis)) return -1;
  for (int other_axis = 0; other_axis < kAxisCount; ++other_axis)
    point[other_axis] =
        (point[other_axis] + sides[other_axis] + get_twist_offset(axis, other_axis)) % sides[other_axis];
  return to_index(point);
}

void TorusShape::add_torus(Torus torus) {
  torus.first_nic = tori.empty() ? 0 : get_nic_count();
  torus.first_switch = tori.empty() ? 0 : get_switch_count();
  tori.push_back(torus);
}

const Torus& TorusShape::get_torus(NicId nic) const {
  return *std::prev(std::ranges::upper_bound(tori, nic.get_index(), {}, &Torus::first_nic));
}

TorusPoint select_torus_sides(int switch_count) {
  TorusPoint best{1, 1, switch_count};
  // The cost is the switch count times the sum of the sides, which is proportional to the path length.
  const auto compute_cost = [](const TorusPoint& candidate) {
    return 1.0 * candidate[0] * candidate[1] * candidate[2] * (candidate[0] + candidate[1] + candidate[2]);
  };
  for (int x = 1; (x - 1) * (x - 1) * (x - 1) < switch_count; ++x) {
    for (int y = x; x * (y - 1) * (y - 1) < switch_count; ++y) {
      const TorusPoint candidate{x, y, std::max(y, divide_round_up(switch_count, x * y))};
      if (compute_cost(candidate) < compute_cost(best)) best = candidate;
    }
  }
  return best;
}

Topology build_torus(const TorusShape& shape, Rate nic_rate, Rate link_rate) {
  TopologyBuilder builder(shape.get_nic_count(), link_rate);
  for (const Torus& torus : shape.tori) {
    const std::string prefix = shape.tori.size() > 1 ? std::format("t{}-", &torus - shape.tori.data()) : "";
    for (int index = 0; index < torus.get_switch_count(); ++index) {
      const TorusPoint point = torus.to_point(index);
      builder.add_switch(std::format("{}x{}y{}z{}", prefix, point[0], point[1], point[2]), 1);
      for (int axis = 0; axis < kAxisCount; ++axis) {
        if (const int next = torus.find_neighbour(index, axis, 1); next >= 0)
          builder.connect_switches(torus.first_switch + index, torus.first_switch + next,
                                   shape.parallel_link_count);
      }
    }
    for (int nic = 0; nic < torus.nic_count; ++nic)
      builder.attach_nic(NicId(torus.first_nic + nic), torus.first_switch + nic / shape.nics_per_switch,
                         nic_rate);
  }
  return std::move(builder).build_topology();
}

std::vector<TierCount> count_tiers(const TorusShape& shape) {
  TierCount count{.switch_count = shape.get_switch_count(),
                  .max_down_ports = shape.nics_per_switch,
                  .downlink_count = shape.get_nic_count()};
  for (const Torus& torus : shape.tori) {
    int neighbour_count = 0;
    for (int axis = 0; axis < kAxisCount; ++axis) {
      const int side = torus.sides[axis];
      neighbour_count += std::min(2, side - 1);
      count.intra_tier_link_count += std::int64_t{shape.parallel_link_count} *
                                     (torus.get_switch_count() / side) *
                                     (torus.has_wraparound_on_axis(axis) ? side : side - 1);
    }
    count.max_up_ports = std::max(count.max_up_ports, neighbour_count * shape.parallel_link_count);
  }
  count.max_ports = count.max_down_ports + count.max_up_ports;
  return {count};
}

}  // namespace fabricast::network
