#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace fabricast::inline base {

/// Growable circular queue. Unlike std::deque, it allocates no memory before the first push_back(), because a
/// simulation may create millions of instances.
template <class Item>
class RingBuffer {
 public:
  bool empty() const { return size_ == 0; }
  std::int64_t size() const { return size_; }
  /// Returns the item at offset `index` from the front.
  Item& operator[](std::int64_t index) { return items_[(head_index_ + index) & index_mask_]; }
  const Item& operator[](std::int64_t index) const { return items_[(head_index_ + index) & index_mask_]; }
  Item& front() { return (*this)[0]; }
  const Item& front() const { return (*this)[0]; }

  void push_back(const Item& item) {
    if (size_ > index_mask_) grow_capacity();
    (*this)[size_++] = item;
  }
  void pop_front(std::int64_t count = 1) {
    head_index_ = static_cast<std::int32_t>((head_index_ + count) & index_mask_);
    size_ -= static_cast<std::int32_t>(count);
  }
  void clear() { size_ = 0; }

 private:
  void grow_capacity() {
    std::vector<Item> resized(items_.empty() ? (sizeof(Item) > 16 ? 1 : 16) : 2 * items_.size());
    for (std::int32_t i = 0; i < size_; ++i) resized[i] = std::move((*this)[i]);
    items_ = std::move(resized);
    head_index_ = 0;
    index_mask_ = static_cast<std::int32_t>(items_.size()) - 1;
  }

  std::vector<Item> items_;
  std::int32_t head_index_ = 0;
  std::int32_t size_ = 0;
  std::int32_t index_mask_ = -1;
};

}  // namespace fabricast::inline base
