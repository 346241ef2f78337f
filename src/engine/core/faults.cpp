#include "engine/core/faults.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace fabricast::engine {

NetworkState::NetworkState(const network::Topology& topology, const network::Routes& baseline_routes,
                           std::vector<LinkEvent> events)
    : routes_(topology, baseline_routes),
      events_(std::move(events)),
      link_states_(topology.get_links().size()) {
  std::ranges::stable_sort(events_, {}, &LinkEvent::time);
}

std::span<const LinkEvent> NetworkState::apply_next_events() {
  const std::size_t first_index = next_event_index_;
  for (const Time now = get_next_event_time();
       next_event_index_ < events_.size() && events_[next_event_index_].time == now; ++next_event_index_) {
    const LinkEvent& event = events_[next_event_index_];
    if (event.is_start) {
      active_events_.emplace(event.link, event);
    } else {
      const auto [begin, end] = active_events_.equal_range(event.link);
      const auto start_event = std::find_if(begin, end, [&](const auto& entry) {
        return entry.second.kind == event.kind && entry.second.value == event.value;
      });
      ensure(start_event != end, "a fault begins before it ends");
      active_events_.erase(start_event);
    }
    update_link_state(event.link);
  }
  return std::span(events_).subspan(first_index, next_event_index_ - first_index);
}

void NetworkState::update_link_state(network::LinkId link) {
  using enum LinkEvent::Kind;
  LinkState& state = link_states_[link] = {};
  bool is_withdrawn = false;
  for (auto [entry, end] = active_events_.equal_range(link); entry != end; ++entry) {
    const LinkEvent& event = entry->second;
    state.is_down |= event.kind == Down || event.kind == PauseStorm;
    state.has_pause_storm |= event.kind == PauseStorm;
    is_withdrawn |= event.kind == Withdrawn;
    if (event.kind == Slow) state.slowdown = std::max(state.slowdown, event.value);
    if (event.kind == BitErrors) state.bit_error_rate = std::max(state.bit_error_rate, event.value);
  }
  routes_.set_link_withdrawn(link, is_withdrawn);
}

RetryAttempt compute_first_retry(const TransportSettings& transport, Duration first_timeout,
                                 Time last_ack_time, Time earliest_time) {
  Duration timeout = std::min(first_timeout, transport.timeout_limit);
  Time retry_time = last_ack_time;
  for (int timeout_count = 1, retry_count = 0;; ++timeout_count) {
    retry_time = retry_time + timeout;
    if (timeout == transport.timeout_limit && ++retry_count > transport.max_retries)
      return {retry_time, true};
    if (retry_time >= earliest_time) return {retry_time};
    if (timeout_count > transport.retries_before_backoff)
      timeout = std::min(timeout * 2, transport.timeout_limit);
  }
}

Time Straggler::compute_end_time(Time start, Duration work) const {
  if (start >= end_time || start + work <= start_time) return start + work;
  const Time slowdown_start = std::max(start, start_time);
  const Duration remaining_work = work - (slowdown_start - start);
  if (remaining_work * slowdown <= end_time - slowdown_start)
    return slowdown_start + remaining_work * slowdown;
  return end_time + (remaining_work - (end_time - slowdown_start) / slowdown);
}

}  // namespace fabricast::engine
