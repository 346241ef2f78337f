// Selects the slowest flows and breaks down their delay per hop.
#pragma once

#include <vector>

#include "analysis/explain/link_flow_index.hpp"

namespace fabricast::explain {

/// Returns the indices of the kMaxListedSlowFlows longest transfers that cross the fabric, with at most one
/// per kind of collective.
std::vector<int> find_slowest_transfers(const ObservedRun& run);

/// Flow engine only: returns the link at which `transfer` lost the most time, or else its longest-lasting
/// bottleneck; invalid if there is none.
network::LinkId find_bottleneck_link(const engine::TransferRecord& transfer);

/// Returns the connection of `transfer` that traverses its bottleneck link, or else the one with the longest
/// queueing delay.
std::optional<ObservedConnection> find_slowest_connection(const ObservedRun& run, PathResolver& path_resolver,
                                                          const LinkFlowIndex& flow_index, int transfer);

SlowFlow describe_slow_flow(const ObservedRun& run, PathResolver& path_resolver,
                            const ObservedConnection& connection);

}  // namespace fabricast::explain
