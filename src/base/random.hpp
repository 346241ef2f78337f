// Deterministic random streams, one per entity. Distributions are implemented here because the standard
// library's results differ between implementations.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <utility>

namespace fabricast::inline base {

/// The SplitMix64 finalizer (Steele, Lea and Flood, 2014), which has full avalanche.
constexpr std::uint64_t mix_bits(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebULL;
  return value ^ (value >> 31U);
}

constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15ULL;

template <class... Integers>
constexpr std::uint64_t hash_integers(Integers... values) {
  std::uint64_t hash = 0;
  ((hash = mix_bits(hash + kGoldenGamma + static_cast<std::uint64_t>(values))), ...);
  return hash;
}

/// Maps a well-mixed `hash` uniformly onto 0 .. count-1.
constexpr int reduce_hash(std::uint64_t hash, int count) {
  return static_cast<int>(((hash >> 32U) * static_cast<std::uint64_t>(count)) >> 32U);
}

class Random {
 public:
  /// Streams with a different `purpose` or `entity` are independent, regardless of the order of their use.
  Random(std::uint64_t seed, std::string_view purpose, std::uint64_t entity = 0)
      : state_(hash_integers(seed, entity)) {
    for (const char character : purpose)
      state_ = hash_integers(state_, static_cast<unsigned char>(character));
  }

  std::uint64_t generate_uint64() { return mix_bits(state_ += kGoldenGamma); }
  int sample_index(int count) { return reduce_hash(generate_uint64(), count); }
  /// Returns a uniform sample in [0, 1).
  double sample_uniform() { return static_cast<double>(generate_uint64() >> 11U) * 0x1p-53; }
  /// Returns a standard normal sample (Box-Muller transform).
  double sample_normal() {
    const double radius = std::sqrt(-2 * std::log(1 - sample_uniform()));
    return radius * std::cos(2 * std::numbers::pi * sample_uniform());
  }

  template <class Item>
  void shuffle(std::span<Item> items) {
    for (auto size = static_cast<int>(items.size()); size > 1; --size) {
      std::swap(items[size - 1], items[sample_index(size)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace fabricast::inline base
