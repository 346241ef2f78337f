// Factory for the packet engine, which simulates every packet, queue, credit, pause, ECN mark and
// retransmission.
#pragma once

#include <memory>

#include "engine/core/engine.hpp"
#include "engine/packet/packet_options.hpp"

namespace fabricast::engine {

std::unique_ptr<Engine> make_packet_engine(const SimulationContext& context, const PacketOptions& options);

}  // namespace fabricast::engine
