#pragma once

#include "engine/core/totals.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::sim {

/// Adds to `warnings` for drops in a lossless class, PFC watchdog flushes, and fault recovery or timeouts
/// that take at least half of `run_time`. `exposed_fabric_time` is the part of `run_time` spent waiting for
/// the fabric. Only the recovery warning applies to the flow engine.
void warn_packet_anomalies(const Fabric& fabric, const network::Topology& topology,
                           const engine::NetworkTotals& totals, Duration run_time,
                           Duration exposed_fabric_time, Warnings& warnings);

}  // namespace fabricast::sim
