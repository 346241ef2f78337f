// Estimates the recabling needed to expand a network.
#pragma once

#include <cstdint>

#include "network/topology/topology.hpp"

namespace fabricast::network {

/// Counts the cables of `before` that must be unplugged to obtain `after`, in which NIC indices are
/// unchanged. Each old switch is greedily mapped to the same-tier switch that retains the most cables, so the
/// result is an upper bound.
std::int64_t count_cables_to_move(const Topology& before, const Topology& after);

}  // namespace fabricast::network
