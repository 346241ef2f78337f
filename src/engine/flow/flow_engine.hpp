// The flow engine: max-min fair sharing over the actual paths. See docs/models/flow-engine.md for the model
// and its limits.
#pragma once

#include <memory>

#include "engine/core/congestion_probe.hpp"
#include "engine/core/engine.hpp"
#include "scenario/network.hpp"

namespace fabricast::engine {

class RunRecorder;

/// `probe` must outlive the engine. If it is null, links are shared ideally and no timeouts occur.
std::unique_ptr<Engine> make_flow_engine(const SimulationContext& context, const FlowSettings& settings,
                                         CongestionProbe* probe = nullptr,
                                         InitialConnectionState initial_state = InitialConnectionState::New,
                                         RunRecorder* recorder = nullptr);

}  // namespace fabricast::engine
