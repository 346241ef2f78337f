// Strong unit types. Clocks and sizes are 64-bit integers; rates, work and money are doubles.
#pragma once

#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>
#include <limits>

namespace fabricast::inline base {

template <class Tag, class Rep>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(Rep count) : count_(count) {}

  /// Returns the value in the quantity's base unit, such as picoseconds for Duration.
  constexpr Rep count() const { return count_; }
  constexpr double to_double() const { return static_cast<double>(count_); }

  /// Converts `count` to a Quantity. An integer `Rep` rounds to nearest and saturates at +/-`kLimit`, a
  /// quarter of its maximum, so the sum of three saturated values does not overflow.
  static constexpr Quantity from_double(double count) {
    if constexpr (std::integral<Rep>) {
      constexpr auto kLimit = static_cast<double>(std::numeric_limits<Rep>::max()) / 4;
      const double clamped = count < -kLimit ? -kLimit : (count < kLimit ? count : kLimit);
      return Quantity(static_cast<Rep>(clamped < 0 ? clamped - 0.5 : clamped + 0.5));
    } else {
      return Quantity(count);
    }
  }

  constexpr auto operator<=>(const Quantity&) const = default;
  constexpr Quantity& operator+=(Quantity other) {
    count_ += other.count_;
    return *this;
  }
  constexpr Quantity& operator-=(Quantity other) {
    count_ -= other.count_;
    return *this;
  }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return a -= b; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.to_double() / b.to_double(); }
  friend constexpr Quantity operator*(Quantity a, double factor) {
    return from_double(a.to_double() * factor);
  }
  friend constexpr Quantity operator/(Quantity a, double divisor) {
    return from_double(a.to_double() / divisor);
  }
  template <std::integral Integer>
  friend constexpr Quantity operator*(Quantity a, Integer factor) {
    return Quantity(a.count_ * static_cast<Rep>(factor));
  }
  /// Integer quantities round toward zero.
  template <std::integral Integer>
  friend constexpr Quantity operator/(Quantity a, Integer divisor) {
    return Quantity(a.count_ / static_cast<Rep>(divisor));
  }

 private:
  Rep count_{};
};

using Duration = Quantity<struct DurationTag, std::int64_t>;  // picoseconds
using Bytes = Quantity<struct BytesTag, std::int64_t>;        // bytes
using Rate = Quantity<struct RateTag, double>;                // bytes per second
using Flops = Quantity<struct FlopsTag, double>;              // floating-point operations
using FlopRate = Quantity<struct FlopRateTag, double>;        // operations per second
using Watts = Quantity<struct WattsTag, double>;
using Length = Quantity<struct LengthTag, double>;  // metres
using Usd = Quantity<struct UsdTag, double>;

constexpr double kPicosecondsPerSecond = 1e12;

constexpr Duration seconds(double count) { return Duration::from_double(count * kPicosecondsPerSecond); }
constexpr Duration microseconds(double count) { return Duration::from_double(count * 1e6); }
constexpr Duration nanoseconds(double count) { return Duration::from_double(count * 1e3); }
constexpr double to_seconds(Duration duration) { return duration.to_double() / kPicosecondsPerSecond; }
constexpr double to_microseconds(Duration duration) { return duration.to_double() / 1e6; }

constexpr Bytes kibibytes(std::int64_t count) { return Bytes(count << 10); }
constexpr Bytes mebibytes(std::int64_t count) { return Bytes(count << 20); }
constexpr Bytes gibibytes(std::int64_t count) { return Bytes(count << 30); }

constexpr Rate gigabits_per_second(double count) { return Rate(count * 1e9 / 8); }
constexpr Rate gigabytes_per_second(double count) { return Rate(count * 1e9); }

constexpr Duration operator/(Bytes size, Rate rate) { return seconds(size.to_double() / rate.count()); }
constexpr Duration operator/(Flops work, FlopRate rate) { return seconds(work.count() / rate.count()); }
constexpr Rate operator/(Bytes size, Duration duration) {
  return Rate(size.to_double() / to_seconds(duration));
}
constexpr Bytes operator*(Rate rate, Duration duration) {
  return Bytes::from_double(rate.count() * to_seconds(duration));
}

/// An instant of simulated time, counted from the start of the run.
class Time {
 public:
  constexpr Time() = default;
  constexpr explicit Time(Duration elapsed) : elapsed_(elapsed) {}

  static constexpr Time infinity() { return Time(Duration(std::numeric_limits<std::int64_t>::max())); }
  /// Returns the maximum simulated time, 2e6 s (23 days), at which a run is aborted. It is less than a
  /// quarter of the maximum Duration, which prevents overflow in sums of times.
  static constexpr Time get_horizon() { return Time(seconds(2e6)); }

  constexpr Duration get_elapsed() const { return elapsed_; }
  constexpr auto operator<=>(const Time&) const = default;
  friend constexpr Time operator+(Time time, Duration duration) { return Time(time.elapsed_ + duration); }
  friend constexpr Duration operator-(Time a, Time b) { return a.elapsed_ - b.elapsed_; }

 private:
  Duration elapsed_;
};

template <std::integral Integer>
constexpr Integer divide_round_up(Integer dividend, Integer divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace fabricast::inline base
