// Models the delay that a link failure adds to an in-network reduction.
//
// Each hop of a tree is a reliable connection whose retransmissions are not simulated. Instead the entire
// collective stalls, as in the flow engine, until routes reconnect its members and then until its senders'
// next retry. Its packets continue on the original tree, which approximates the repaired one.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/engine.hpp"

namespace fabricast::engine::packet {

/// The path from one tree member, through one port of its NIC, to the tree's anchor member.
struct TreeBranch {
  NicPair endpoints;
  int port = 0;
};

class ReductionTreeFaultTracker {
 public:
  struct DelayedCompletion {
    TransferId transfer;
    Time end_time;
  };

  /// `initial_timeout` is the senders' retransmission timeout before backoff.
  ReductionTreeFaultTracker(const SimulationContext& context, Duration initial_timeout)
      : context_(context), initial_timeout_(initial_timeout) {}

  /// Starts tracking `transfer`. Like on_link_events(), throws StallError if a collective stays disconnected
  /// beyond its retry limit.
  void track_transfer(TransferId transfer, std::span<const TreeBranch> branches, Time now);
  /// Call after link events. Returns the transfers that were waiting for reconnection, each with its new
  /// `end_time`.
  std::vector<DelayedCompletion> on_link_events(Time now);
  /// Call when all packets of `transfer` are delivered. Returns `now`, a later time at which to call again,
  /// or Time::infinity() while the tree is disconnected.
  Time resolve_completion_time(TransferId transfer, Time now);

 private:
  struct TrackedTransfer {
    std::vector<TreeBranch> branches;
    std::optional<Time> disconnect_time;
    std::optional<Time> delivery_time;
    Duration lost_time;
  };

  bool is_disconnected(const TreeBranch& branch) const;
  void update_transfer(TrackedTransfer& tracked, Time now) const;

  const SimulationContext& context_;
  Duration initial_timeout_;
  std::map<TransferId, TrackedTransfer> tracked_transfers_;
};

}  // namespace fabricast::engine::packet
