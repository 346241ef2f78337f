// Flows imported from a file, each started at a fixed time or by the completion of other flows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/id.hpp"
#include "base/units.hpp"

namespace fabricast::inline scenario {

constexpr int kMaxFlows = 1 << 22;
constexpr Duration kMaxFlowStartTime = seconds(1e6);

using TriggerId = Id<struct TriggerTag>;

struct FlowListEntry {
  /// Zero-based source and destination host indices.
  int source_host = 0;
  int destination_host = 0;
  Bytes size;
  /// Start time of the flow; ignored if `start_trigger` is valid.
  Duration start_time;
  TriggerId start_trigger;
  /// Triggers activated when the flow completes.
  TriggerId end_trigger;
  TriggerId second_end_trigger;
  /// A traffic class, or -1 for the fabric's data class.
  int priority = -1;
  int line_number = 0;
};

struct Trigger {
  /// If true, each activation starts the next waiting flow. If false, all waiting flows start when the
  /// activation count reaches `activation_threshold`.
  bool is_multishot = false;
  int activation_threshold = 1;
};

struct FlowList {
  std::string path;
  /// Name of the file format, such as "htsim connection matrix".
  std::string format_name;
  std::vector<FlowListEntry> flows;
  IdVector<TriggerId, Trigger> triggers;
  /// True while `source_host` and `destination_host` in `flows` hold ns-3 node numbers, which include
  /// switches. The scenario loader converts them to host indices.
  bool uses_node_numbers = false;

  Duration find_earliest_start() const;
};

/// Trigger state for one run of a FlowList, which must outlive this object.
class TriggerTracker {
 public:
  explicit TriggerTracker(const FlowList& list);

  /// Calls `start_flow` with the index of each flow that the completion of `flow` triggers.
  template <class Start>
  void on_flow_end(const FlowListEntry& flow, Start start_flow) {
    for (const TriggerId trigger : {flow.end_trigger, flow.second_end_trigger}) {
      if (!trigger.is_valid()) continue;
      for (const int index : activate_trigger(trigger)) start_flow(index);
    }
  }
  int get_activation_count(TriggerId trigger) const { return activation_counts_[trigger]; }

 private:
  std::span<const int> activate_trigger(TriggerId trigger);

  const FlowList& flow_list_;
  IdVector<TriggerId, int> activation_counts_;
  /// `waiting_flows_` holds flow indices grouped by start trigger; `waiting_offsets_` holds the offset of
  /// each trigger's group.
  std::vector<int> waiting_flows_;
  std::vector<int> waiting_offsets_;
};

}  // namespace fabricast::inline scenario
