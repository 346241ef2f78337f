#include "design/fabric_design.hpp"

#include <algorithm>
#include <format>

#include "design/installation.hpp"

namespace fabricast::design {
namespace {

RackSummary summarize_racks(const network::RackLayout& rack_layout) {
  const auto rack_count = static_cast<int>(rack_layout.get_racks().size());
  RackSummary summary{.row_count = divide_round_up(rack_count, rack_layout.get_racks_per_row()),
                      .racks_per_row = std::min(rack_count, rack_layout.get_racks_per_row())};
  for (const network::Rack& rack : rack_layout.get_racks()) {
    ++(rack.server_count > 0 ? summary.server_rack_count : summary.switch_rack_count);
    summary.servers_per_rack = std::max(summary.servers_per_rack, rack.server_count);
    summary.tor_switch_count += rack.server_count > 0 ? rack.switch_count : 0;
    summary.max_rack_power = std::max(summary.max_rack_power, rack.total_footprint.power);
    summary.liquid_cooled_rack_count +=
        rack.total_footprint.power > rack_layout.get_config().plant.air_cooling_limit_per_rack ? 1 : 0;
  }
  return summary;
}

void warn_unsatisfied_plant_settings(const PlantSettings& plant, const Fabric& fabric,
                                     const network::PartQuantities& quantities, Warnings& warnings) {
  for (const std::string& incompatibility : quantities.violations)
    warnings.add(std::format("{} cannot be built from the priced parts: {}", fabric.name, incompatibility));
  for (const network::PartUsage& part_quantity : quantities.parts) {
    const Part& part = *part_quantity.part;
    const bool is_affected = part.kind == PartKind::SwitchOptic ||
                             (part.kind == PartKind::NicOptic && plant.optics == OpticsKind::Linear);
    if (plant.optics != OpticsKind::Retimed && is_affected && part.connector.optics != plant.optics) {
      warnings.add(plant.origins.get_location("optics"),
                   std::format("{} keeps {}: no compatible {} part is listed", fabric.name, part.name,
                               get_enum_name(plant.optics)));
    }
  }
  if (plant.supplier_kind == SupplierKind::WhiteBox &&
      quantities.switch_part->pricing.white_box_part_name.empty()) {
    warnings.add(plant.origins.get_location("supply"),
                 std::format("{} keeps {}: no white-box equivalent is listed", fabric.name,
                             quantities.switch_part->name));
  }
}

/// Appends a warning to `warnings` for each module kind of which the user-specified `fabric.parts` lists a
/// module that `quantities` does not use.
void warn_unused_modules(const Fabric& fabric, const network::PartQuantities& quantities,
                         Warnings& warnings) {
  if (!fabric.origins.is_user_specified("parts")) return;
  for (const PartKind kind : {PartKind::SwitchOptic, PartKind::NicOptic}) {
    const auto user_part = std::ranges::find(fabric.parts, kind, &Part::kind);
    const auto is_of_kind = [&](const network::PartUsage& part_quantity) {
      return part_quantity.part->kind == kind;
    };
    const auto is_user_part = [&](const network::PartUsage& part_quantity) {
      return is_of_kind(part_quantity) &&
             std::ranges::count(fabric.parts, part_quantity.part->name, &Part::name) > 0;
    };
    const auto selected_part = std::ranges::find_if(quantities.parts, is_of_kind);
    if (user_part == fabric.parts.end() || selected_part == quantities.parts.end() ||
        std::ranges::any_of(quantities.parts, is_user_part))
      continue;
    const bool is_nic_module = kind == PartKind::NicOptic;
    const network::LinkRequirement requirement{
        quantities.switch_part, is_nic_module ? quantities.nic_part : quantities.switch_part,
        std::min(quantities.nic_rate, quantities.switch_part->port_rate)};
    const auto incompatibility = network::check_module(*user_part, *requirement.far_device, requirement);
    warnings.add(
        fabric.origins.get_location("parts"),
        std::format("{} uses {} instead of {}: {}", fabric.name, selected_part->part->name, user_part->name,
                    incompatibility
                        ? incompatibility->to_string()
                        : "it lacks the required reach or breakout, or no far-end transceiver matches it"));
  }
}

}  // namespace

DesignResult design_fabric(const Scenario& scenario, const Fabric& fabric, Warnings& warnings) {
  DesignResult result{fabric.name, design_purchasable_network(scenario, fabric, warnings)};
  const NetworkDesign& network = result.network;
  const auto price_parts = [&](const network::PartQuantities& quantities) {
    result.bill_of_materials = economics::build_bill_of_materials(fabric, scenario.plant, quantities);
    result.power_budget = economics::compute_power_budget(scenario, result.bill_of_materials, quantities,
                                                          network.link_rate * network.nic_count);
    result.link_incompatibilities = quantities.violations;
    warn_unsatisfied_plant_settings(scenario.plant, fabric, quantities, warnings);
    warn_unused_modules(fabric, quantities, warnings);
  };
  if (const auto* cubes = std::get_if<OcsTorusNetwork>(&network.shape)) {
    price_parts(network::estimate_part_quantities(fabric, scenario.plant,
                                                  cubes->count_parts(fabric, network.link_rate)));
  } else if (!fabric.is_instant && network.nic_count > 0) {
    const Installation installation(scenario, fabric, network);
    const Server& server = scenario.cluster.server;
    price_parts(installation.cable_plan.get_quantities());
    result.rack_summary = summarize_racks(installation.rack_layout);
    result.failure_domains = network::compute_failure_domains(
        installation.plane,
        {scenario.cluster.gpus, server.gpus_per_node, std::max(1, server.nics_per_node),
         installation.rack_layout.get_config().plane_count, network.get_nic_port_count()});
  }
  if (!result.bill_of_materials.lines.empty())
    result.bill_of_materials.staffing_effort =
        economics::estimate_staffing_effort(fabric, network.nic_count, scenario.cost);
  result.tco = economics::compute_cost_of_ownership(result.bill_of_materials, scenario.cost,
                                                    economics::PriceSample::make_midpoint());
  return result;
}

}  // namespace fabricast::design
