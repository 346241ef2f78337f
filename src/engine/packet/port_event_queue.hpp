// Sorted queue of the times at which the busy ports of one node become free. Equal-size packets on equal-rate
// links finish in the order in which they started, so a new entry nearly always belongs at the back, or near
// the front for a small packet. A sorted array is therefore faster than a heap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "base/units.hpp"

namespace fabricast::engine::packet {

class PortEventQueue {
 public:
  /// Creates a queue for `port_count` ports, each of which has at most one entry.
  explicit PortEventQueue(int port_count) : entries_(2 * static_cast<std::size_t>(port_count) + 6) {
    entries_[head_index_].time = Time::infinity();
  }

  Time get_next_time() const { return entries_[head_index_].time; }
  int pop() { return entries_[head_index_++].port; }
  template <class Visitor>
  void for_each_port(Visitor visit) const {
    for (std::size_t index = head_index_; index < end_index_; ++index) visit(entries_[index].port);
  }

  /// Inserts after all entries with the same `time`.
  void push(Time time, int port) {
    Entry* const entries = entries_.data();
    if (head_index_ > 1 && head_index_ < end_index_ && time < entries[(head_index_ + end_index_) / 2].time) {
      std::size_t index = --head_index_;
      for (; entries[index + 1].time <= time; ++index) entries[index] = entries[index + 1];
      entries[index] = {time, port};
      return;
    }
    if (end_index_ + 2 > entries_.size()) {
      std::copy(entries + head_index_, entries + end_index_, entries + 1);
      end_index_ -= std::exchange(head_index_, 1) - 1;
    }
    std::size_t index = end_index_;
    entries[++end_index_].time = Time::infinity();
    for (; index > head_index_ && entries[index - 1].time > time; --index)
      entries[index] = entries[index - 1];
    entries[index] = {time, port};
  }

 private:
  struct Entry {
    Time time;
    int port = 0;
  };

  /// Entries sorted by time. The entry at `end_index_` is a sentinel with Time::infinity().
  std::vector<Entry> entries_;
  std::size_t head_index_ = 1;
  std::size_t end_index_ = 1;
};

}  // namespace fabricast::engine::packet
