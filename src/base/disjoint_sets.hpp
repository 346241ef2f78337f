// Union-find over the integers 0 .. size-1.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace fabricast::inline base {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::ranges::iota(parents_, 0); }

  /// Returns the representative of the set that contains `element`.
  int find_root(int element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return element;
  }
  void merge_sets(int a, int b) {
    const int root = find_root(a);
    parents_[root] = find_root(b);
  }

 private:
  std::vector<int> parents_;
};

}  // namespace fabricast::inline base
