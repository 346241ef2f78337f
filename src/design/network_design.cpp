#include "design/network_design.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "design/generated_network.hpp"
#include "design/purchase_rates.hpp"
#include "design/rack_config.hpp"
#include "network/routing/plane_routes.hpp"
#include "network/topology/clos_scaling.hpp"

namespace fabricast::design {
namespace {

NetworkDesign design_imported_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  const TopologyDescription& description = *scenario.network.imported_topology;
  NetworkDesign design{
      .kind = TopologyKind::FatTree, .link_rate = description.host_rate, .nic_count = description.host_count};
  design.set_shape(ImportedNetwork::design_shape(scenario, fabric, warnings));
  for (const network::TierCount& tier : design.tiers) design.radix = std::max(design.radix, tier.max_ports);
  return design;
}

NetworkDesign design_ocs_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  NetworkDesign design{.kind = TopologyKind::Torus,
                       .link_rate = scenario.cluster.server.nic_rate,
                       .nic_count = scenario.cluster.gpus,
                       .radix = kTorusNeighborCount};
  design.set_shape(OcsTorusNetwork::design_shape(scenario, fabric, warnings));
  return design;
}

/// Returns the plane and port counts to simulate for `design`. An imported topology is simulated as a single
/// plane, regardless of `design.plane_count`.
network::Planes get_simulated_planes(const NetworkDesign& design) {
  if (design.is_imported() || design.nic_count == 0) return {};
  return {design.plane_count * design.rail_count, design.plane_count * design.get_leaves_per_nic()};
}

network::Topology build_plane_with_propagation_delays(const NetworkDesign& design) {
  return design.rack_config ? network::add_propagation_delays(build_plane(design), *design.rack_config,
                                                              design.included_cable_length)
                            : build_plane(design);
}

std::shared_ptr<const network::Routes> make_plane_routes(const NetworkDesign& design,
                                                         const network::Topology& plane) {
  return std::visit([&](const Shape auto& alternative) { return alternative.make_routes(plane); },
                    design.shape);
}

}  // namespace

const Fabric& find_fabric(const Scenario& scenario, std::string_view name, const Location& location) {
  std::vector<std::string> names;
  for (const Fabric& fabric : scenario.fabrics) {
    if (is_same_name(fabric.name, name)) return fabric;
    names.push_back(fabric.name);
  }
  if (name.empty())
    throw InputError(location, "no fabric is specified",
                     std::format("give {} {}", refer_to_option("fabric"), join_list(names, "or")));
  throw InputError(location, std::format("there is no fabric '{}'", name), format_suggestion(name, names));
}

NetworkDesign design_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  if (fabric.cube_side) return design_ocs_network(scenario, fabric, warnings);
  NetworkDesign design = scenario.network.imported_topology
                             ? design_imported_network(scenario, fabric, warnings)
                             : design_generated_network(scenario, fabric, warnings);
  if (const auto included_length = find_included_cable_length(scenario, fabric);
      included_length && design.nic_count > 0) {
    design.rack_config = make_rack_config(scenario, fabric, design);
    design.included_cable_length = *included_length;
  }
  return design;
}

NetworkDesign design_purchasable_network(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  NetworkDesign design = design_network(scenario, fabric, warnings);
  if (!design.is_imported() || fabric.is_instant) return design;
  const TopologyDescription& description = *design.get_traits().description;
  const PurchaseRates rates = compute_purchase_rates(description);
  if (rates.degraded_link_count > 0) {
    warnings.add({description.path}, std::format("all links are priced at {}, including {} at a lower rate",
                                                 format_bit_rate(description.host_rate),
                                                 format_integer(rates.degraded_link_count)));
  }
  design.plane_count = compute_min_plane_count(fabric, design.link_rate);
  const Rate rate = rates.max_rate.value_or(design.link_rate) / design.plane_count;
  int required_port_count = std::exchange(design.radix, compute_switch_radix(scenario, fabric, rate));
  if (rates.max_rate)
    required_port_count = compute_max_required_ports(description, *fabric.find_part(PartKind::Switch, rate),
                                                     rate, design.plane_count);
  if (required_port_count > design.radix) {
    throw InputError(
        {description.path},
        std::format("the topology has a switch of {} ports, but the switch of fabric '{}' has {} at {}",
                    required_port_count, fabric.name, design.radix, format_bit_rate(rate)),
        "run `simulate`, which needs no price, or put a larger [part.NAME] first in the fabric's parts");
  }
  return design;
}

network::Topology build_plane(const NetworkDesign& design) {
  return std::visit(
      [&](const Shape auto& alternative) { return alternative.build_plane(design.get_port_rate()); },
      design.shape);
}

void NetworkDesign::set_shape(NetworkShape new_shape) {
  shape = std::move(new_shape);
  tiers = std::visit([](const Shape auto& alternative) { return alternative.count_tiers(); }, shape);
  for (network::TierCount& tier : tiers) {
    tier.switch_count *= rail_count;
    tier.downlink_count *= rail_count;
  }
}

ShapeTraits NetworkDesign::get_traits() const {
  return std::visit([](const Shape auto& alternative) { return alternative.get_traits(); }, shape);
}

std::vector<double> NetworkDesign::compute_oversubscription() const {
  return std::visit([](const Shape auto& alternative) { return alternative.compute_oversubscription(); },
                    shape);
}

network::NetworkHints NetworkDesign::get_hints() const {
  const ShapeTraits traits = get_traits();
  return {rail_count > 1, traits.is_circuit_switched ? traits.torus : nullptr};
}

std::span<const network::ClosTier> NetworkDesign::get_clos_tiers() const {
  const network::ClosShape* clos = get_traits().clos;
  return clos != nullptr ? std::span(clos->tiers) : std::span<const network::ClosTier>();
}

int NetworkDesign::get_leaves_per_nic() const {
  const network::ClosShape* clos = get_traits().clos;
  return clos != nullptr ? clos->leaves_per_nic : 1;
}

bool NetworkDesign::has_multiple_leaves_per_rail() const {
  return !get_clos_tiers().empty() &&
         get_clos_tiers().front().group_count > get_traits().clos->leaves_per_stripe;
}

bool NetworkDesign::can_scale_down() const {
  return !is_imported() && !get_clos_tiers().empty() && get_leaves_per_nic() == 1;
}

void NetworkDesign::scale_down(const Cluster& cluster, double factor) {
  nic_count = cluster.get_nic_count();
  set_shape(ClosNetwork{network::scale_down_clos(*get_traits().clos, cluster.get_node_count(), factor)});
}

std::int64_t NetworkDesign::count_switches() const {
  std::int64_t count = 0;
  for (const network::TierCount& tier : tiers) count += tier.switch_count * plane_count;
  return count;
}

std::int64_t NetworkDesign::count_switch_links() const {
  std::int64_t count = 0;
  for (const network::TierCount& tier : tiers) count += tier.downlink_count + tier.intra_tier_link_count;
  return count - count_host_links();
}

Network::Network(NetworkDesign network_design)
    : design(std::move(network_design)), topology(build_plane_with_propagation_delays(design)) {
  const network::Planes planes = get_simulated_planes(design);
  if (planes.is_single_plane_single_port()) {
    routes = make_plane_routes(design, topology);
    return;
  }
  auto plane = std::make_unique<const network::Topology>(std::move(topology));
  topology = network::build_planes(*plane, planes);
  auto plane_routes = make_plane_routes(design, *plane);
  routes =
      std::make_unique<network::PlaneRoutes>(topology, planes, std::move(plane), std::move(plane_routes));
}

}  // namespace fabricast::design
