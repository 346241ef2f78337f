#include "network/transport/reliable_receiver.hpp"

#include <algorithm>

namespace fabricast::network {

ReliableReceiver::ReceiveResult ReliableReceiver::on_out_of_order(Psn psn, int wire_bytes, bool ack_requested,
                                                                  const ReliabilityConfig& config) {
  if (has_received(psn)) return {false, Reply::Ack};
  if (!config.is_selective && psn - expected_psn_ > config.reorder_limit) return {false, on_loss()};

  mark_received(psn);
  if (psn == expected_psn_) {
    gap_reported_ = false;
    while (has_received(expected_psn_)) ++expected_psn_;
  }
  ack_pending_ = ack_pending_ || ack_requested;
  const bool gaps_closed = expected_psn_ == end_psn_ && std::exchange(ack_pending_, false);
  const Reply reply = record_received_bytes(wire_bytes, ack_requested || gaps_closed, config);
  return {true,
          config.is_selective && end_psn_ - 1 - expected_psn_ > config.reorder_limit ? Reply::Gap : reply};
}

void ReliableReceiver::mark_received(Psn psn) {
  const Psn stale_block_count = std::min(expected_psn_ / 64 - first_block_index_, bitmap_blocks_.size());
  bitmap_blocks_.pop_front(stale_block_count);
  first_block_index_ = expected_psn_ / 64;
  while (first_block_index_ + bitmap_blocks_.size() <= psn / 64) bitmap_blocks_.push_back(0);
  bitmap_blocks_[psn / 64 - first_block_index_] |= std::uint64_t{1} << (psn % 64);
  end_psn_ = std::max(end_psn_, psn + 1);
}

std::uint64_t ReliableReceiver::get_bitmap_block(Psn index) const {
  return index >= first_block_index_ && index < first_block_index_ + bitmap_blocks_.size()
             ? bitmap_blocks_[index - first_block_index_]
             : 0;
}

Acknowledgement ReliableReceiver::make_acknowledgement(Psn psn) {
  unacknowledged_bytes_ = 0;
  std::uint64_t sack_bitmap = 0;
  if (psn > expected_psn_) {
    const auto bit = static_cast<unsigned>(psn % 64);
    sack_bitmap = get_bitmap_block(psn / 64) << (63 - bit);
    if (bit < 63) sack_bitmap |= get_bitmap_block(psn / 64 - 1) >> (bit + 1);
  }
  return {psn, expected_psn_, sack_bitmap, received_bytes_};
}

}  // namespace fabricast::network
