#include "sim/host_limits.hpp"

#include <algorithm>

namespace fabricast::sim {
namespace {

constexpr Rate kNoHostLimit(1e18);

}  // namespace

Server apply_host_limits(const Fabric& fabric, Server server) {
  const HostStack& host = fabric.host_stack;
  if (host.kernel_bypass || server.nics_per_node == 0) return server;
  const Rate payload_rate = host.core_rate * host.network_core_count / (2 * server.nics_per_node);
  server.nic_rate =
      std::min(server.nic_rate, payload_rate * ((fabric.mtu + fabric.header_size) / fabric.mtu));
  server.gpudirect = false;
  // If the total NIC rate is at most `host_staging_rate`, set that rate to kNoHostLimit so that messages are
  // not serialized on host memory.
  if (server.nic_rate * server.nics_per_node <= server.host_staging_rate)
    server.host_staging_rate = kNoHostLimit;
  return server;
}

}  // namespace fabricast::sim
