// Allocator for transport headers. Its memory use is proportional to the peak number of packets in flight.
#pragma once

#include <mutex>
#include <vector>

#include "engine/packet/packet.hpp"

namespace fabricast::engine::packet {

/// Header storage shared by all threads. Threads acquire and release batches of kBatchSize headers, because a
/// header can be allocated on one thread and freed on another.
class TransportHeaderPool {
 public:
  static constexpr std::size_t kBatchSize = 1024;

  explicit TransportHeaderPool(std::size_t extension_bytes)
      : header_stride_(1 + divide_round_up(extension_bytes, sizeof(TransportHeader))) {}

  void acquire_batch(std::vector<TransportHeader*>& free_list) {
    const std::scoped_lock lock(mutex_);
    if (free_headers_.empty()) {
      std::vector<TransportHeader>& block = blocks_.emplace_back(kBatchSize * header_stride_);
      for (std::size_t i = kBatchSize; i > 0; --i) free_headers_.push_back(&block[(i - 1) * header_stride_]);
    }
    move_batch(free_headers_, free_list);
  }
  void release_batch(std::vector<TransportHeader*>& free_list) {
    const std::scoped_lock lock(mutex_);
    move_batch(free_list, free_headers_);
  }

 private:
  static void move_batch(std::vector<TransportHeader*>& from, std::vector<TransportHeader*>& to) {
    to.insert(to.end(), from.end() - kBatchSize, from.end());
    from.resize(from.size() - kBatchSize);
  }

  std::size_t header_stride_;
  std::mutex mutex_;
  std::vector<std::vector<TransportHeader>> blocks_;
  std::vector<TransportHeader*> free_headers_;
};

/// Per-thread free list backed by a TransportHeaderPool.
class TransportHeaderCache {
 public:
  explicit TransportHeaderCache(TransportHeaderPool& pool) : pool_(pool) {}

  /// The returned header is not cleared and holds the contents of its previous use.
  TransportHeader* acquire_header() {
    if (free_list_.empty()) pool_.acquire_batch(free_list_);
    TransportHeader* header = free_list_.back();
    free_list_.pop_back();
    return header;
  }
  void release_header(TransportHeader* header) {
    free_list_.push_back(header);
    if (free_list_.size() >= 4 * TransportHeaderPool::kBatchSize) pool_.release_batch(free_list_);
  }

 private:
  TransportHeaderPool& pool_;
  std::vector<TransportHeader*> free_list_;
};

}  // namespace fabricast::engine::packet
