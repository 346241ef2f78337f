#include "design/graph_routes.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "network/routing/shortest_routes.hpp"
#include "network/routing/subnet_manager.hpp"
#include "network/routing/up_down.hpp"
#include "network/topology/imported_topology.hpp"

namespace fabricast::design {
namespace {

RoutingKind select_lossless_routing(const network::Topology& topology) {
  return network::is_strictly_tiered(topology) ? RoutingKind::FatTree : RoutingKind::UpDown;
}

/// Returns true if NIC count x link count is at most 2^32, which bounds the build time, and NIC count x
/// switch count is at most 2^27, which bounds the tables to 0.5 GB.
bool can_build_forwarding_tables(const network::Topology& topology) {
  const std::int64_t nic_count = topology.get_nic_count();
  return nic_count * topology.get_links().size() <= std::int64_t{1} << 32 &&
         nic_count * (topology.get_nodes().size() - nic_count) <= std::int64_t{1} << 27;
}

network::ForwardingTables build_subnet_manager_tables(const network::Topology& topology,
                                                      const network::SwitchRanks& switch_ranks,
                                                      RoutingKind kind) {
  return kind == RoutingKind::FatTree ? network::build_fat_tree_tables(topology, switch_ranks)
                                      : network::build_up_down_tables(topology, switch_ranks);
}

network::ForwardingTables build_default_tables(const network::Topology& topology) {
  return build_subnet_manager_tables(topology, network::compute_up_down_ranks(topology),
                                     select_lossless_routing(topology));
}

network::ForwardingTables build_validated_tables(const TopologyDescription& description,
                                                 const network::Topology& topology, const Fabric& fabric,
                                                 Warnings& warnings) {
  const Location location{description.path};
  if (const auto missing_table_count =
          std::ranges::count_if(description.forwarding_tables, &std::vector<int>::empty);
      missing_table_count > 0)
    warnings.add(location,
                 std::format("no forwarding table is given for {}; generated tables are used instead",
                             format_count(missing_table_count, "switch")));
  network::ForwardingTables tables = build_imported_tables(description, topology);
  const network::TableTrace trace = network::trace_tables(topology, tables);
  if (!trace.broken_routes.empty() &&
      trace.broken_routes.front().destination.get_index() < description.count_server_hosts()) {
    throw InputError(location,
                     std::format("the forwarding tables do not reach {}: {}",
                                 format_count(std::ssize(trace.broken_routes), "adapter"),
                                 format_broken_route(topology, trace.broken_routes.front())),
                     "dump the topology and the forwarding tables at the same time, or set network.routing "
                     "to generate routes");
  }
  if (!trace.broken_routes.empty()) {
    warnings.add(location,
                 std::format("the forwarding tables do not reach {}; generated routes are used for those",
                             format_count(std::ssize(trace.broken_routes), "idle adapter")));
    const network::ForwardingTables fallback_tables = build_default_tables(topology);
    for (const network::BrokenRoute& route : trace.broken_routes) {
      for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node)
        tables.set_entry(network::NodeId(node), route.destination,
                         fallback_tables.get_entry(network::NodeId(node), route.destination));
    }
  }
  if (!trace.credit_loop.empty() && fabric.flow_control != FlowControl::None) {
    warnings.add(location, std::format("the forwarding tables have a credit loop, which can deadlock (only "
                                       "the packet engine simulates that): {}",
                                       format_credit_loop(topology, trace.credit_loop)));
  }
  return tables;
}

}  // namespace

std::unique_ptr<const network::Routes> route_graph(const network::Topology& topology,
                                                   const NetworkSettings& network, const Fabric& fabric,
                                                   Warnings& warnings) {
  const TopologyDescription& description = *network.imported_topology;
  const Location location{description.path};
  const bool is_static = fabric.load_balancing == LoadBalancing::Static;
  if (!description.forwarding_tables.empty() && !fabric.is_instant) {
    if (is_static && !network.routing)
      return std::make_unique<network::TableRoutes>(
          build_validated_tables(description, topology, fabric, warnings));
    warnings.add(location, network.routing ? "the forwarding tables have no effect: network.routing is set"
                                           : std::format("the forwarding tables have no effect on {0} unless "
                                                         "fabric.{0}.load_balancing is static",
                                                         fabric.name));
  }
  const bool is_lossless = fabric.flow_control != FlowControl::None && !fabric.is_instant;
  const RoutingKind kind =
      network.routing.value_or(is_lossless ? select_lossless_routing(topology) : RoutingKind::Shortest);
  if (kind == RoutingKind::Shortest) return std::make_unique<network::ShortestRoutes>(topology);

  const network::SwitchRanks switch_ranks = network::compute_up_down_ranks(topology);
  if (const double detour_fraction =
          network.routing ? 0 : network::compute_detour_fraction(topology, switch_ranks);
      detour_fraction > 0) {
    warnings.add(location,
                 std::format("a lossless fabric uses deadlock-free up/down routing, which lengthens {} of "
                             "the paths; set network.routing = \"shortest\" for shortest paths",
                             format_percent(detour_fraction)));
  }
  auto paths = std::make_unique<network::ShortestRoutes>(topology, switch_ranks);
  if (!is_static) return paths;
  if (can_build_forwarding_tables(topology))
    return std::make_unique<network::TableRoutes>(build_subnet_manager_tables(topology, switch_ranks, kind),
                                                  std::move(paths));
  warnings.add(location,
               "the network is too large for balanced forwarding tables, so static routes select the next "
               "hop by destination modulo the next-hop count");
  return paths;
}

network::ForwardingTables build_imported_tables(const TopologyDescription& description,
                                                const network::Topology& topology) {
  const bool has_all_tables = std::ranges::none_of(description.forwarding_tables, &std::vector<int>::empty);
  network::ForwardingTables tables =
      has_all_tables ? network::ForwardingTables(topology) : build_default_tables(topology);
  const std::vector<network::LinkId> links = network::map_cables_to_links(description);
  for (int index = 0; index < std::ssize(description.forwarding_tables); ++index) {
    const network::NodeId node(description.host_count + index);
    for (int host = 0; host < std::ssize(description.forwarding_tables[index]); ++host) {
      const int cable = description.forwarding_tables[index][host];
      network::LinkId link = cable < 0 ? network::LinkId() : links[cable];
      if (link.is_valid() && topology.get_link(link).from != node) link = topology.get_link(link).reverse;
      tables.set_entry(node, network::NicId(host), link);
    }
  }
  return tables;
}

std::string format_broken_route(const network::Topology& topology, const network::BrokenRoute& route) {
  return std::format("routes to {} {} {}", topology.get_node_name(network::to_node_id(route.destination)),
                     route.is_loop ? "loop through" : "end at", topology.get_node_name(route.switch_id));
}

std::string format_credit_loop(const network::Topology& topology, const std::vector<network::LinkId>& loop) {
  std::string text = topology.get_node_name(topology.get_link(loop.front()).from);
  for (const network::LinkId link : loop) text += " -> " + topology.get_node_name(topology.get_link(link).to);
  return text;
}

}  // namespace fabricast::design
