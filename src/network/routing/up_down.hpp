// Ranks the switches of an arbitrary graph so that up*/down* paths connect all NICs with high throughput.
#pragma once

#include "network/routing/path_search.hpp"

namespace fabricast::network {

/// True if no cable connects two switches of the same tier.
bool is_strictly_tiered(const Topology& topology);

/// Returns ranks by tier if is_strictly_tiered(topology) and those ranks connect all NICs. Otherwise also
/// evaluates ranks by distance from each candidate root, which are valid for any connected graph, and returns
/// the ranks with the lowest maximum link load.
SwitchRanks compute_up_down_ranks(const Topology& topology);

/// Returns the fraction of NIC pairs whose up*/down* paths are longer than their shortest paths.
double compute_detour_fraction(const Topology& topology, const SwitchRanks& ranks);

}  // namespace fabricast::network
