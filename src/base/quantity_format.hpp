// Parsing and formatting of quantities with units.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::inline base {

/// Parses text such as "400Gb/s" or "1.5 GiB" as Bytes, Rate, Duration, FlopRate, Watts, Length or Usd. The
/// unit is required; `b` is a bit and `B` is a byte. `name` and `location` identify the setting in an
/// InputError.
template <class Q>
Q parse_quantity(std::string_view text, std::string_view name, const Location& location);

/// Returns example input for parse_quantity, such as "400Gb/s or 50GB/s".
template <class Q>
std::string_view get_quantity_example();

/// Formats `quantity` with up to 15 significant digits, in the unit that gives the shortest text, for input
/// to parse_quantity().
template <class Q>
std::string format_exact(Q quantity);

/// Parses a size in nccl-tests syntax: a byte count, a K, M or G suffix (powers of 1024), or a full unit.
Bytes parse_benchmark_size(std::string_view text, std::string_view name, const Location& location);

// The format functions below round to three significant digits for display.
std::string format_quantity(Bytes size);  // Uses decimal (SI) prefixes.
std::string format_quantity(Duration duration);
std::string format_quantity(Rate rate);  // Uses bytes per second, not bits per second.
std::string format_quantity(FlopRate rate);
std::string format_quantity(Watts power);
std::string format_quantity(Usd money);
std::string format_binary_size(Bytes size);
std::string format_bit_rate(Rate rate);
/// Formats `fraction` as a percentage, such as "1.2%" for 0.0123. Nonzero magnitudes below 1% have two
/// decimal places.
std::string format_percent(double fraction);

}  // namespace fabricast::inline base
