#include "design/rack_config.hpp"

#include <algorithm>

#include "design/purchase_rates.hpp"

namespace fabricast::design {
namespace {

/// Returns 17 W x `rate` / 800 Gb/s, scaled from the maximum power of a twin-port 400G module (NVIDIA LinkX).
Watts estimate_module_power(Rate rate) { return Watts(17) * (rate / gigabits_per_second(800)); }

}  // namespace

std::optional<Rate> find_max_imported_rate(const NetworkDesign& design) {
  const TopologyDescription* description = design.get_traits().description;
  return description != nullptr ? compute_purchase_rates(*description).max_rate : std::nullopt;
}

Rate get_switch_port_rate(const NetworkDesign& design) {
  return find_max_imported_rate(design).value_or(design.link_rate) / design.get_nic_port_count();
}

network::RackLayoutConfig make_rack_config(const Scenario& scenario, const Fabric& fabric,
                                           const NetworkDesign& design) {
  const Server& server = scenario.cluster.server;
  const Part* nic = fabric.find_part(PartKind::Nic, design.link_rate);
  const Watts power_per_nic =
      (nic != nullptr ? nic->power : Watts()) + estimate_module_power(design.link_rate);
  network::RackLayoutConfig config{
      .plant = scenario.plant,
      .server_footprint = {server.power_per_gpu * server.gpus_per_node + power_per_nic * server.nics_per_node,
                           server.rack_units_per_gpu * server.gpus_per_node},
      .switch_footprint = {estimate_module_power(design.get_port_rate() * design.radix), 1},
      .servers_per_domain = std::max(1, server.scaleup_domain / server.gpus_per_node),
      .nics_per_server = std::max(1, server.nics_per_node * design.get_leaves_per_nic() / design.rail_count),
      .plane_count = design.plane_count * design.rail_count};
  if (const Part* part = fabric.find_part(PartKind::Switch, get_switch_port_rate(design)))
    config.switch_footprint = {part->power + estimate_module_power(part->port_rate * part->ports),
                               1.0 * part->rack_units};
  return config;
}

std::optional<Length> find_included_cable_length(const Scenario& scenario, const Fabric& fabric) {
  const NetworkSettings& network = scenario.network;
  const bool is_user_specified = network.origins.is_user_specified("cable_length") ||
                                 network.cable_length > Length() ||
                                 (network.imported_topology && network.imported_topology->has_delays) ||
                                 (fabric.origins.is_user_specified("hop_latency") &&
                                  !fabric.origins.is_user_specified("cable_in_latency"));
  return is_user_specified || fabric.is_instant ? std::nullopt
                                                : std::optional(fabric.cable_length_in_latency);
}

}  // namespace fabricast::design
