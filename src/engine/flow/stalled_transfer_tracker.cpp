#include "engine/flow/stalled_transfer_tracker.hpp"

#include <algorithm>

namespace fabricast::engine {

Time StalledTransferTracker::get_next_check_time(Time now) const {
  Time next = context_.network_state->get_next_event_time();
  for (const StalledTransfer& stalled : stalled_transfers_) next = std::min(next, stalled.retry_time);
  for (const auto& entry : storm_end_times_) {
    if (entry.second > now) next = std::min(next, entry.second);
  }
  return next;
}

bool StalledTransferTracker::apply_link_events(Time now) {
  if (context_.network_state->get_next_event_time() != now) return false;
  const Fabric& fabric = context_.fabric;
  for (const LinkEvent& event : context_.network_state->apply_next_events()) {
    if (!context_.network_state->get_link_state(event.link).has_pause_storm ||
        fabric.flow_control == FlowControl::None) {
      storm_end_times_.erase(event.link);
    } else {
      storm_end_times_.emplace(event.link, fabric.switch_settings.pfc_watchdog_timeout
                                               ? now + *fabric.switch_settings.pfc_watchdog_timeout
                                               : Time::infinity());
    }
  }
  return true;
}

bool StalledTransferTracker::is_pause_storm_spreading(network::LinkId storm_link, Time now) const {
  const auto found = storm_end_times_.find(storm_link);
  return found != storm_end_times_.end() && found->second > now;
}

void StalledTransferTracker::mark_paused_links(const RouteMetrics& route, Time now) {
  for (const auto& [storm_link, link] : route.storm_path_links) {
    if (is_pause_storm_spreading(storm_link, now)) paused_links_.emplace(link.get_index());
  }
}

bool StalledTransferTracker::is_route_blocked(const RouteMetrics& route,
                                              std::span<const ResourceLoad> loads) const {
  return route.disconnected_pair.from.is_valid() ||
         (!paused_links_.empty() && std::ranges::any_of(loads, [&](const ResourceLoad& load) {
           return paused_links_.contains(load.resource);
         }));
}

void StalledTransferTracker::schedule_retry(StalledTransfer& stalled, bool is_disconnected, Time now) const {
  stalled.retry_time = Time::infinity();
  if (stalled.first_loss_time == Time::infinity()) return;
  // While the route is disconnected, no retry can succeed before the next link event.
  const RetryAttempt retry = compute_first_retry(
      context_.fabric.transport, initial_timeout_, stalled.first_loss_time,
      is_disconnected ? std::min(context_.network_state->get_next_event_time(), Time::get_horizon()) : now);
  if (retry.limit_exceeded)
    throw make_retry_exceeded_error(context_, stalled.disconnected_pair.from, stalled.disconnected_pair.to,
                                    retry.time);
  if (retry.time > now) stalled.retry_time = retry.time;
  if (retry.time == now) stalled.first_loss_time = Time::infinity();
}

std::vector<StalledTransferTracker::StalledTransfer> StalledTransferTracker::release_transfers(
    Time now, const std::function<const RouteMetrics&(RouteId)>& get_metrics,
    const FlowResourceGraph& graph) {
  const auto is_awaiting_retry = [](const StalledTransfer& stalled) {
    return stalled.retry_time != Time::infinity() && stalled.has_lost_packets;
  };
  if (std::ranges::any_of(stalled_transfers_, is_awaiting_retry)) recovery_time_ += now - last_release_time_;
  last_release_time_ = now;
  std::vector<StalledTransfer> released;
  for (StalledTransfer& stalled : std::exchange(stalled_transfers_, {})) {
    const RouteMetrics& route = get_metrics(stalled.remaining_spec.route);
    const bool is_disconnected = route.disconnected_pair.from.is_valid();
    if (is_disconnected) {
      stalled.first_loss_time = std::min(stalled.first_loss_time, now);
      stalled.disconnected_pair = route.disconnected_pair;
      stalled.has_lost_packets |= !is_pause_storm_spreading(route.storm_link, now);
      stalled.is_link_down = !route.storm_link.is_valid();
      if (route.storm_link.is_valid() || route.failed_link.is_valid())
        stalled.blocking_link = stalled.is_link_down ? route.failed_link : route.storm_link;
    } else if (!stalled.has_lost_packets) {
      if (!storm_end_times_.empty()) stalled.blocking_link = storm_end_times_.begin()->first;
      stalled.first_loss_time = Time::infinity();
    }
    schedule_retry(stalled, is_disconnected, now);
    (stalled.retry_time != Time::infinity() ||
             is_route_blocked(route, graph.get_loads(stalled.remaining_spec.route))
         ? stalled_transfers_
         : released)
        .push_back(stalled);
  }
  return released;
}

}  // namespace fabricast::engine
