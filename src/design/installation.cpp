#include "design/installation.hpp"

#include <format>

#include "base/quantity_format.hpp"
#include "design/rack_config.hpp"

namespace fabricast::design {
namespace {

void validate_rack_capacity(const PlantSettings& plant, const network::RackFootprint& item, int count,
                            std::string_view item_name) {
  if (plant.origins.is_user_specified("rack_power") && item.power * count > plant.rack_power) {
    throw InputError(
        plant.origins.get_location("rack_power"),
        std::format("rack_power = {} is too low for one {} of {}", format_quantity(plant.rack_power),
                    item_name, format_quantity(item.power * count)),
        "raise rack_power");
  }
  if (plant.origins.is_user_specified("rack_units") && item.rack_units > plant.rack_units) {
    throw InputError(plant.origins.get_location("rack_units"),
                     std::format("rack_units = {} is too low for one {} of {:g} rack units", plant.rack_units,
                                 item_name, item.rack_units),
                     "raise rack_units");
  }
}

network::RackLayoutConfig make_validated_rack_config(const Scenario& scenario, const Fabric& fabric,
                                                     const NetworkDesign& design) {
  network::RackLayoutConfig config = make_rack_config(scenario, fabric, design);
  const int servers_per_group = config.get_server_group_size();
  validate_rack_capacity(config.plant, config.server_footprint, servers_per_group,
                         servers_per_group > 1 ? "scale-up domain" : "server");
  validate_rack_capacity(config.plant, config.switch_footprint, 1, "switch");
  return config;
}

network::CablingConfig make_cable_config(const Scenario& scenario, const NetworkDesign& design) {
  const Server& server = scenario.cluster.server;
  const int nics_per_cage = std::clamp(server.nics_per_cage, 1, std::max(1, server.nics_per_node));
  return {
      .nic_link_count = nics_per_cage * design.get_nic_port_count(),
      .nic_link_count_per_plane = (design.rail_count > 1 ? 1 : nics_per_cage) * design.get_leaves_per_nic(),
      .management_port_count = divide_round_up(design.management_port_count, design.rail_count),
      .inter_switch_cable_length = scenario.network.cable_length,
      .link_rate = find_max_imported_rate(design) ? std::nullopt : std::optional(design.get_port_rate())};
}

}  // namespace

Installation::Installation(const Scenario& scenario, const Fabric& fabric, const NetworkDesign& design)
    : plane(build_plane(design)),
      rack_layout(plane, make_validated_rack_config(scenario, fabric, design)),
      cable_plan(
          plane, rack_layout, fabric,
          network::make_device_quantities(fabric, design.count_switches(), get_switch_port_rate(design),
                                          design.nic_count, design.link_rate),
          make_cable_config(scenario, design)) {}

}  // namespace fabricast::design
