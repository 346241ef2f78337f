#include "engine/packet/reduction_tree_fault_tracker.hpp"

#include <algorithm>

namespace fabricast::engine::packet {

bool ReductionTreeFaultTracker::is_disconnected(const TreeBranch& branch) const {
  const network::Topology& topology = context_.topology;
  // A link in a pause storm drops packets only if `pfc_watchdog_timeout` is set.
  const auto drops_packets = [&](network::LinkId link) {
    const LinkState& state = context_.network_state->get_link_state(link);
    return state.is_down && (!state.has_pause_storm || context_.fabric.switch_settings.pfc_watchdog_timeout);
  };
  for (network::LinkId link = topology.get_uplink(branch.endpoints.from);;) {
    if (!link.is_valid() || drops_packets(link) || drops_packets(topology.get_link(link).reverse))
      return true;
    if (topology.is_nic(topology.get_link(link).to)) return false;
    link = context_.get_tree_link(topology.get_link(link).to, branch.endpoints.to, branch.port);
  }
}

void ReductionTreeFaultTracker::update_transfer(TrackedTransfer& tracked, Time now) const {
  const auto disconnected_branch =
      std::ranges::find_if(tracked.branches, [&](const auto& branch) { return is_disconnected(branch); });
  const bool is_connected = disconnected_branch == tracked.branches.end();
  if (is_connected && !tracked.disconnect_time) return;
  const Time outage_start = tracked.disconnect_time.value_or(now);
  const RetryAttempt retry = compute_first_retry(
      context_.fabric.transport, initial_timeout_, outage_start,
      is_connected ? now : std::min(context_.network_state->get_next_event_time(), Time::get_horizon()));
  if (is_connected) {
    tracked.lost_time += retry.time - outage_start;
    tracked.disconnect_time.reset();
  } else {
    if (retry.limit_exceeded)
      throw make_retry_exceeded_error(context_, disconnected_branch->endpoints.from,
                                      disconnected_branch->endpoints.to, retry.time);
    tracked.disconnect_time = outage_start;
  }
}

void ReductionTreeFaultTracker::track_transfer(TransferId transfer, std::span<const TreeBranch> branches,
                                               Time now) {
  if (branches.empty()) return;
  update_transfer(tracked_transfers_[transfer] = {{branches.begin(), branches.end()}}, now);
}

std::vector<ReductionTreeFaultTracker::DelayedCompletion> ReductionTreeFaultTracker::on_link_events(
    Time now) {
  std::vector<DelayedCompletion> delayed_completions;
  for (auto entry = tracked_transfers_.begin(); entry != tracked_transfers_.end();) {
    TrackedTransfer& tracked = entry->second;
    update_transfer(tracked, now);
    if (tracked.delivery_time && !tracked.disconnect_time) {
      delayed_completions.push_back(
          {entry->first, std::max(now, *tracked.delivery_time + tracked.lost_time)});
      entry = tracked_transfers_.erase(entry);
    } else {
      ++entry;
    }
  }
  return delayed_completions;
}

Time ReductionTreeFaultTracker::resolve_completion_time(TransferId transfer, Time now) {
  const auto found = tracked_transfers_.find(transfer);
  if (found == tracked_transfers_.end()) return now;
  if (found->second.disconnect_time) {
    found->second.delivery_time = now;
    return Time::infinity();
  }
  return now + tracked_transfers_.extract(found).mapped().lost_time;
}

}  // namespace fabricast::engine::packet
