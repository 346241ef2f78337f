// Merges a discovered topology with a scenario, filling the missing values of each from the other.
#pragma once

#include "config/catalog.hpp"
#include "config/raw_config.hpp"
#include "formats/topology/discovered_topology.hpp"
#include "scenario/network.hpp"

namespace fabricast::config {

/// Sets the [cluster] keys in `merged_config` that the topology files determine, and warns about each
/// assumption.
TopologyDescription resolve_discovered_topology(const formats::DiscoveredTopology& discovered,
                                                const NetworkSettings& network, RawConfig& merged_config,
                                                Catalog& catalog, Warnings& warnings);

}  // namespace fabricast::config
