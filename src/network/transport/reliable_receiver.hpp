// Receiver of a reliable connection: packet acceptance and ACK generation. Go-back-N discards packets after a
// gap and sends one NAK per gap, as InfiniBand RC does. Selective recovery accepts every packet and reports
// it in a SACK bitmap, as IRN and Ultra Ethernet do.
#pragma once

#include "base/ring_buffer.hpp"
#include "network/transport/reliability.hpp"

namespace fabricast::network {

class ReliableReceiver {
 public:
  enum class Reply { None, Ack, Gap };
  struct ReceiveResult {
    bool accepted = false;
    Reply reply = Reply::None;
  };

  ReceiveResult on_packet(Psn psn, int wire_bytes, bool ack_requested, const ReliabilityConfig& config) {
    if (psn != expected_psn_ || end_psn_ > expected_psn_)
      return on_out_of_order(psn, wire_bytes, ack_requested, config);
    end_psn_ = ++expected_psn_;
    gap_reported_ = false;
    return {true, record_received_bytes(wire_bytes, ack_requested, config)};
  }
  /// Returns the go-back-N reply to a detected loss: Gap once per gap, then None.
  Reply on_loss() { return std::exchange(gap_reported_, true) ? Reply::None : Reply::Gap; }

  bool has_received(Psn psn) const {
    if (psn < expected_psn_ || psn >= end_psn_) return psn < expected_psn_;
    return ((bitmap_blocks_[psn / 64 - first_block_index_] >> (psn % 64)) & 1U) != 0;
  }
  Psn get_expected_psn() const { return expected_psn_; }
  Acknowledgement make_acknowledgement(Psn psn);

 private:
  ReceiveResult on_out_of_order(Psn psn, int wire_bytes, bool ack_requested, const ReliabilityConfig& config);
  Reply record_received_bytes(int wire_bytes, bool ack_now, const ReliabilityConfig& config) {
    const bool is_first_packet = received_bytes_ == Bytes();
    received_bytes_ += Bytes(wire_bytes);
    unacknowledged_bytes_ += wire_bytes;
    return ack_now || is_first_packet || unacknowledged_bytes_ >= config.ack_interval.count() ? Reply::Ack
                                                                                              : Reply::None;
  }
  void mark_received(Psn psn);
  std::uint64_t get_bitmap_block(Psn index) const;

  Psn expected_psn_ = 0;
  /// One past the highest accepted PSN.
  Psn end_psn_ = 0;
  Bytes received_bytes_;
  int unacknowledged_bytes_ = 0;
  bool gap_reported_ = false;
  /// True if a packet that requested an ACK arrived out of order, so that another ACK is due when all gaps
  /// close.
  bool ack_pending_ = false;
  /// One bit per packet; valid from `expected_psn_` up to `end_psn_`.
  RingBuffer<std::uint64_t> bitmap_blocks_;
  Psn first_block_index_ = 0;
};

}  // namespace fabricast::network
