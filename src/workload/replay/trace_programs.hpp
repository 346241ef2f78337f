// The task graphs of all of a trace's ranks, and the programs that run them.
#pragma once

#include <optional>
#include <vector>

#include "workload/job/program.hpp"
#include "workload/replay/task_graph.hpp"

namespace fabricast::workload {

/// Determines how recorded tasks are converted into operations in a replay.
class ReplayPolicy {
 public:
  virtual ~ReplayPolicy() = default;

  /// Returns the rank count of the replayed job. Recorded ranks at or above that count are excluded.
  virtual int get_rank_count() const = 0;
  virtual Duration get_delay(const TraceTask& task) const { return task.delay + task.unexplained_delay; }
  /// Returns the duration of a task that does not communicate with another rank.
  virtual Duration compute_duration(const TraceTask& task, const MatchedCall* call) = 0;
  /// Returns the communicator set of `group`, or nullopt if its calls are not simulated as communication.
  /// Called once per group.
  virtual std::optional<CommunicatorSet> make_communicator_set(int group) = 0;
  virtual void append_call(const MatchedCall& call, CommunicatorIndex communicator_index, Stream& stream) = 0;
};

class TracePrograms {
 public:
  /// Selects up to `max_step_count` of the last consecutive steps common to all ranks, or the entire trace if
  /// it has no step markers. `trace` and `matching` must outlive this object.
  TracePrograms(const Trace& trace, const CallMatching& matching, int max_step_count);

  /// Returns the number of replayed steps; 1 if the trace has no step markers.
  int get_step_count() const { return step_count_; }
  const std::optional<StepRange>& get_step_range() const { return step_range_; }
  /// Returns the time from the earliest rank's start to the latest rank's end, divided by the step count.
  Duration get_recorded_step_time() const { return (end_time_ - start_time_) / step_count_; }
  /// Both return a fraction of the recorded time, averaged over ranks: compute_idle_fraction() of the GPU
  /// idle time, and compute_unexplained_fraction() of the maximum total `unexplained_delay` of any stream.
  double compute_idle_fraction() const;
  double compute_unexplained_fraction() const;

  /// Builds a job with one rank group per recorded rank.
  Job build_job(ReplayPolicy& policy) const;

 private:
  class RankProgramBuilder;

  const Trace& trace_;
  const CallMatching& matching_;
  std::optional<StepRange> step_range_;
  int step_count_ = 1;
  std::vector<TaskGraph> graphs_;
  /// For each matched call, the number of its members that lie within the step range.
  std::vector<int> in_range_member_counts_;
  /// Start and end times on the first rank's clock.
  Time start_time_ = Time::infinity();
  Time end_time_;
};

/// Returns the numbers of the steps in which every rank launched work, in ascending order.
std::vector<int> find_common_steps(const Trace& trace);

}  // namespace fabricast::workload
