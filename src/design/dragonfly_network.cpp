#include "design/dragonfly_network.hpp"

#include <format>

#include "base/strings.hpp"
#include "network/routing/dragonfly_routes.hpp"

namespace fabricast::design {

std::optional<DragonflyNetwork> DragonflyNetwork::try_design(const ShapeRequest& request) {
  const TopologyKind kind = request.plane_request.kind;
  if ((kind != TopologyKind::Dragonfly && kind != TopologyKind::DragonflyPlus) || request.fits_one_switch())
    return std::nullopt;
  if (const auto shape = network::design_dragonfly(request.plane_request)) return DragonflyNetwork{*shape};
  throw InputError(request.scenario.cluster.origins.get_location("gpus"),
                   std::format("the {}-port switches of fabric '{}' cannot connect {} as a {}",
                               request.plane_request.radix, request.fabric.name,
                               format_count(request.get_nic_count(), "NIC"), get_enum_name(kind)),
                   "use more planes, a larger switch, or topology = \"rail\"");
}

std::vector<network::TierCount> DragonflyNetwork::count_tiers() const {
  return network::count_tiers(dragonfly_shape);
}

std::vector<double> DragonflyNetwork::compute_oversubscription() const {
  if (dragonfly_shape.group_count == 1) return {};
  return {dragonfly_shape.get_oversubscription()};
}

network::Topology DragonflyNetwork::build_plane(Rate port_rate) const {
  return network::build_dragonfly(dragonfly_shape, port_rate);
}

std::shared_ptr<const network::Routes> DragonflyNetwork::make_routes(const network::Topology& plane) const {
  return std::make_shared<network::DragonflyRoutes>(dragonfly_shape, plane);
}

}  // namespace fabricast::design
