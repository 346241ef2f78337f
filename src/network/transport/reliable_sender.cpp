#include "network/transport/reliable_sender.hpp"

#include <algorithm>
#include <bit>

namespace fabricast::network {

void ReliableSender::post_message(const Message& message, const ReliabilityConfig& config) {
  const Psn packet_count = std::max<Psn>(1, divide_round_up<Psn>(message.size.count(), config.mtu));
  messages_.push_back({message, end_psn_, end_psn_ + packet_count});
  end_psn_ += packet_count;
}

Segment ReliableSender::make_segment(Psn psn, const ReliabilityConfig& config) {
  while (psn >= messages_[message_cursor_].end_psn) ++message_cursor_;
  while (psn < messages_[message_cursor_].first_psn) --message_cursor_;
  const PostedMessage& posted = messages_[message_cursor_];
  Segment segment{psn,
                  posted.message,
                  config.mtu,
                  config.get_full_packet_size(),
                  psn == posted.first_psn,
                  psn + 1 == posted.end_psn};
  if (segment.is_last) {
    segment.payload_bytes =
        static_cast<int>(posted.message.size.count() - (psn - posted.first_psn) * config.mtu);
    segment.wire_bytes =
        divide_round_up(segment.payload_bytes, config.payload_alignment) * config.payload_alignment +
        config.header_size + config.last_header_size;
  }
  if (segment.is_first) segment.wire_bytes += config.first_header_size;
  return segment;
}

Segment ReliableSender::take_next_segment(Time now, const ReliabilityConfig& config) {
  Psn psn = next_psn_;
  if (pending_retransmit_count_ > 0) {
    psn = std::max(retransmit_search_psn_, unacked_psn_);
    while (send_times_[psn - unacked_psn_] != kLostSentinel) ++psn;
    send_times_[psn - unacked_psn_] = now;
    retransmit_search_psn_ = psn + 1;
    --pending_retransmit_count_;
  } else {
    if (next_psn_ == unacked_psn_) last_progress_time_ = now;
    if (config.is_selective) send_times_.push_back(now);
    ++next_psn_;
  }
  Segment segment = make_segment(psn, config);
  segment.is_retransmission = psn < sent_end_psn_;
  sent_end_psn_ = std::max(sent_end_psn_, next_psn_);
  in_flight_bytes_ += Bytes(config.is_selective ? segment.wire_bytes : config.get_full_packet_size());
  return segment;
}

Bytes ReliableSender::on_ack(const Acknowledgement& ack, Time now, const ReliabilityConfig& config) {
  const Bytes newly_acked = std::max(Bytes(), ack.received_bytes - acked_bytes_);
  acked_bytes_ += newly_acked;
  if (ack.expected_psn > unacked_psn_) {
    advance_cumulative_ack(ack.expected_psn, config);
    last_progress_time_ = now;
  }
  if (!config.is_selective) return newly_acked;

  // `newly_acked` derives from the cumulative `ack.received_bytes`, so it includes packets that no SACK
  // bitmap has reported.
  in_flight_bytes_ -= newly_acked;
  const Psn bitmap_base_psn = ack.psn - 63;
  const Psn stale_bit_count = std::max<Psn>(unacked_psn_ - bitmap_base_psn, 0);
  for (std::uint64_t bits = stale_bit_count < 64 ? ack.sack_bitmap >> stale_bit_count << stale_bit_count : 0;
       bits != 0; bits &= bits - 1)
    mark_arrived(bitmap_base_psn + std::countr_zero(bits), config);
  return newly_acked;
}

void ReliableSender::advance_cumulative_ack(Psn expected_psn, const ReliabilityConfig& config) {
  if (config.is_selective) {
    for (Psn psn = unacked_psn_; psn < expected_psn && pending_retransmit_count_ > 0; ++psn)
      mark_arrived(psn, config);
    send_times_.pop_front(expected_psn - unacked_psn_);
  } else {
    next_psn_ = std::max(next_psn_, expected_psn);
    in_flight_bytes_ = Bytes((next_psn_ - expected_psn) * config.get_full_packet_size());
  }
  unacked_psn_ = expected_psn;
  while (!messages_.empty() && messages_.front().end_psn <= unacked_psn_) {
    messages_.pop_front();
    message_cursor_ = std::max(0, message_cursor_ - 1);
  }
}

void ReliableSender::mark_arrived(Psn psn, const ReliabilityConfig& config) {
  if (std::exchange(send_times_[psn - unacked_psn_], kArrivedSentinel) != kLostSentinel) return;
  --pending_retransmit_count_;
  // Adds the packet's size back to `in_flight_bytes_`, because both mark_lost() and on_ack() subtract it.
  in_flight_bytes_ += Bytes(make_segment(psn, config).wire_bytes);
}

int ReliableSender::mark_lost(Psn psn, const ReliabilityConfig& config) {
  send_times_[psn - unacked_psn_] = kLostSentinel;
  retransmit_search_psn_ = pending_retransmit_count_++ == 0 ? psn : std::min(retransmit_search_psn_, psn);
  const int size = make_segment(psn, config).wire_bytes;
  in_flight_bytes_ -= Bytes(size);
  return size;
}

void ReliableSender::rewind_to_unacked() {
  next_psn_ = unacked_psn_;
  in_flight_bytes_ = Bytes();
}

void ReliableSender::on_gap(const Acknowledgement& ack, Time send_time, const ReliabilityConfig& config) {
  if (!config.is_selective) {
    if (ack.expected_psn == unacked_psn_) rewind_to_unacked();
    return;
  }
  for (Psn psn = unacked_psn_; psn < ack.psn - config.reorder_limit; ++psn) {
    const Time last_send_time = send_times_[psn - unacked_psn_];
    if (last_send_time < send_time && send_time - last_send_time >= config.reorder_time)
      mark_lost(psn, config);
  }
}

int ReliableSender::on_trimmed(Psn psn, const ReliabilityConfig& config) {
  return psn >= unacked_psn_ && send_times_[psn - unacked_psn_] < kLostSentinel ? mark_lost(psn, config) : 0;
}

Time ReliableSender::get_oldest_unacked_time(const ReliabilityConfig& config) const {
  if (!config.is_selective) return is_awaiting_ack() ? last_progress_time_ : Time::infinity();
  Time oldest = kLostSentinel;
  for (std::int64_t i = 0; i < send_times_.size(); ++i) oldest = std::min(oldest, send_times_[i]);
  return oldest == kLostSentinel ? Time::infinity() : oldest;
}

void ReliableSender::expire_unacked_packets(Time cutoff, const ReliabilityConfig& config) {
  if (!config.is_selective) return rewind_to_unacked();
  for (Psn psn = unacked_psn_; psn < next_psn_; ++psn) {
    if (send_times_[psn - unacked_psn_] <= cutoff) mark_lost(psn, config);
  }
}

}  // namespace fabricast::network
