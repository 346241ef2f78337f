// Builds forwarding tables with the algorithms of OpenSM's routing engines, following its manual and source
// (3.3.23); a test compares the result with OpenSM's. Like OpenSM, they balance route counts and ignore link
// rates.
#pragma once

#include "network/routing/forwarding_tables.hpp"
#include "network/routing/path_search.hpp"

namespace fabricast::network {

/// OpenSM's `updn`: each switch independently assigns its least-used port to each destination, starting with
/// the leaves that have the most NICs.
ForwardingTables build_up_down_tables(const Topology& topology, const SwitchRanks& ranks);

/// OpenSM's `ftree`: each destination gets one main path down from the top tier over the least-used links,
/// and all routes to it ascend to that path. On a full fat tree, the flows of a shift pattern then use
/// disjoint links.
ForwardingTables build_fat_tree_tables(const Topology& topology, const SwitchRanks& ranks);

}  // namespace fabricast::network
