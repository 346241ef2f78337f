// Tracks the transfers that a fault has stalled.
//
// A transfer that crosses a failed link stalls until the link is withdrawn from routing or recovers, and then
// until its senders' next retry. A transfer that shares a link with traffic to a NIC in a pause storm stalls
// until the storm ends or the PFC watchdog fires. A collective stalls in its entirety.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/flow/flow_scheduler.hpp"
#include "engine/flow/route_builder.hpp"

namespace fabricast::engine {

class StalledTransferTracker {
 public:
  struct StalledTransfer {
    TransferId transfer;
    /// The remaining work of the transfer.
    FlowSpec remaining_spec;
    Time first_loss_time = Time::infinity();
    Time retry_time = Time::infinity();
    NicPair disconnected_pair;
    /// False if only PFC pauses have stalled the transfer.
    bool has_lost_packets = false;
    /// For telemetry: the failed link, or the link into the NIC in a pause storm.
    network::LinkId blocking_link;
    bool is_link_down = false;
  };

  /// `initial_timeout` is the senders' retransmission timeout before backoff.
  StalledTransferTracker(const SimulationContext& context, Duration initial_timeout)
      : context_(context), initial_timeout_(initial_timeout) {}

  /// Returns the next time at which the stalled transfers must be reevaluated.
  Time get_next_check_time(Time now) const;
  /// Applies the link events scheduled at `now`. Returns true if there were any.
  bool apply_link_events(Time now);

  void add_transfer(TransferId transfer, const FlowSpec& spec) {
    stalled_transfers_.push_back({transfer, spec});
  }
  const std::vector<StalledTransfer>& get_stalled_transfers() const { return stalled_transfers_; }

  /// Returns the time during which any transfer has waited for rerouting or for a retry.
  Duration get_recovery_time() const { return recovery_time_; }

  void clear_paused_links() { paused_links_.clear(); }
  /// Marks the links that are paused by the traffic of `route` to NICs in a pause storm.
  void mark_paused_links(const RouteMetrics& route, Time now);
  bool is_route_blocked(const RouteMetrics& route, std::span<const ResourceLoad> loads) const;

  /// Removes and returns the transfers that can resume. Throws StallError if a transfer exceeds its retry
  /// limit.
  std::vector<StalledTransfer> release_transfers(
      Time now, const std::function<const RouteMetrics&(RouteId)>& get_metrics,
      const FlowResourceGraph& graph);

 private:
  void schedule_retry(StalledTransfer& stalled, bool is_disconnected, Time now) const;

  bool is_pause_storm_spreading(network::LinkId storm_link, Time now) const;

  const SimulationContext& context_;
  Duration initial_timeout_;
  std::vector<StalledTransfer> stalled_transfers_;
  Duration recovery_time_;
  Time last_release_time_;
  /// Time at which each pause storm stops spreading, keyed by the link into its NIC.
  std::map<network::LinkId, Time> storm_end_times_;
  std::set<ResourceId> paused_links_;
};

}  // namespace fabricast::engine
