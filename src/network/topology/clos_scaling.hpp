#pragma once

#include "network/topology/clos_shape.hpp"

namespace fabricast::network {

/// Returns `shape` resized for `server_count` servers, with the same tiers and rails and, up to integer link
/// counts, the same oversubscription. Servers per leaf are divided by `scale_divisor`, subject to
/// kMinScaledLeafPorts. A tier with `group_count` > 1 retains `group_count` > 1, so traffic contends at every
/// tier.
ClosShape scale_down_clos(const ClosShape& shape, int server_count, double scale_divisor);

}  // namespace fabricast::network
