// The simulation main loop: runs workload sources to completion on one engine. It owns the clock, the timers
// and the job executors.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/core/engine.hpp"
#include "engine/core/job_executor.hpp"

namespace fabricast::engine {

struct SourceResult {
  /// Time at which the source's last request completed.
  Time finish_time;
  bool crossed_fabric = false;
  /// Totals of the jobs that the source launched, excluding collectives that were folded into compute.
  std::vector<CommunicatorSetTotals> communicator_sets;
};

class RunRecorder;

struct DriverOptions {
  FreeCommunication free_communication = FreeCommunication::None;
  /// Called every kEventsPerProgressReport events with the completed fraction of the submitted work.
  std::function<void(double)> on_progress;
  /// Default traffic class of each source. A missing entry or -1 selects the fabric's data class.
  std::vector<int> source_traffic_classes;
  std::vector<Straggler> stragglers;
  /// Telemetry recorder, or null. If it is set, the engine must use the same recorder.
  RunRecorder* recorder = nullptr;
};

/// Returns one result per source. Throws StallError, listing the blocked streams, if the work cannot finish.
std::vector<SourceResult> run_sources(std::span<workload::WorkSource* const> sources, Engine& engine,
                                      const network::RankPlacement& placement,
                                      workload::CollectivePlanner& planner,
                                      const DriverOptions& options = {});

}  // namespace fabricast::engine
