// Configuration and ACK format shared by the two ends of a reliable connection.
#pragma once

#include <cstdint>

#include "base/units.hpp"

namespace fabricast::network {

/// Packet sequence number. Unlike a hardware PSN, it does not wrap.
using Psn = std::int64_t;

struct ReliabilityConfig {
  /// True for selective recovery, false for go-back-N.
  bool is_selective = false;
  /// Number of later packets that may arrive before a missing packet is declared lost.
  int reorder_limit = 0;
  /// Transmission time of `reorder_limit` packets.
  Duration reorder_time;
  Bytes ack_interval;

  int mtu = 4096;
  int header_size = 0;
  int first_header_size = 0;
  int last_header_size = 0;
  int payload_alignment = 1;

  int get_full_packet_size() const { return mtu + header_size; }
};

struct Acknowledgement {
  /// PSN of the packet that triggered the ACK.
  Psn psn = 0;
  /// Cumulative ACK: all packets before `expected_psn` have arrived.
  Psn expected_psn = 0;
  /// Arrival bits of the 64 packets ending at `psn`, which is the most significant bit.
  std::uint64_t sack_bitmap = 0;
  /// Cumulative wire bytes of all accepted packets.
  Bytes received_bytes;
};

}  // namespace fabricast::network
