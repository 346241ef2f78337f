#include "workload/traffic/flow_list_source.hpp"

#include <algorithm>

namespace fabricast::workload {

FlowListSource::FlowListSource(const FlowList& list)
    : flow_list_(list), triggers_(list), start_times_(list.flows.size()), durations_(list.flows.size()) {
  for (int index = 0; index < std::ssize(list.flows); ++index) {
    if (!list.flows[index].start_trigger.is_valid()) timed_flow_indices_.push_back(index);
  }
  const auto get_start_time = [&](int index) { return list.flows[index].start_time; };
  if (!std::ranges::is_sorted(timed_flow_indices_, {}, get_start_time))
    std::ranges::stable_sort(timed_flow_indices_, {}, get_start_time);
}

void FlowListSource::start(WorkSubmitter& submitter) { start_due_flows(submitter); }

void FlowListSource::on_complete(RequestId request_id, WorkSubmitter& submitter) {
  const int index = request_id.get_index();
  if (index == std::ssize(flow_list_.flows)) return start_due_flows(submitter);
  durations_[index] = submitter.get_time() - start_times_[index];
  triggers_.on_flow_end(flow_list_.flows[index], [&](int next) { start_flow(next, submitter); });
}

void FlowListSource::start_flow(int index, WorkSubmitter& submitter) {
  const FlowListEntry& flow = flow_list_.flows[index];
  start_times_[index] = submitter.get_time();
  submitter.send_flow({network::NicId(flow.source_host), network::NicId(flow.destination_host), flow.size,
                       flow.priority, static_cast<std::uint64_t>(index) + 1},
                      RequestId(index));
}

void FlowListSource::start_due_flows(WorkSubmitter& submitter) {
  for (; next_timed_index_ < timed_flow_indices_.size(); ++next_timed_index_) {
    const int index = timed_flow_indices_[next_timed_index_];
    const Duration delay = Time(flow_list_.flows[index].start_time) - submitter.get_time();
    if (delay > Duration()) return submitter.set_timer(delay, RequestId(flow_list_.flows.size()));
    start_flow(index, submitter);
  }
}

}  // namespace fabricast::workload
