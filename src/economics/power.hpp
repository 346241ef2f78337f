// Power breakdown of a network, and whether air cooling is sufficient.
#pragma once

#include "economics/bill_of_materials.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::economics {

struct PowerBudget {
  Watts switch_power;
  /// Power of the modules and active cables.
  Watts optics_power;
  Watts nic_power;
  Watts management_power;
  /// Server power at full load, excluding the fabric's NICs.
  Watts server_power;
  /// Facility overhead for the network: its power times (PUE - 1).
  Watts cooling_power;
  /// Aggregate NIC bandwidth per direction.
  Rate aggregate_nic_bandwidth;
  /// Maximum power of one switch, including its modules.
  Watts max_switch_power;
  Watts power_per_rack_unit;
  bool needs_liquid_cooling = false;

  Watts get_network_power() const { return switch_power + optics_power + nic_power + management_power; }
  double get_network_power_fraction() const {
    return get_network_power() / (get_network_power() + server_power);
  }
  double get_watts_per_gigabit() const {
    return get_network_power().count() / (aggregate_nic_bandwidth / gigabits_per_second(1));
  }
};

PowerBudget compute_power_budget(const Scenario& scenario, const BillOfMaterials& bill,
                                 const network::PartQuantities& quantities, Rate bandwidth);

}  // namespace fabricast::economics
