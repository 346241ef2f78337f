// Converts a DiscoveredTopology into a TopologyDescription for simulation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/topology/discovered_topology.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::formats {

/// Scenario values for the properties that the discovered topology does not specify.
struct TopologyImportHints {
  /// Explicit NIC count, which overrides the count inferred from host names.
  std::optional<int> nics_per_server;
  /// Default NIC count of the scenario's server. Unset if the scenario has no servers; each adapter is then
  /// an endpoint.
  std::optional<int> default_nic_count;
  Rate default_link_rate = gigabits_per_second(400);
  std::vector<double> oversubscription;
  /// Glob patterns for the hosts that run jobs; empty to infer the hosts.
  std::vector<std::string> server_name_patterns;
  Location servers_location;
};

struct TopologyImportResult {
  TopologyDescription description;
  /// Index of the discovered cable for each cable of `description`.
  std::vector<int> discovered_cable_indices;
  /// Report sentences that describe inferred values.
  std::vector<std::string> assumptions;
  /// Report sentences that describe omitted elements and indications of incomplete input.
  std::vector<std::string> omissions;
  /// Set if two cables share a port, or if a second connected component has more than half the adapter
  /// bandwidth of the largest.
  std::optional<InputError> ambiguity_error;
};

/// Converts `discovered` so that each cabled adapter port becomes a host. Omits aggregation nodes, routers,
/// self-loops and every connected component except the largest. For a Slurm tree, call infer_slurm_cabling()
/// first to infer its links.
TopologyImportResult import_discovered_topology(const DiscoveredTopology& discovered,
                                                const TopologyImportHints& hints);

/// Returns a unique name per device, without spaces or colons, so that flags and faults can refer to it.
std::vector<std::string> make_unique_device_names(const DiscoveredTopology& discovered);

}  // namespace fabricast::formats
