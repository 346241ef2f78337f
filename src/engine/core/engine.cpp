#include "engine/core/engine.hpp"

#include <format>

#include "base/quantity_format.hpp"

namespace fabricast::engine {

StallError make_retry_exceeded_error(const SimulationContext& context, network::NicId from, network::NicId to,
                                     Time failure_time) {
  const TransportSettings& transport = context.fabric.transport;
  return network::make_no_route_error(
      context.topology, from, to,
      std::format(": the connection failed at {}, with no ACK after {} retries of {}{}",
                  format_quantity(failure_time.get_elapsed()), transport.max_retries,
                  format_quantity(transport.timeout_limit),
                  context.network_state != nullptr
                      ? ""
                      : "\n  fix: lower network.loss, or raise the fabric's retries or timeout_limit"));
}

}  // namespace fabricast::engine
