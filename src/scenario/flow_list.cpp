#include "scenario/flow_list.hpp"

#include <algorithm>
#include <numeric>

namespace fabricast::inline scenario {

Duration FlowList::find_earliest_start() const {
  Duration first = kMaxFlowStartTime;
  for (const FlowListEntry& flow : flows) {
    if (!flow.start_trigger.is_valid()) first = std::min(first, flow.start_time);
  }
  return first;
}

TriggerTracker::TriggerTracker(const FlowList& list)
    : flow_list_(list), activation_counts_(list.triggers.size()), waiting_offsets_(list.triggers.size() + 1) {
  for (const FlowListEntry& flow : list.flows) {
    if (flow.start_trigger.is_valid()) ++waiting_offsets_[flow.start_trigger.get_index()];
  }
  std::partial_sum(waiting_offsets_.begin(), waiting_offsets_.end(), waiting_offsets_.begin());
  waiting_flows_.resize(waiting_offsets_.back());
  for (auto index = static_cast<int>(list.flows.size()); index-- > 0;) {
    const TriggerId trigger = list.flows[index].start_trigger;
    if (trigger.is_valid()) waiting_flows_[--waiting_offsets_[trigger.get_index()]] = index;
  }
}

std::span<const int> TriggerTracker::activate_trigger(TriggerId trigger) {
  const int first = waiting_offsets_[trigger.get_index()];
  const int waiting_count = waiting_offsets_[trigger.get_index() + 1] - first;
  const std::span<const int> flows = std::span(waiting_flows_).subspan(first, waiting_count);
  const int activation_number = ++activation_counts_[trigger];
  if (flow_list_.triggers[trigger].is_multishot)
    return activation_number <= waiting_count ? flows.subspan(activation_number - 1, 1) : flows.first(0);
  return activation_number == flow_list_.triggers[trigger].activation_threshold ? flows : flows.first(0);
}

}  // namespace fabricast::inline scenario
