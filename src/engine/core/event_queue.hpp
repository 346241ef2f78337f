#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::engine {

/// Priority queue of events, earliest first. Ties are broken by the lower key, so the order is independent of
/// insertion order. It is a 4-ary heap, which has half the depth of a binary heap.
template <class Key>
class EventQueue {
 public:
  struct Event {
    Time time;
    Key key;

    bool precedes(const Event& other) const {
      return time != other.time ? time < other.time : key < other.key;
    }
  };

  Time get_next_time() const { return heap_.empty() ? Time::infinity() : heap_.front().time; }

  void push(Time time, Key key) {
    ensure(time >= last_pop_time_, "time never runs backwards");
    const Event event{time, key};
    std::size_t index = heap_.size();
    heap_.push_back(event);
    for (; index > 0 && event.precedes(heap_[(index - 1) / 4]); index = (index - 1) / 4)
      heap_[index] = heap_[(index - 1) / 4];
    heap_[index] = event;
  }

  Key pop() {
    const Event first = heap_.front();
    const Event last = heap_.back();
    heap_.pop_back();
    std::size_t index = 0;
    for (std::size_t child = 1; child < heap_.size(); child = 4 * index + 1) {
      const std::size_t end = std::min(child + 4, heap_.size());
      for (std::size_t other = child + 1; other < end; ++other) {
        if (heap_[other].precedes(heap_[child])) child = other;
      }
      if (!heap_[child].precedes(last)) break;
      heap_[index] = heap_[child];
      index = child;
    }
    if (!heap_.empty()) heap_[index] = last;
    last_pop_time_ = first.time;
    return first.key;
  }

 private:
  std::vector<Event> heap_;
  Time last_pop_time_;
};

}  // namespace fabricast::engine
