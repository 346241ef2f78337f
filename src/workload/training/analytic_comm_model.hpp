// Analytic transfer times for ranking parallelism configurations. They model the servers' links but not the
// fabric.
#pragma once

#include "scenario/cluster.hpp"
#include "workload/training/roofline.hpp"

namespace fabricast::workload {

/// Estimates a collective among `member_count` ranks spaced `stride` apart.
Seconds estimate_collective_time(const Server& server, Collective kind, double bytes, int member_count,
                                 int stride);
/// Estimates a dispatch or a combine; `bytes` is the size of one GPU's tokens.
Seconds estimate_token_exchange_time(const Server& server, const TokenRouting& routing, double bytes,
                                     int member_count, int stride);

}  // namespace fabricast::workload
