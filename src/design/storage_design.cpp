#include "design/storage_design.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/strings.hpp"

namespace fabricast::design {
namespace {

/// Default number of GPUs per storage server. With the default server_rate, it approximates the peak per-GPU
/// storage bandwidth of Llama 3 (arXiv:2407.21783, 3.3).
constexpr int kGpusPerStorageServer = 128;

std::vector<network::NicId> make_nic_range(int first, int count) {
  std::vector<network::NicId> nics(count);
  for (int i = 0; i < count; ++i) nics[i] = network::NicId(first + i);
  return nics;
}

/// Returns `scenario` with `cluster.gpus` increased by ceil(`port_count` / `nics_per_node`) servers, whose
/// NICs represent the storage ports.
Scenario add_storage_port_servers(Scenario scenario, int port_count) {
  Cluster& cluster = scenario.cluster;
  cluster.gpus = (cluster.get_node_count() + divide_round_up(port_count, cluster.server.nics_per_node)) *
                 cluster.server.gpus_per_node;
  return scenario;
}

/// Returns `bill` minus the quantities of `baseline`. A quantity can be negative if the additional ports
/// change the fabric's shape.
economics::BillOfMaterials subtract_bill(economics::BillOfMaterials bill,
                                         const economics::BillOfMaterials& baseline) {
  for (economics::BillLine line : baseline.lines) {
    const auto matching_line = std::ranges::find(bill.lines, line.part_name, &economics::BillLine::part_name);
    line.quantity = -line.quantity;
    if (matching_line == bill.lines.end()) {
      bill.lines.push_back(std::move(line));
    } else {
      matching_line->quantity += line.quantity;
    }
  }
  std::erase_if(bill.lines, [](const economics::BillLine& line) { return line.quantity == 0; });
  return bill;
}

/// Scales quantities by `fraction` and rounds them, keeping at least one switch. Parts needed once per fabric
/// round to zero.
economics::BillOfMaterials scale_bill(economics::BillOfMaterials bill, double fraction) {
  for (economics::BillLine& line : bill.lines) {
    line.quantity = std::max<std::int64_t>(std::llround(static_cast<double>(line.quantity) * fraction),
                                           line.kind == PartKind::Switch ? 1 : 0);
  }
  std::erase_if(bill.lines, [](const economics::BillLine& line) { return line.quantity == 0; });
  return bill;
}

/// Returns `expanded`, padded to a complete stripe of leaves if that restores the NICs per leaf of
/// `baseline`. A different count would reassign servers to leaves and change job placement.
NetworkDesign preserve_leaf_assignment(const Scenario& scenario, const Fabric& compute_fabric,
                                       const NetworkDesign& baseline, NetworkDesign expanded) {
  const auto count_leaf_ports = [](const NetworkDesign& network) {
    return network.get_clos_tiers().empty() ? 0 : network.get_clos_tiers().front().child_count;
  };
  if (!baseline.has_multiple_switches() || count_leaf_ports(baseline) == 0 ||
      count_leaf_ports(expanded) == count_leaf_ports(baseline))
    return expanded;
  const int stripe =
      count_leaf_ports(baseline) * baseline.get_traits().clos->leaves_per_stripe * baseline.rail_count;
  Warnings duplicate_warnings;
  NetworkDesign padded =
      design_network(add_storage_port_servers(
                         scenario, divide_round_up(expanded.nic_count, stripe) * stripe - baseline.nic_count),
                     compute_fabric, duplicate_warnings);
  return count_leaf_ports(padded) == count_leaf_ports(baseline) ? padded : expanded;
}

void add_storage_ports_to_fabric(const Scenario& scenario, const Fabric& compute_fabric, int port_count,
                                 StorageDesign& storage, Warnings& warnings) {
  Warnings duplicate_warnings;
  const DesignResult baseline = design_fabric(scenario, compute_fabric, warnings);
  DesignResult expanded =
      design_fabric(add_storage_port_servers(scenario, port_count), compute_fabric, duplicate_warnings);
  if (expanded.network.tiers.size() > baseline.network.tiers.size()) {
    warnings.add(std::format(
        "on {} the {} increase the fabric from {} to {} tiers; with {} fewer they would fit",
        compute_fabric.name, format_count(port_count, "storage port"), baseline.network.tiers.size(),
        expanded.network.tiers.size(),
        format_count(divide_round_up(port_count, scenario.cluster.server.nics_per_node), "GPU server")));
  }
  storage.storage_ports = make_nic_range(scenario.cluster.get_nic_count(), port_count);
  storage.bill_of_materials =
      subtract_bill(std::move(expanded.bill_of_materials), baseline.bill_of_materials);
  economics::BillOfMaterials prorated_bill =
      scale_bill(baseline.bill_of_materials, 1.0 * port_count / scenario.cluster.get_nic_count());
  const Usd incremental_cost =
      storage.bill_of_materials.compute_price(economics::PriceSample::make_midpoint());
  if (expanded.network.count_switches() != baseline.network.count_switches() &&
      incremental_cost > prorated_bill.compute_price(economics::PriceSample::make_midpoint())) {
    storage.rebuild_cost = incremental_cost;
    storage.bill_of_materials = std::move(prorated_bill);
  }
  storage.network =
      preserve_leaf_assignment(scenario, compute_fabric, baseline.network, std::move(expanded.network));
}

/// Sets `storage.storage_ports` to the NICs in `scenario.storage.host_nics` or, if there are none, to the
/// last hosts of the imported topology. Adds no parts. Throws InputError if the unused hosts are fewer than
/// the required ports.
void assign_imported_storage_ports(const Scenario& scenario, StorageDesign& storage) {
  const StorageSettings& settings = scenario.storage;
  const TopologyDescription& description = *scenario.network.imported_topology;
  for (const std::vector<int>& nics : settings.host_nics) {
    for (const int nic : nics) storage.storage_ports.emplace_back(nic);
  }
  if (!storage.storage_ports.empty()) return;
  const int required_port_count = storage.server_count * settings.ports_per_server;
  const int unused_port_count = description.host_count - scenario.cluster.get_nic_count();
  if (unused_port_count < required_port_count) {
    throw InputError(
        settings.origins.get_location("network"),
        std::format("storage needs {} on the compute fabric, but the cluster leaves only {} unused in {}",
                    format_count(required_port_count, "port"), unused_port_count, description.path),
        "name the storage servers with hosts in [storage], lower gpus in [cluster], or write "
        "network = \"separate\"");
  }
  storage.storage_ports = make_nic_range(description.host_count - required_port_count, required_port_count);
}

}  // namespace

Scenario make_storage_network_scenario(const Scenario& scenario) {
  const StorageSettings& storage = scenario.storage;
  Scenario storage_scenario = scenario;
  storage_scenario.faults.clear();
  storage_scenario.network = {.topology = TopologyKind::FatTree,
                              .oversubscription = storage.oversubscription,
                              .placement = scenario.network.placement,
                              .origins = storage.origins};
  Server& server = storage_scenario.cluster.server;
  server.nics_per_node = storage.nics_per_node;
  server.nic_rate = storage.nic_rate;
  server.origins.set_origin("nic_rate", {storage.origins.get_location("nic_rate")});
  return storage_scenario;
}

int count_storage_servers(const Scenario& scenario) {
  return scenario.storage.servers.value_or(divide_round_up(scenario.cluster.gpus, kGpusPerStorageServer));
}

StorageDesign design_storage(const Scenario& scenario, const Fabric& compute_fabric,
                             StorageNetwork network_kind, Warnings& warnings) {
  const StorageSettings& settings = scenario.storage;
  StorageDesign storage{.network_kind = network_kind, .fabric_name = compute_fabric.name};
  storage.server_count = count_storage_servers(scenario);
  storage.aggregate_drive_rate = settings.server_rate * storage.server_count;
  const int port_count = storage.server_count * settings.ports_per_server;
  if (network_kind == StorageNetwork::Separate) {
    const Scenario storage_scenario = make_storage_network_scenario(scenario);
    const Fabric& fabric = find_fabric(scenario, settings.fabric, settings.origins.get_location("fabric"));
    DesignResult full_design =
        design_fabric(add_storage_port_servers(storage_scenario, port_count), fabric, warnings);
    storage.fabric_name = fabric.name;
    storage.network = std::move(full_design.network);
    storage.bill_of_materials = std::move(full_design.bill_of_materials);
    storage.storage_ports = make_nic_range(storage_scenario.cluster.get_nic_count(), port_count);
  } else if (compute_fabric.cube_side || scenario.cluster.get_nic_count() == 0) {
    throw InputError(settings.origins.get_location("network"),
                     compute_fabric.cube_side
                         ? std::format("{} connects only its own chips, so it cannot carry storage traffic",
                                       compute_fabric.name)
                         : "the servers have no NICs on the compute fabric",
                     "write network = \"separate\" in [storage]");
  } else if (scenario.network.imported_topology) {
    storage.network = design_network(scenario, compute_fabric, warnings);
    assign_imported_storage_ports(scenario, storage);
  } else {
    add_storage_ports_to_fabric(scenario, compute_fabric, port_count, storage, warnings);
  }
  storage.tco = economics::compute_cost_of_ownership(storage.bill_of_materials, scenario.cost,
                                                     economics::PriceSample::make_midpoint());
  return storage;
}

void warn_unused_storage_keys(const StorageSettings& storage, Warnings& warnings) {
  const std::vector<const char*> keys =
      storage.network == StorageNetwork::Separate
          ? std::vector{"traffic_class", "hosts"}
          : std::vector{"fabric", "nics_per_node", "nic_rate", "oversubscription"};
  for (const char* key : keys) {
    if (storage.origins.is_user_specified(key)) {
      warnings.add(storage.origins.get_location(key), std::format("{} has no effect: storage.network is {}",
                                                                  key, get_enum_name(storage.network)));
    }
  }
}

}  // namespace fabricast::design
