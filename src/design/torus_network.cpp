#include "design/torus_network.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "network/routing/torus_routes.hpp"

namespace fabricast::design {

network::Torus make_sized_torus(const NetworkSettings& settings, network::TorusPoint default_sides,
                                int node_count, int nic_count) {
  network::Torus torus{.sides = settings.torus_sides.value_or(default_sides),
                       .is_twisted = settings.twisted,
                       .nic_count = nic_count};
  std::ranges::sort(torus.sides);
  const double size = 1.0 * torus.sides[0] * torus.sides[1] * torus.sides[2];
  if (settings.torus_sides && (size < node_count || size > 8.0 * node_count + 64)) {
    throw InputError(settings.origins.get_location("sides"),
                     std::format("a torus of {} has {:.0f} nodes, but {} are needed",
                                 join(torus.sides, " x "), size, format_integer(node_count)),
                     std::format("give sides such as [{}], or omit sides", join(default_sides, ", ")));
  }
  return torus;
}

void validate_torus_twist(const NetworkSettings& settings, const network::Torus& torus) {
  if (!torus.is_twisted || torus.can_twist()) return;
  throw InputError(settings.origins.get_location("twisted"),
                   std::format("a {} of {} cannot be twisted", torus.has_wraparound ? "torus" : "mesh",
                               join(torus.sides, " x ")),
                   "give sides of k and 2k, such as [4, 4, 8] or [4, 8, 8]");
}

std::optional<TorusNetwork> TorusNetwork::try_design(const ShapeRequest& request) {
  const NetworkSettings& settings = request.scenario.network;
  const int nic_count = request.get_nic_count();
  const int radix = request.plane_request.radix;
  if (request.plane_request.kind != TopologyKind::Torus || nic_count == 0 ||
      (request.fits_one_switch() && !settings.torus_sides))
    return std::nullopt;
  if (radix < kTorusNeighborCount + 1)
    throw InputError(settings.origins.get_location("topology"),
                     "a torus needs switches with at least 7 ports", "use a larger switch");
  const int max_nics_per_switch = std::max(1, std::min(radix / 4, radix - kTorusNeighborCount));
  const int max_link_count = (radix - max_nics_per_switch) / kTorusNeighborCount;
  const int switch_count = divide_round_up(nic_count, max_nics_per_switch);
  const network::Torus sized_torus =
      make_sized_torus(settings, network::select_torus_sides(switch_count), switch_count, nic_count);
  validate_torus_twist(settings, sized_torus);
  const double ratio = settings.oversubscription.empty() ? 1 : settings.oversubscription.front();
  network::TorusShape shape{.nics_per_switch = divide_round_up(nic_count, sized_torus.get_switch_count()),
                            .parallel_link_count = std::max(1, static_cast<int>(max_link_count / ratio))};
  shape.add_torus(sized_torus);
  return TorusNetwork{std::move(shape), max_link_count};
}

std::vector<network::TierCount> TorusNetwork::count_tiers() const {
  return network::count_tiers(torus_shape);
}

std::vector<double> TorusNetwork::compute_oversubscription() const {
  return {std::max(1.0, 1.0 * max_parallel_link_count / torus_shape.parallel_link_count)};
}

network::Topology TorusNetwork::build_plane(Rate port_rate) const {
  return network::build_torus(torus_shape, port_rate, port_rate);
}

std::shared_ptr<const network::Routes> TorusNetwork::make_routes(const network::Topology& plane) const {
  return std::make_shared<network::TorusRoutes>(torus_shape, plane);
}

}  // namespace fabricast::design
