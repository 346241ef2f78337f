// Sorts one node's arrivals in one window by time, then port, then kind. The order is total except among
// credits, which commute, so the result does not depend on which thread posted which packet.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/packet/packet_mailbox.hpp"

namespace fabricast::engine::packet {

class ArrivalSorter {
 public:
  /// Maximum window length, limited by the width of the sort key's time offset field.
  static constexpr Duration kMaxWindowLength{(1 << 22) - 1};

  /// Collects and sorts the packets for `node` from `mailboxes`. Packets that arrive at or after `window_end`
  /// are reposted to `deferred`.
  void collect_arrivals(int node, std::span<PacketMailbox* const> mailboxes, Time window_start,
                        Time window_end, PacketMailbox& deferred);

  std::size_t size() const { return packet_count_; }
  Packet& operator[](std::size_t index) const { return *packets_[sort_keys_[index] & kIndexMask]; }

 private:
  static constexpr int kIndexBits = 22;
  static constexpr std::uint64_t kIndexMask = (std::uint64_t{1} << kIndexBits) - 1;
  static constexpr int kTimeShift = kIndexBits + 4 + 16;

  void bucket_sort_by_time(Duration window_length);

  std::size_t packet_count_ = 0;
  std::vector<Packet*> packets_;
  std::vector<std::uint64_t> sort_keys_;
  std::vector<std::uint64_t> scratch_keys_;
  std::vector<std::uint32_t> bucket_offsets_;
};

}  // namespace fabricast::engine::packet
