// Observer interface for per-packet and congestion control traces, which are streamed in time order. Results
// hold only totals.
#pragma once

#include <cstdint>
#include <string_view>

#include "network/routing/routes.hpp"

namespace fabricast::engine {

enum class PacketKind : std::uint8_t {
  Data,
  /// A data packet whose payload a switch removed.
  Trimmed,
  Ack,
  /// Reports a trimmed packet.
  Nack,
  /// A RoCE CNP or an InfiniBand BECN.
  CongestionNotification,
  /// A credit grant from the receiver.
  Grant,
  /// In-network reduction traffic, towards and from the root switch.
  ReduceUp,
  ReduceDown,
  // Link-level frames, which are not forwarded.
  Pause,
  Resume,
  Credit,
};

/// A packet at the start of its transmission on `link`.
struct PacketRecord {
  Time time;
  network::LinkId link;
  PacketKind kind = PacketKind::Data;
  int traffic_class = 0;
  /// Size on the wire, including the preamble and inter-frame gap.
  Bytes wire_size;
  /// For a Credit frame, which uses no link time: the credits returned, and the buffer's capacity in credits.
  int returned_credits = 0;
  int buffer_credits = 0;

  // The remaining fields are unset for link-level frames. For reduction packets, one of `from` and `to` is
  // unset.
  network::NicId from;
  network::NicId to;
  /// Queue pair number, starting at 1 and equal at both ends.
  std::uint32_t queue_pair_number = 0;
  network::FlowLabel flow_label = 0;
  /// Number of switches that the packet has traversed.
  int hop_count = 0;
  /// Sequence number of the data packet, or of the packet that an Ack or Nack refers to.
  std::int64_t psn = 0;
  /// In an Ack: all packets with a lower PSN have arrived.
  std::int64_t expected_psn = 0;
  Bytes payload_size;
  Bytes message_size;
  bool is_first_in_message = false;
  bool is_last_in_message = false;
  bool ack_requested = false;
  /// In a data packet: the ECN or FECN mark. In an Ack: the echo of that mark.
  bool is_ecn_marked = false;
  /// True for an Ack that reports a sequence gap (a NAK).
  bool reports_gap = false;
};

struct TracedValue {
  Time time;
  network::NicId from;
  network::NicId to;
  std::uint32_t queue_pair_number = 0;
  /// Variable name including its unit, such as "window_bytes".
  std::string_view variable_name;
  double value = 0;
};

/// Receives trace records. Its callbacks are never invoked concurrently.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Called before any other callback. The topology stays valid for the entire run.
  virtual void on_start(const network::Topology& /*topology*/) {}
  virtual void on_packet(const PacketRecord& /*packet*/) {}
  virtual void on_value(const TracedValue& /*value*/) {}
};

/// Selects the link and NIC to trace. A null `packet_observer` or `value_observer` disables that trace.
struct TraceConfig {
  /// Receives the packets on `link` and on its reverse direction.
  Observer* packet_observer = nullptr;
  network::LinkId link;
  /// Receives the congestion control state of every sender on `nic` at each ACK, congestion notification and
  /// loss.
  Observer* value_observer = nullptr;
  network::NicId nic;
};

}  // namespace fabricast::engine
