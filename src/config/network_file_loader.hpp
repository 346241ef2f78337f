// Reads the topology and flow files that a scenario references and reconciles them with its other sections.
#pragma once

#include "config/catalog.hpp"
#include "config/raw_config.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::config {

/// Reads the topology files of `network`, which was loaded from `merged_config`. Adds the discovered server
/// properties to [cluster] in `merged_config`.
void load_topology_description(NetworkSettings& network, RawConfig& merged_config, Catalog& catalog,
                               Warnings& warnings);

/// Reads the job's flow file if it has one; otherwise requires a pattern and a size.
void load_traffic(JobSpec& job, const Section& section, const Scenario& scenario, Warnings& warnings);

}  // namespace fabricast::config
