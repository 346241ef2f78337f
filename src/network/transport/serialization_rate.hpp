#pragma once

#include <cstdint>

#include "base/units.hpp"

namespace fabricast::network {

/// A link rate stored as fixed-point time per byte, so that a packet's serialization time takes one
/// multiplication.
class SerializationRate {
 public:
  constexpr SerializationRate() = default;
  constexpr explicit SerializationRate(Rate rate)
      : scaled_time_per_byte_((Bytes(std::int64_t{1} << kFractionBits) / rate).count()) {}

  /// Returns the serialization time of `bytes`, accurate to the nearest picosecond for sizes up to one
  /// packet.
  constexpr Duration compute_serialization_time(std::int64_t bytes) const {
    return Duration((bytes * scaled_time_per_byte_ + (std::int64_t{1} << (kFractionBits - 1))) >>
                    kFractionBits);
  }
  constexpr SerializationRate subtract_saturating(SerializationRate faster) const {
    SerializationRate difference;
    difference.scaled_time_per_byte_ = scaled_time_per_byte_ > faster.scaled_time_per_byte_
                                           ? scaled_time_per_byte_ - faster.scaled_time_per_byte_
                                           : 0;
    return difference;
  }

 private:
  static constexpr int kFractionBits = 16;
  std::int64_t scaled_time_per_byte_ = 0;
};

}  // namespace fabricast::network
