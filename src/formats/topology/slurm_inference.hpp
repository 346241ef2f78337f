// Infers the adapters and parallel cables that a Slurm topology tree does not specify.
#pragma once

#include "formats/topology/topology_import.hpp"

namespace fabricast::formats {

/// Returns `slurm_tree` with inferred adapters and cables. Blocks are connected by one root switch. A node's
/// NICs are distributed over the leaves that list it. Each switch's uplink count is its downlink count
/// divided by its tier's entry in `hints.oversubscription`, split evenly among its parents.
DiscoveredTopology infer_slurm_cabling(const DiscoveredTopology& slurm_tree,
                                       const TopologyImportHints& hints);

/// Adds a root switch above the blocks of `slurm_tree`, without inferring adapters or parallel cables.
DiscoveredTopology add_block_root_switch(DiscoveredTopology slurm_tree);

}  // namespace fabricast::formats
