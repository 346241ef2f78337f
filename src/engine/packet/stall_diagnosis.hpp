// Diagnoses why a packet network cannot make progress.
#pragma once

#include "engine/packet/packet_network.hpp"

namespace fabricast::engine::packet {

/// Returns an error that names a cycle of blocked queues, or otherwise the queue pair that exceeded its retry
/// limit.
StallError diagnose_stall(const PacketNetwork& network);

}  // namespace fabricast::engine::packet
