// Converts between nodes or links and their user-visible names.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "network/topology/topology.hpp"

namespace fabricast::network {

/// Returns the node of `topology` named `name`. Throws InputError at `location` if there is none.
NodeId resolve_node_name(const Topology& topology, const std::string& name, const Location& location);

/// Returns "sender:receiver", such as "leaf0:spine2", or "leaf0:spine2:2" for the second of parallel cables.
std::string format_link_name(const Topology& topology, LinkId link);
/// Inverse of format_link_name(). A NIC name alone denotes its first cable.
LinkId resolve_link_name(const Topology& topology, std::string_view name, const Location& location);

}  // namespace fabricast::network
