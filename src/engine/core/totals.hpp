// Counters that an engine accumulates over a run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "network/topology/topology.hpp"

namespace fabricast::engine {

/// Counters of one directed link, or their sum over all links.
struct LinkCounters {
  /// Packets dropped by buffer overflow, the PFC watchdog or corruption.
  std::int64_t drop_count = 0;
  std::int64_t corrupted_packet_count = 0;
  /// Drops in a PFC lossless class because the headroom was exhausted.
  std::int64_t headroom_drop_count = 0;
  /// Corrupted packets retransmitted by link-level retry.
  std::int64_t link_retry_count = 0;
  std::int64_t trim_count = 0;
  std::int64_t ecn_mark_count = 0;
  /// Number of PFC pause frames that the link's sender received.
  std::int64_t pause_count = 0;
  /// Number of times that the link's sender was blocked by a lack of credits with a packet queued.
  std::int64_t credit_stall_count = 0;
  std::int64_t watchdog_flush_count = 0;

  LinkCounters& operator+=(const LinkCounters& other) {
    drop_count += other.drop_count;
    corrupted_packet_count += other.corrupted_packet_count;
    headroom_drop_count += other.headroom_drop_count;
    link_retry_count += other.link_retry_count;
    trim_count += other.trim_count;
    ecn_mark_count += other.ecn_mark_count;
    pause_count += other.pause_count;
    credit_stall_count += other.credit_stall_count;
    watchdog_flush_count += other.watchdog_flush_count;
    return *this;
  }
  bool operator==(const LinkCounters&) const = default;
};

struct LinkTotals : LinkCounters {
  network::LinkId link;
  /// Bytes transmitted, including headers.
  Bytes sent_bytes;
  /// Fraction of the run spent transmitting.
  double utilization = 0;
  /// Egress queue at the link's sender. The maximum is over individual classes; the mean is over the run's
  /// duration.
  Bytes max_queue_depth;
  Bytes mean_queue_depth;
  /// Time spent paused or without credits, summed over traffic classes.
  Duration blocked_time;

  bool operator==(const LinkTotals&) const = default;
};

struct PacketTotals : LinkCounters {
  /// Delivered data packets, excluding duplicates.
  std::int64_t data_packet_count = 0;
  std::int64_t retransmit_count = 0;
  std::int64_t timeout_count = 0;
  /// A sender's retransmission timeout before backoff.
  Duration initial_timeout;
  /// Number of CNPs or BECNs sent.
  std::int64_t congestion_notification_count = 0;
  /// NIC-to-NIC latency of data packets, accurate to 1%.
  Duration latency_median;
  Duration latency_p99;
  Duration latency_p999;
  /// Links that carried traffic, in topology order.
  std::vector<LinkTotals> links;

  bool operator==(const PacketTotals&) const = default;
};

struct NetworkTotals {
  /// Payload delivered over the fabric. It is a double because one step of a large cluster can exceed 2^63
  /// bytes.
  double payload_bytes = 0;
  /// The part of `payload_bytes` that traversed a switch above the leaf tier.
  double spine_bytes = 0;
  /// Flow engine only: PFC pauses would spread from a bottleneck, and the engine does not model the resulting
  /// victim flows.
  bool victim_flows_likely = false;
  /// Flow engine only: time during which any transfer waited for rerouting or a retry after a link failure.
  Duration recovery_time;
  /// Packet counters and latencies. Packet engine only.
  std::optional<PacketTotals> packets;

  bool operator==(const NetworkTotals&) const = default;
};

}  // namespace fabricast::engine
