#include "analysis/measure/time_breakdown.hpp"

#include <algorithm>

namespace fabricast::measure {

void GpuTimeBreakdownBuilder::add_activity(const Activity& activity, Duration transfer_time,
                                           bool crosses_fabric) {
  if (activity.kind == ActivityKind::Host) return;
  last_end_time_ = breakdown_.event_count++ == 0 ? activity.end : std::max(last_end_time_, activity.end);
  first_start_time_ = std::min(first_start_time_, activity.start);
  if (activity.kind != ActivityKind::Communication)
    return append_interval(is_compute(activity.kind) ? compute_intervals_ : copy_intervals_, activity.start,
                           activity.end);
  ++breakdown_.comm_kernel_count;
  append_interval(comm_intervals_, activity.start, activity.end);
  const Time transfer_start = activity.start + (activity.get_duration() - transfer_time);
  append_interval(transfer_intervals_, transfer_start, activity.end);
  if (crosses_fabric) append_interval(fabric_intervals_, transfer_start, activity.end);
}

GpuTimeBreakdown GpuTimeBreakdownBuilder::build() {
  if (breakdown_.event_count == 0) return breakdown_;
  for (Intervals* list :
       {&compute_intervals_, &comm_intervals_, &copy_intervals_, &transfer_intervals_, &fabric_intervals_}) {
    if (!std::ranges::is_sorted(*list)) std::ranges::sort(*list);
  }
  breakdown_.time_span = last_end_time_ - first_start_time_;
  breakdown_.compute_time = compute_union_length({&compute_intervals_});
  breakdown_.comm_time = compute_union_length({&comm_intervals_});
  breakdown_.exposed_comm_time =
      compute_union_length({&compute_intervals_, &comm_intervals_}) - breakdown_.compute_time;
  breakdown_.exposed_transfer_time =
      compute_union_length({&compute_intervals_, &transfer_intervals_}) - breakdown_.compute_time;
  breakdown_.exposed_fabric_time =
      compute_union_length({&compute_intervals_, &fabric_intervals_}) - breakdown_.compute_time;
  breakdown_.idle_time =
      breakdown_.time_span - compute_union_length({&compute_intervals_, &comm_intervals_, &copy_intervals_});
  return breakdown_;
}

void GpuTimeBreakdownBuilder::append_interval(Intervals& intervals, Time start, Time end) {
  if (!intervals.empty() && intervals.back().first <= start && start <= intervals.back().second) {
    intervals.back().second = std::max(intervals.back().second, end);
  } else {
    intervals.emplace_back(start, end);
  }
}

Duration GpuTimeBreakdownBuilder::compute_union_length(std::initializer_list<const Intervals*> lists) {
  Intervals merged;
  for (const Intervals* list : lists) {
    const auto appended_begin = merged.insert(merged.end(), list->begin(), list->end());
    std::ranges::inplace_merge(merged, appended_begin);
  }
  if (merged.empty()) return {};
  Duration length;
  Time covered_until = merged.front().first;
  for (const auto& [start, end] : merged) {
    if (end > covered_until) length += end - std::max(start, covered_until);
    covered_until = std::max(covered_until, end);
  }
  return length;
}

}  // namespace fabricast::measure
