// Strongly typed indices, and containers indexed by them.
#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace fabricast::inline base {

template <class Tag>
class Id {
 public:
  /// Constructs an invalid id (index -1).
  constexpr Id() = default;
  template <std::integral Integer>
  constexpr explicit Id(Integer index) : index_(static_cast<std::int32_t>(index)) {}

  constexpr std::int32_t get_index() const { return index_; }
  constexpr bool is_valid() const { return index_ >= 0; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  std::int32_t index_ = -1;
};

/// A vector that can only be indexed by `Key`.
template <class Key, class Item>
class IdVector {
 public:
  IdVector() = default;
  explicit IdVector(std::size_t size, const Item& item = {}) : items_(size, item) {}

  Key add(Item item) {
    items_.push_back(std::move(item));
    return Key(items_.size() - 1);
  }
  Key add_default() {
    items_.emplace_back();
    return Key(items_.size() - 1);
  }
  Item& operator[](Key key) { return items_[key.get_index()]; }
  const Item& operator[](Key key) const { return items_[key.get_index()]; }

  void reserve(std::size_t size) { items_.reserve(size); }
  int size() const { return static_cast<int>(items_.size()); }
  bool empty() const { return items_.empty(); }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::vector<Item> items_;
};

/// An IdVector whose released slots are reused. A reused item is not reset, so it retains its allocations.
template <class Key, class Item>
class SlotPool {
 public:
  Key acquire_slot() {
    if (free_keys_.empty()) return items_.add_default();
    const Key key = free_keys_.back();
    free_keys_.pop_back();
    return key;
  }
  void release_slot(Key key) { free_keys_.push_back(key); }

  Item& operator[](Key key) { return items_[key]; }
  const Item& operator[](Key key) const { return items_[key]; }
  void reserve(std::size_t slot_count) { items_.reserve(slot_count); }
  int get_slot_count() const { return items_.size(); }

 private:
  IdVector<Key, Item> items_;
  std::vector<Key> free_keys_;
};

}  // namespace fabricast::inline base
