// Routes an imported graph with the fabric's routing algorithm or with the imported forwarding tables.
#pragma once

#include <memory>
#include <string>

#include "network/routing/forwarding_tables.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::design {

/// `topology` must be built from the topology description in `network`. Throws InputError if the imported
/// tables do not connect all servers.
std::unique_ptr<const network::Routes> route_graph(const network::Topology& topology,
                                                   const NetworkSettings& network, const Fabric& fabric,
                                                   Warnings& warnings);

/// Returns the forwarding tables of `description`, with generated tables for switches that have none.
network::ForwardingTables build_imported_tables(const TopologyDescription& description,
                                                const network::Topology& topology);

/// Returns text such as "routes to gpu1/mlx5_0 end at leaf2".
std::string format_broken_route(const network::Topology& topology, const network::BrokenRoute& route);
/// Returns text such as "leaf1 -> spine1 -> leaf2 -> spine2 -> leaf1".
std::string format_credit_loop(const network::Topology& topology, const std::vector<network::LinkId>& loop);

}  // namespace fabricast::design
