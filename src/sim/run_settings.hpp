// The settings of one simulation that are not part of its scenario.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "engine/core/observer.hpp"
#include "engine/core/placed_job.hpp"
#include "engine/core/telemetry.hpp"
#include "sim/fault_plan.hpp"
#include "sim/tasks.hpp"

namespace fabricast::sim {

struct RunSettings {
  /// Seeds the ECMP hashes, scattered placement and traffic patterns.
  std::uint64_t seed = 1;
  engine::FreeCommunication zero_cost_scope = engine::FreeCommunication::None;
  ProgressCallback progress;
  EngineKind engine = EngineKind::Flow;
  /// `thread_count`, `trace_config` and `expected_packet_count` apply to the packet engine, whose progress is
  /// the delivered fraction of `expected_packet_count`.
  int thread_count = 1;
  engine::TraceConfig trace_config;
  double expected_packet_count = 0;
  /// Optional: creates an engine that replaces the flow or packet engine.
  std::function<std::unique_ptr<engine::Engine>(const engine::SimulationContext&)> engine_factory;
  /// Initial state of the collectives' connections. With a training, replay or serving job, New is raised to
  /// Idle.
  engine::InitialConnectionState connection_state = engine::InitialConnectionState::New;
  FaultFilter fault_filter;
  /// If true, SimulationResult::recording is filled. `telemetry_focus` and `trace_config` are mutually
  /// exclusive.
  bool records_telemetry = false;
  std::optional<engine::TelemetryFocus> telemetry_focus;
  engine::TelemetryLimits telemetry_limits;
};

}  // namespace fabricast::sim
