// One rank's activities as a dependency graph of tasks, without absolute timestamps.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "workload/replay/call_matching.hpp"

namespace fabricast::workload {

/// A task waits for its predecessor on its stream and for its dependencies, then for `delay`, and then runs.
struct TraceTask {
  /// Index of a GPU stream, or of the extra stream that represents the host.
  int stream_index = 0;
  /// The recorded activity; null for a task that represents host time between two launches.
  const Activity* activity = nullptr;
  Duration delay;
  /// Delay in excess of kMaxStartLatency, which has no cause in the trace. It is additional to `delay`.
  Duration unexplained_delay;
  Duration duration;
};

struct TaskGraph {
  /// Tasks in topological order.
  std::vector<TraceTask> tasks;
  /// Pairs of (task, prerequisite), sorted by task.
  std::vector<std::pair<int, int>> dependencies;
  int stream_count = 0;
  /// Recorded start and end times.
  Time start_time;
  Time end_time;
};

/// The numbers of the first and last steps to replay.
struct StepRange {
  int first_step = 0;
  int last_step = 0;
};

/// Builds the graph of a trace format that lists dependencies explicitly.
TaskGraph build_explicit_graph(const RankTrace& rank);

/// Returns, for each call site, whether any rank continued computing before one of its calls had ended.
std::vector<bool> find_asynchronous_sites(const Trace& trace, const CallMatching& matching);

/// Infers the graph of a timeline, or of its `steps`, by the rules in docs/models/replay.md. Every inferred
/// dependency is consistent with the recorded times.
TaskGraph infer_task_graph(const Trace& trace, std::size_t rank, const CallMatching& matching,
                           const std::vector<bool>& is_asynchronous, std::optional<StepRange> steps);

}  // namespace fabricast::workload
