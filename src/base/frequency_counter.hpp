// Weighted occurrence counts, used to find the most frequent value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace fabricast::inline base {

template <class Item>
class FrequencyCounter {
 public:
  void add(const Item& item, std::int64_t weight = 1) { weights_[item] += weight; }

  /// Returns the item with the largest weight (the greatest item on a tie), or Item() if the counter is
  /// empty.
  Item get_mode() const {
    const auto mode = std::ranges::max_element(
        weights_, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
    return mode == weights_.end() ? Item() : mode->first;
  }
  const std::map<Item, std::int64_t>& get_weights() const { return weights_; }

 private:
  std::map<Item, std::int64_t> weights_;
};

}  // namespace fabricast::inline base
