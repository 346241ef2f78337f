#include "engine/packet/arrival_sorter.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace fabricast::engine::packet {
namespace {

constexpr std::size_t kMaxInsertionSortSize = 16;
/// Maximum number of keys per bucket for insertion sort; std::sort is used if a bucket has more.
constexpr std::uint32_t kMaxArrivalBucketSize = 192;

void insertion_sort_keys(std::uint64_t* keys, std::size_t count) {
  for (std::size_t i = 1; i < count; ++i) {
    const std::uint64_t key = keys[i];
    std::size_t at = i;
    if (keys[at - 1] < key) continue;
    for (; at > 0 && keys[at - 1] > key; --at) keys[at] = keys[at - 1];
    keys[at] = key;
  }
}

}  // namespace

void ArrivalSorter::collect_arrivals(int node, std::span<PacketMailbox* const> mailboxes, Time window_start,
                                     Time window_end, PacketMailbox& deferred) {
  std::size_t count = 0;
  for (PacketMailbox* mailbox : mailboxes) {
    mailbox->collect_packets(node, [&](Packet* batch, int batch_size) {
      if (count + batch_size > packets_.size()) {
        ensure(count + batch_size <= kIndexMask, "a window's arrivals at one node fit their keys");
        packets_.resize(2 * (count + batch_size));
        sort_keys_.resize(packets_.size());
        scratch_keys_.resize(packets_.size());
      }
      std::uint64_t* const keys = sort_keys_.data();
      Packet** const packets = packets_.data();
      for (Packet* packet = batch; packet != batch + batch_size; ++packet) {
        if (packet->arrival_time >= window_end) {
          deferred.post_packet(node, *packet);
          continue;
        }
        const std::uint64_t kind_rank = packet->is_link_level() ? packet->traffic_class : 8;
        keys[count] = static_cast<std::uint64_t>((packet->arrival_time - window_start).count())
                          << kTimeShift |
                      std::uint64_t{packet->port} << (kIndexBits + 4) | kind_rank << kIndexBits | count;
        packets[count++] = packet;
      }
    });
  }
  packet_count_ = count;
  if (count < 2) return;
  if (count > kMaxInsertionSortSize) bucket_sort_by_time(window_end - window_start);
  insertion_sort_keys(sort_keys_.data(), count);
}

/// Counting-sorts `sort_keys_` by time into about 2 x `packet_count_` buckets, which leaves them nearly
/// sorted for insertion_sort_keys().
[[gnu::noinline]] void ArrivalSorter::bucket_sort_by_time(Duration window_length) {
  const auto window_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(window_length.count())));
  const int shift = std::max(0, window_bits - static_cast<int>(std::bit_width(packet_count_)) - 1);
  bucket_offsets_.assign(static_cast<std::size_t>(window_length.count() >> shift) + 1, 0);
  std::uint32_t* const buckets = bucket_offsets_.data();
  const std::span<const std::uint64_t> keys(sort_keys_.data(), packet_count_);
  const int key_shift = kTimeShift + shift;

  std::uint32_t max_bucket_size = 0;
  for (const std::uint64_t key : keys)
    max_bucket_size = std::max(max_bucket_size, ++buckets[key >> key_shift]);
  if (max_bucket_size > kMaxArrivalBucketSize)
    return std::sort(sort_keys_.begin(), sort_keys_.begin() + std::ssize(keys));
  std::uint32_t offset = 0;
  for (std::uint32_t& bucket : bucket_offsets_) offset += std::exchange(bucket, offset);
  std::uint64_t* const sorted_keys = scratch_keys_.data();
  for (const std::uint64_t key : keys) sorted_keys[buckets[key >> key_shift]++] = key;
  sort_keys_.swap(scratch_keys_);
}

}  // namespace fabricast::engine::packet
