#pragma once

#include <cstddef>

namespace fabricast::inline base {

/// Prefetches every cache line of `item`. The empty asm statement prevents GCC from eliminating calls to a
/// function that only prefetches.
template <class Item>
inline void prefetch_object(const Item& item) {
  for (std::size_t offset = 0; offset < sizeof(Item); offset += 64)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&item) + offset);
  asm volatile("");
}

}  // namespace fabricast::inline base
