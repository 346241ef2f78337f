// The registry of network shapes.
#pragma once

#include <variant>

#include "design/clos_network.hpp"
#include "design/dragonfly_network.hpp"
#include "design/imported_network.hpp"
#include "design/ocs_torus_network.hpp"
#include "design/torus_network.hpp"

namespace fabricast::design {

/// To add a topology, add a SelectableShape alternative to NetworkShape and an enumerator to TopologyKind. A
/// request that no SelectableShape accepts becomes a ClosNetwork.
using NetworkShape =
    std::variant<ClosNetwork, DragonflyNetwork, TorusNetwork, OcsTorusNetwork, ImportedNetwork>;

}  // namespace fabricast::design
