// Warnings about a fabric's mechanisms: settings without effect, and effects that the flow engine does not
// model.
#pragma once

#include "engine/core/totals.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::sim {

/// Adds a warning to `warnings` for each user-specified key of a mechanism that `fabric` does not use.
void warn_unused_mechanism_keys(const Scenario& scenario, const Fabric& fabric, Warnings& warnings);

/// Adds a warning to `warnings` for each effect that `totals` indicates and the flow engine does not model,
/// such as head-of-line blocking, victim flows and reordering. Does nothing if `totals` came from the packet
/// engine.
void warn_flow_engine_limitations(const Scenario& scenario, const Fabric& fabric,
                                  const engine::NetworkTotals& totals, Warnings& warnings);

/// Adds a warning to `warnings` that contending jobs of one traffic class are subject to head-of-line
/// blocking. Does nothing unless `fabric` is lossless and has no congestion control, so that a full queue
/// blocks its entire class on the upstream links.
void warn_shared_queues(const Fabric& fabric, Warnings& warnings);

}  // namespace fabricast::sim
