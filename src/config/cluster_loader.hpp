// Builds a validated Cluster from [cluster].
#pragma once

#include "config/catalog.hpp"
#include "scenario/cluster.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::config {

/// GPU assumed for the hosts of a topology file if [cluster] names none.
constexpr const char* kDefaultGpuName = "h100";

/// True if `section` sets any key other than gpus and nic_rate.
bool has_server_keys(const Section& section);

/// Builds the cluster from `section`. If `description` is not null, its first hosts become the cluster's
/// NICs, with `description->host_rate` as the NIC rate, and `section` may be empty.
Cluster build_cluster(Section section, const TopologyDescription* description, Catalog& catalog,
                      Warnings& warnings);

}  // namespace fabricast::config
