// Per-thread buffers and counters for one lookahead window.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/telemetry.hpp"
#include "engine/packet/arrival_sorter.hpp"
#include "engine/packet/transport_header_pool.hpp"

namespace fabricast::engine::packet {

/// The completion of one part of a transfer, reported at least one window in advance.
struct CompletionEvent {
  Time time;
  std::int32_t transfer_index = 0;
  /// Queue pair number of a raw flow, used to detect a duplicate final ACK; 0 for a collective.
  std::uint32_t queue_pair_number = 0;
};

/// A queue pair exceeded its retry limit.
struct RetryExceededError {
  Time time;
  network::NicId from;
  network::NicId to;

  auto operator<=>(const RetryExceededError&) const = default;
};

struct alignas(64) WorkerContext {
  explicit WorkerContext(TransportHeaderPool& pool) : header_cache(pool) {}

  PacketMailbox* outgoing_mailbox = nullptr;
  ArrivalSorter arrival_sorter;
  TransportHeaderCache header_cache;

  // Outputs that PacketNetwork collects between windows.
  std::vector<CompletionEvent> completions;
  std::vector<PacketRecord> packet_records;
  std::vector<TracedValue> traced_values;
  std::optional<RetryExceededError> retry_error;

  // Counters that are summed over the threads at the end of the run.
  std::int64_t data_packet_count = 0;
  std::int64_t retransmit_count = 0;
  std::int64_t timeout_count = 0;
  std::int64_t congestion_notification_count = 0;
  DurationHistogram latency_histogram;
  QueueingDelayMap queueing_delays;
};

}  // namespace fabricast::engine::packet
