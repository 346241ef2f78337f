// Interface through which the flow engine measures the effect of congestion and flow control on a shared
// link. It is implemented with small packet engine runs, on which the flow engine has no direct dependency.
#pragma once

#include <compare>
#include <optional>

#include "base/units.hpp"

namespace fabricast::engine {

/// The collective library's messaging behavior on one queue pair.
struct MessageWindowParams {
  Bytes message_size;
  /// Maximum number of messages outstanding at the receiver.
  int window_size = 1;
  /// Time from the receiver's clear-to-send until the message is posted to the NIC.
  Duration posting_delay;

  auto operator<=>(const MessageWindowParams&) const = default;
};

/// Parameters of a probe: identical queue pairs that start simultaneously, share one switch port and have the
/// network's maximum RTT.
struct ProbeKey {
  int queue_pair_count = 2;
  /// Maximum offered load divided by the port's capacity.
  double overload_ratio = 2;
  /// Average paced load divided by the port's capacity; unset if pacing does not limit the load. Packet
  /// bursts can still queue at the port.
  std::optional<double> pacing_ratio;
  Bytes bytes_per_queue_pair;
  /// Messaging parameters of the collective library; unset for raw flows.
  std::optional<MessageWindowParams> message_window;
  /// True if the connections start in the warmed-up congestion control state (used, then idle); false if they
  /// are new.
  bool is_warm = false;
  /// Idle time since the connections completed an identical transfer; unset if there was none.
  std::optional<Duration> idle_gap;

  auto operator<=>(const ProbeKey&) const = default;
};

struct ProbeResult {
  /// Completion time under ideal sharing divided by that of the last queue pair. At most 1.
  double efficiency = 1;
  /// True if the switch paused its senders, which would also block traffic to other destinations.
  bool spreads_congestion = false;
};

class CongestionProbe {
 public:
  virtual ~CongestionProbe() = default;

  virtual ProbeResult run_probe(const ProbeKey& key) = 0;
  /// Returns a sender's initial retransmission timeout.
  virtual Duration get_timeout() const = 0;
};

}  // namespace fabricast::engine
