#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "engine/core/observer.hpp"

namespace fabricast::engine {

class RunRecorder;

struct PacketOptions {
  /// Maximum number of worker threads. Results are independent of it.
  int thread_count = 1;
  /// Minimum time from a collective's last packet to its completion, which is the library's launch latency.
  /// It bounds the window length.
  Duration min_tail_latency = microseconds(1);
  /// Number of windows into which each lookahead window is divided. Results are independent of it.
  int window_subdivisions = 1;
  /// Minimum packet count for a window to run in parallel. Below it, the synchronization overhead exceeds the
  /// speedup.
  std::size_t min_parallel_packets = 4000;
  /// If true, CongestionState::warm_up() is called on each new queue pair, as if it had been used and then
  /// idle.
  bool has_warm_connections = false;
  TraceConfig trace_config;
  /// Called every kWindowsPerProgressReport windows with the cumulative number of delivered data packets.
  std::function<void(std::int64_t)> on_progress;
  /// Telemetry recorder, or null. A recorder with a TelemetryFocus cannot be combined with `trace_config`.
  RunRecorder* recorder = nullptr;
};

}  // namespace fabricast::engine
