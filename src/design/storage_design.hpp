// Designs the storage connectivity: additional ports on the compute fabric, or a separate network.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "design/fabric_design.hpp"

namespace fabricast::design {

struct StorageDesign {
  StorageNetwork network_kind = StorageNetwork::Separate;
  /// `fabric_name` and `network` describe the network that carries storage traffic: the separate network, or
  /// the compute fabric including the storage ports.
  std::string fabric_name;
  NetworkDesign network;
  int server_count = 0;
  std::vector<network::NicId> storage_ports;
  /// Aggregate drive bandwidth of all storage servers.
  Rate aggregate_drive_rate;
  /// Parts required in addition to the compute fabric without storage. Storage servers are not priced.
  economics::BillOfMaterials bill_of_materials;
  /// Incremental cost of rebuilding the compute fabric with the storage ports; set only if the switch count
  /// changes and the cost exceeds the ports' prorated fraction of the existing fabric. `bill_of_materials`
  /// then holds that prorated fraction, which applies to a cluster initially sized with those ports.
  std::optional<Usd> rebuild_cost;
  /// Total cost of ownership at the midpoint of each price range.
  economics::TotalCostOfOwnership tco;
};

/// Returns the scenario for a separate storage network: the same servers with their storage NICs.
Scenario make_storage_network_scenario(const Scenario& scenario);

StorageDesign design_storage(const Scenario& scenario, const Fabric& compute_fabric,
                             StorageNetwork network_kind, Warnings& warnings);

/// Appends a warning to `warnings` for each user-specified [storage] key that has no effect with
/// `storage.network`.
void warn_unused_storage_keys(const StorageSettings& storage, Warnings& warnings);

/// Returns `scenario.storage.servers` if set, otherwise the GPU count divided by kGpusPerStorageServer,
/// rounded up.
int count_storage_servers(const Scenario& scenario);

}  // namespace fabricast::design
