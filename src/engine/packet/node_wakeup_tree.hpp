// Tournament tree of the next event time of each node that is idle in the next window.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include "base/units.hpp"

namespace fabricast::engine::packet {

class NodeWakeupTree {
 public:
  explicit NodeWakeupTree(int node_count)
      : leaf_count_(std::bit_ceil(static_cast<std::size_t>(node_count) + 1)),
        tree_(2 * leaf_count_, Time::infinity()) {}

  Time get_earliest_time() const { return tree_[1]; }
  Time get_wakeup_time(int node) const { return tree_[leaf_count_ + node]; }

  void set_wakeup_time(int node, Time time) {
    for (std::size_t index = leaf_count_ + node; index > 0 && tree_[index] != time; index /= 2) {
      tree_[index] = time;
      if (index > 1) time = std::min(time, tree_[index ^ 1U]);
    }
  }

  template <class Visitor>
  void for_each_before(Time end_time, Visitor visit) const {
    // Descend into a subtree that has a time before `end_time`; otherwise move to the next subtree on the
    // right.
    for (std::size_t index = 1; index > 0;) {
      if (tree_[index] < end_time && index < leaf_count_) {
        index *= 2;
        continue;
      }
      if (tree_[index] < end_time) visit(static_cast<int>(index - leaf_count_));
      index >>= std::countr_one(index);
      if (index > 0) ++index;
    }
  }

 private:
  std::size_t leaf_count_;
  std::vector<Time> tree_;
};

}  // namespace fabricast::engine::packet
