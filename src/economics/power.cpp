#include "economics/power.hpp"

namespace fabricast::economics {

PowerBudget compute_power_budget(const Scenario& scenario, const BillOfMaterials& bill,
                                 const network::PartQuantities& quantities, Rate bandwidth) {
  using enum BillCategory;
  const Server& server = scenario.cluster.server;
  const Watts power_per_rack_unit = quantities.max_switch_power / quantities.switch_part->rack_units;
  return {.switch_power = bill.compute_power(Switches),
          .optics_power = bill.compute_power(Optics) + bill.compute_power(Cables) + bill.compute_power(Fibre),
          .nic_power = bill.compute_power(Nics),
          .management_power = bill.compute_power(Management) + bill.compute_power(Licences),
          .server_power = server.power_per_gpu * server.gpus_per_node * scenario.cluster.get_node_count(),
          .cooling_power = bill.compute_power() * (scenario.cost.pue - 1),
          .aggregate_nic_bandwidth = bandwidth,
          .max_switch_power = quantities.max_switch_power,
          .power_per_rack_unit = power_per_rack_unit,
          .needs_liquid_cooling = power_per_rack_unit > scenario.plant.air_cooling_limit_per_rack_unit};
}

}  // namespace fabricast::economics
