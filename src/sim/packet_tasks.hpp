// Runs a study's packet-level simulations: enforces the memory limit, reports the estimated duration of long
// runs, and allocates threads.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "sim/packet_run_estimate.hpp"

namespace fabricast::sim {

struct PacketTask {
  const Scenario& scenario;
  const Fabric& fabric;
  const design::Network& network;
  PacketRunEstimate estimate;
  /// Runs the simulation. The RunSettings argument has the engine, seed, thread count and progress callback
  /// already set.
  std::function<void(RunSettings)> run_simulation;
};

constexpr std::string_view kFlowEngineAdvice = "The flow engine, which is the default, takes seconds.";

class MemoryLimitError : public InputError {
 public:
  using InputError::InputError;
};

/// Throws MemoryLimitError if `task` needs more than `memory_limit`. run_packet_tasks() performs the same
/// check; calling this function first avoids estimating the remaining tasks if one exceeds the limit.
void validate_task_memory(const PacketTask& task, Bytes memory_limit);

/// Returns how many runs of `task` fit in `memory_limit` concurrently. Throws InputError if none fits.
int compute_max_concurrent_runs(const PacketTask& task, Bytes memory_limit);

/// Runs `tasks` in descending order of estimated packet count. `advice` is appended to the notice that
/// reports an estimated duration of at least EtaEstimator::kMinReportedSeconds.
void run_packet_tasks(std::span<const PacketTask> tasks, const StudyOptions& options,
                      std::string_view advice);

}  // namespace fabricast::sim
