// Applies the limits of the kernel network stack to a server's NICs.
#pragma once

#include "scenario/cluster.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::sim {

/// Returns `server` unchanged with kernel bypass. Otherwise GPUDirect is disabled and each NIC's rate is
/// capped by an equal fraction of the network cores, of which half send and half receive.
Server apply_host_limits(const Fabric& fabric, Server server);

}  // namespace fabricast::sim
