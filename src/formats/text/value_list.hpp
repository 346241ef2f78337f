// Parses value lists and ranges for the axes of a sweep.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace fabricast::formats {

/// Expands `text`, a list of items separated by commas outside brackets, braces and quotes. An item is a
/// value or an inclusive range: "1..8", "0..1:0.25" or "1MiB..1GiB:x4". Throws InputError for more than
/// `max_count` values.
std::vector<std::string> expand_values(std::string_view text, std::size_t max_count,
                                       const Location& location);

struct NumberWithUnit {
  double number = 0;
  /// Unit suffix; empty for a dimensionless number.
  std::string unit;
};

/// Returns nullopt unless `text` is a number with an optional unit.
std::optional<NumberWithUnit> parse_number_with_unit(std::string_view text);

/// Parses `text` as a dimensionless number, or as a quantity converted to its base unit (such as bytes,
/// seconds, bytes per second or watts). Returns nullopt if the number or unit is invalid.
std::optional<double> parse_magnitude(std::string_view text);

}  // namespace fabricast::formats
