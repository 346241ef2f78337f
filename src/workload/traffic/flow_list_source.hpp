// Replays a list of flows according to their start times and triggers.
#pragma once

#include <vector>

#include "scenario/flow_list.hpp"
#include "workload/traffic/traffic.hpp"

namespace fabricast::workload {

/// Host h of `list` is NIC h of the network. `list` must outlive the source.
class FlowListSource final : public FlowSource {
 public:
  explicit FlowListSource(const FlowList& list);

  void start(WorkSubmitter& submitter) override;
  void on_complete(RequestId request_id, WorkSubmitter& submitter) override;
  const std::vector<Duration>& get_flow_completion_times() const override { return durations_; }

 private:
  void start_flow(int index, WorkSubmitter& submitter);
  /// Starts the flows whose start time has passed, and sets a single timer for the next flow.
  void start_due_flows(WorkSubmitter& submitter);

  const FlowList& flow_list_;
  TriggerTracker triggers_;
  /// Indices of the flows that have no trigger, sorted by start time.
  std::vector<int> timed_flow_indices_;
  std::size_t next_timed_index_ = 0;
  std::vector<Time> start_times_;
  std::vector<Duration> durations_;
};

}  // namespace fabricast::workload
