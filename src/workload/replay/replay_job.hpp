// Converts a trace into a job for a given cluster: compute is replayed as recorded and communication is
// simulated.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scenario/trace_job.hpp"
#include "workload/job/program.hpp"

namespace fabricast::workload {

/// The information that a result reports about a job derived from a trace.
struct ReplayMetadata {
  /// Description of the replayed steps for reports, such as "3 steps of rank0.json".
  std::string description;
  /// Number of steps that the job runs. Times are reported per step.
  int step_count = 1;
  std::optional<Duration> recorded_step_time;
  /// True if the GPU count and model are the recorded ones, so that simulated and recorded step times should
  /// agree.
  bool matches_recorded_hardware = false;
  /// Tokens per step of the entire job, if the scenario specifies them.
  std::optional<double> tokens_per_step;
  std::vector<std::string> assumptions;
  /// Reason why a comparison based on the replayed job cannot be decisive; empty if there is none.
  std::string validity_warning;
};

struct ReplayJob {
  Job job;
  ReplayMetadata metadata;
};

class TracePrograms;
/// Callback that returns the step time with the recorded transfer times. The caller supplies it because it
/// requires an engine's driver.
using RecordedStepSimulator = std::function<Duration(const TracePrograms&)>;

/// If `simulate_recorded_step` is set, also checks that the trace's dependencies reproduce the recorded step
/// time.
ReplayJob build_replay(const TraceSpec& spec, const Origins& origins, const Cluster& cluster, int gpu_count,
                       Warnings& warnings, const RecordedStepSimulator& simulate_recorded_step = {});

}  // namespace fabricast::workload
