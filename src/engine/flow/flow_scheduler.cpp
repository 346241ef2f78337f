#include "engine/flow/flow_scheduler.hpp"

#include <algorithm>
#include <bit>

#include "engine/flow/flow_telemetry_collector.hpp"

namespace fabricast::engine {

void FlowScheduler::start_flow(const FlowSpec& spec, TransferId transfer) {
  if (spec.work_bytes <= 0) return completions_.push(now_ + spec.min_duration + spec.tail_latency, transfer);
  const Rate paced_rate(spec.work_bytes / std::max(to_seconds(spec.min_duration), 1e-12));
  const Rate peak_rate = std::min(graph_.get_uncontended_rate(spec.route), paced_rate);
  const ActiveFlowId id = graph_.add_flow(spec.route, peak_rate);
  while (flow_progress_.size() < graph_.get_flow_slot_count()) flow_progress_.add({});
  flow_progress_[id] = {.transfer = transfer,
                        .work_bytes = spec.work_bytes,
                        .remaining_bytes = spec.work_bytes,
                        .source_rate = spec.source_rate.count(),
                        .uncontended_rate = graph_.get_uncontended_rate(spec.route).count(),
                        .paced_rate = paced_rate.count(),
                        .profile = spec.profile,
                        .last_update_time = now_,
                        .tail_latency = spec.tail_latency};
  if (admit_flow(id, spec.traffic_class)) {
    set_rate(id, peak_rate.count());
  } else {
    request_solve(id);
  }
}

bool FlowScheduler::admit_flow(ActiveFlowId id, int traffic_class) {
  if (!first_traffic_class_) first_traffic_class_ = traffic_class;
  if (!multi_class_solver_ && class_allocator_ && traffic_class != *first_traffic_class_) {
    multi_class_solver_.emplace(graph_, *class_allocator_, tolerance_,
                                sender_resources_.first_intra_server_index);
    for (int index = 0; index < flow_progress_.size(); ++index) {
      const ActiveFlowId other(index);
      if (other == id || !flow_progress_[other].transfer.is_valid()) continue;
      multi_class_solver_->admit_flow(other, *first_traffic_class_);
      request_solve(other);
    }
  }
  return multi_class_solver_ ? multi_class_solver_->admit_flow(id, traffic_class) : solver_.admit_flow(id);
}

void FlowScheduler::collect_unblocked_flows(ActiveFlowId departing_flow) {
  multi_class_solver_ ? multi_class_solver_->collect_unblocked_flows(departing_flow, unblocked_flows_)
                      : solver_.collect_unblocked_flows(departing_flow, unblocked_flows_);
}

std::vector<std::pair<TransferId, double>> FlowScheduler::stop_all_flows() {
  std::vector<std::pair<TransferId, double>> stopped;
  for (int index = 0; index < flow_progress_.size(); ++index) {
    const ActiveFlowId id(index);
    FlowProgress& flow = flow_progress_[id];
    if (!flow.transfer.is_valid()) continue;
    if (flow.rate > 0) update_progress(id);
    stopped.emplace_back(flow.transfer, std::max(flow.remaining_bytes, 0.0) / flow.work_bytes);
    collect_unblocked_flows(id);
    graph_.remove_flow(id);
    flow = {};
  }
  due_flows_.clear();
  return stopped;
}

Time FlowScheduler::advance_time(Time time_limit, std::vector<TransferId>& completed) {
  const std::size_t initial_count = completed.size();
  for (;;) {
    while (wakeups_.get_next_time() == now_) on_wakeup(wakeups_.pop());
    while (completions_.get_next_time() == now_) completed.push_back(completions_.pop());
    // The caller may start more flows at `now_`, so solving is deferred until time advances.
    if (completed.size() > initial_count || now_ == time_limit) return now_;
    if (!due_flows_.empty()) solve_due_flows();
    now_ = std::min({time_limit, wakeups_.get_next_time(), completions_.get_next_time()});
    if (now_ > Time::get_horizon()) return now_;
  }
}

void FlowScheduler::on_wakeup(ActiveFlowId id) {
  FlowProgress& flow = flow_progress_[id];
  if (flow.wakeup_time != now_) return;
  flow.wakeup_time = Time::infinity();
  if (flow.send_end_time <= now_) return finish_flow(id);
  if (flow.next_solve_time <= now_) {
    due_flows_.push_back(id);
  } else {
    schedule_wakeup(id);
  }
}

void FlowScheduler::finish_flow(ActiveFlowId id) {
  FlowProgress& flow = flow_progress_[id];
  update_progress(id);
  completions_.push(now_ + flow.tail_latency, std::exchange(flow.transfer, {}));
  flow.next_solve_time = flow.send_end_time = Time::infinity();
  unblocked_flows_.clear();
  collect_unblocked_flows(id);
  graph_.remove_flow(id);
  for (const ActiveFlowId other : unblocked_flows_) request_solve(other);
}

void FlowScheduler::solve_due_flows() {
  std::erase_if(due_flows_, [&](ActiveFlowId id) {
    if (flow_progress_[id].next_solve_time > now_) return true;
    if (flow_progress_[id].rate == 0 || multi_class_solver_ || !solver_.is_still_bottlenecked(id))
      return false;
    set_rate(id, flow_progress_[id].rate);
    return true;
  });
  unblocked_flows_.clear();
  for (const ActiveFlowId id : multi_class_solver_
                                   ? multi_class_solver_->solve_rates(due_flows_, unblocked_flows_)
                                   : solver_.solve_rates(due_flows_, unblocked_flows_))
    set_rate(id, graph_.get_rate(id));
  due_flows_.clear();
  for (const ActiveFlowId id : unblocked_flows_) request_solve(id);
}

void FlowScheduler::set_rate(ActiveFlowId id, double rate) {
  FlowProgress& flow = flow_progress_[id];
  flow.next_solve_time = Time::infinity();
  flow.last_solve_time = now_;
  if (rate != flow.rate) {
    if (flow.rate > 0) update_progress(id);
    flow.rate = rate;
    flow.probe_result = estimate_efficiency(id, rate);
    flow.send_end_time = std::max(
        now_, flow.last_update_time + seconds(flow.remaining_bytes / (rate * flow.probe_result.efficiency)));
    if (telemetry_collector_ != nullptr) {
      telemetry_collector_->set_allocation(
          id, {flow.transfer, rate, flow.probe_result.efficiency, flow.paced_rate, flow.source_rate,
               multi_class_solver_ ? ResourceId() : solver_.get_bottleneck(id)});
    }
  }
  schedule_wakeup(id);
}

void FlowScheduler::update_progress(ActiveFlowId id) {
  FlowProgress& flow = flow_progress_[id];
  if (telemetry_collector_ != nullptr) telemetry_collector_->record_progress(id, flow.last_update_time, now_);
  const double elapsed_seconds = to_seconds(now_ - std::exchange(flow.last_update_time, now_));
  flow.remaining_bytes -= flow.rate * flow.probe_result.efficiency * elapsed_seconds;
  if (flow.profile.is_valid()) probed_flow_seconds_ += elapsed_seconds;
  if (flow.probe_result.spreads_congestion) congestion_spreading_seconds_ += elapsed_seconds;
}

/// Returns efficiency 1 without a probe if `source_rate` is below `overload_threshold`, because a
/// sender-limited flow builds no switch queue.
ProbeResult FlowScheduler::estimate_efficiency(ActiveFlowId id, double rate) {
  const FlowProgress& flow = flow_progress_[id];
  if (!flow.profile.is_valid()) return {};
  // Each traffic class has a separate queue, so divide `rate` by `class_fraction` to count only the queue
  // pairs of the flow's class.
  const double class_fraction = multi_class_solver_ ? multi_class_solver_->get_class_fraction(id) : 1;
  const double fair_rate = rate < graph_.get_peak_rate(id) ? rate / class_fraction : flow.uncontended_rate;
  const double overload_threshold = fair_rate * congestion_model_->get_min_overload_ratio();
  double source_rate = flow.source_rate;
  if (source_rate < overload_threshold) return {};
  for (const auto& membership : graph_.get_memberships(id)) {
    if (sender_resources_.contains(graph_.get_contended_resource(membership.contended_resource_id).resource))
      source_rate = std::min(source_rate, rate + graph_.get_spare_capacity(membership.contended_resource_id) /
                                                     membership.weight);
  }
  return source_rate < overload_threshold
             ? ProbeResult()
             : congestion_model_->estimate_efficiency(flow.profile, fair_rate, source_rate, flow.paced_rate);
}

void FlowScheduler::request_solve(ActiveFlowId id) {
  FlowProgress& flow = flow_progress_[id];
  if (flow.next_solve_time == Time::infinity()) {
    // With `multi_class_solver_`, use the peak rate, because the current rate of a starved class
    // overestimates the flow's duration.
    const double reference_rate =
        flow.rate > 0 && !multi_class_solver_ ? flow.rate : graph_.get_peak_rate(id);
    const Duration max_delay = seconds(tolerance_ * flow.work_bytes / reference_rate);
    const auto time_quantum =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(max_delay.count()) | 1U));
    // If `tolerance_` > 0, flows could unblock each other indefinitely, so a flow solved at `now_` is
    // deferred to the next `time_quantum`.
    const bool was_just_solved = tolerance_ > 0 && flow.last_solve_time == now_;
    flow.next_solve_time = Time(
        Duration((now_.get_elapsed().count() + time_quantum - (was_just_solved ? 0 : 1)) & -time_quantum));
    schedule_wakeup(id);
  }
}

void FlowScheduler::schedule_wakeup(ActiveFlowId id) {
  FlowProgress& flow = flow_progress_[id];
  // Only move `wakeup_time` earlier. on_wakeup() reschedules an early wakeup, which is cheaper than updating
  // its entry in `wakeups_`.
  if (const Time next = std::min(flow.send_end_time, flow.next_solve_time); next < flow.wakeup_time) {
    flow.wakeup_time = next;
    wakeups_.push(next, id);
  }
}

}  // namespace fabricast::engine
