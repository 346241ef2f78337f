// Sender of a reliable connection: message segmentation and retransmission. Selective recovery uses
// time-based loss detection from the arrival of a later packet, as RACK does (RFC 8985), so a lost
// retransmission also needs no timeout.
#pragma once

#include <cstdint>

#include "base/prefetch.hpp"
#include "base/ring_buffer.hpp"
#include "network/transport/reliability.hpp"

namespace fabricast::network {

struct Message {
  Bytes size;
  /// `channel_index` and `slot_index` are opaque values of the layer above, carried in each packet.
  std::int32_t channel_index = -1;
  std::int32_t slot_index = 0;
};

struct Segment {
  Psn psn = 0;
  Message message;
  int payload_bytes = 0;
  int wire_bytes = 0;
  bool is_first = false;
  bool is_last = false;
  bool is_retransmission = false;
};

class ReliableSender {
 public:
  void post_message(const Message& message, const ReliabilityConfig& config);

  bool has_data() const { return next_psn_ < end_psn_ || pending_retransmit_count_ > 0; }
  bool is_fully_acknowledged() const { return unacked_psn_ == end_psn_; }
  bool is_awaiting_ack() const { return unacked_psn_ + pending_retransmit_count_ < next_psn_; }
  /// Returns the wire bytes in flight. Under go-back-N every packet counts as full-size.
  Bytes get_in_flight_bytes() const { return in_flight_bytes_; }
  Bytes get_backlog_bytes(const ReliabilityConfig& config) const {
    return Bytes((end_psn_ - next_psn_ + pending_retransmit_count_) * config.get_full_packet_size());
  }

  /// True if take_next_segment() would return the first transmission of a message's first packet.
  bool is_at_message_start(const ReliabilityConfig& config) {
    return pending_retransmit_count_ == 0 && next_psn_ == sent_end_psn_ &&
           make_segment(next_psn_, config).is_first;
  }
  /// Prefetches the memory that take_next_segment() accesses.
  void prefetch_next_segment() const {
    if (!messages_.empty()) prefetch_object(messages_[message_cursor_]);
    if (!send_times_.empty()) prefetch_object(send_times_[send_times_.size()]);
  }
  /// Returns the lost segment with the lowest PSN if `pending_retransmit_count_` is positive, otherwise the
  /// segment at `next_psn_`.
  Segment take_next_segment(Time now, const ReliabilityConfig& config);
  /// Treats all sent packets as acknowledged, for a connection that receives no ACKs.
  void discard_sent_packets(const ReliabilityConfig& config) { advance_cumulative_ack(next_psn_, config); }

  /// Applies the cumulative ACK and SACK bitmap of `ack`, and returns the newly acknowledged bytes.
  Bytes on_ack(const Acknowledgement& ack, Time now, const ReliabilityConfig& config);
  /// Schedules retransmissions for the gap that `ack` reports, triggered by a packet sent at `send_time`.
  /// Must be called after on_ack().
  void on_gap(const Acknowledgement& ack, Time send_time, const ReliabilityConfig& config);
  /// Marks `psn` as lost and returns its wire size. Returns 0 if `psn` is already acknowledged or marked
  /// lost.
  int on_trimmed(Psn psn, const ReliabilityConfig& config);

  /// Returns the start time of the retransmission timer, or Time::infinity() if no packet awaits an ACK.
  Time get_oldest_unacked_time(const ReliabilityConfig& config) const;
  /// Schedules the retransmission of unacknowledged packets sent at or before `cutoff`.
  void expire_unacked_packets(Time cutoff, const ReliabilityConfig& config);

 private:
  struct PostedMessage {
    Message message;
    Psn first_psn = 0;
    Psn end_psn = 0;
  };
  /// Sentinel values in `send_times_`.
  static constexpr Time kArrivedSentinel = Time::infinity();
  static constexpr Time kLostSentinel = Time(Time::infinity().get_elapsed() - Duration(1));

  Segment make_segment(Psn psn, const ReliabilityConfig& config);
  void advance_cumulative_ack(Psn expected_psn, const ReliabilityConfig& config);
  void mark_arrived(Psn psn, const ReliabilityConfig& config);
  int mark_lost(Psn psn, const ReliabilityConfig& config);
  void rewind_to_unacked();

  Psn unacked_psn_ = 0;
  Psn next_psn_ = 0;
  Psn sent_end_psn_ = 0;
  Psn end_psn_ = 0;
  Bytes in_flight_bytes_;
  Bytes acked_bytes_;
  Time last_progress_time_;
  /// Lower bound on the PSNs that await retransmission.
  Psn retransmit_search_psn_ = 0;
  std::int32_t pending_retransmit_count_ = 0;
  /// Index in `messages_` of the most recently segmented message.
  std::int32_t message_cursor_ = 0;
  RingBuffer<PostedMessage> messages_;
  /// Selective recovery only: the last send time of each packet from `unacked_psn_` up to `next_psn_`.
  RingBuffer<Time> send_times_;
};

}  // namespace fabricast::network
