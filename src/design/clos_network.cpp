#include "design/clos_network.hpp"

#include "network/routing/clos_routes.hpp"
#include "network/topology/clos.hpp"

namespace fabricast::design {

ClosNetwork ClosNetwork::design_shape(const ShapeRequest& request) {
  return {network::design_clos(request.plane_request)};
}

std::vector<network::TierCount> ClosNetwork::count_tiers() const { return network::count_tiers(clos_shape); }

std::vector<double> ClosNetwork::compute_oversubscription() const {
  std::vector<double> ratios;
  for (const network::ClosTier& tier : clos_shape.tiers) {
    if (tier.up_port_count > 0) ratios.push_back(tier.get_oversubscription());
  }
  return ratios;
}

network::Topology ClosNetwork::build_plane(Rate port_rate) const {
  return network::build_clos(clos_shape, port_rate);
}

std::shared_ptr<const network::Routes> ClosNetwork::make_routes(const network::Topology& plane) const {
  return std::make_shared<network::ClosRoutes>(clos_shape, plane);
}

}  // namespace fabricast::design
