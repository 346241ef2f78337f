#include "network/routing/routes.hpp"

#include <format>

namespace fabricast::network {

StallError make_no_route_error(const Topology& topology, NicId from, NicId to, std::string_view detail) {
  return StallError(std::format("{} cannot reach {}{}", topology.get_node_name(to_node_id(from)),
                                topology.get_node_name(to_node_id(to)), detail));
}

}  // namespace fabricast::network
