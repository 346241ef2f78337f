// String helpers for names and messages.
#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fabricast::inline base {

std::string to_lower_case(std::string_view text);
std::string_view trim_whitespace(std::string_view text);
/// Splits `text` at `separator`, trims each token and omits empty tokens.
std::vector<std::string> split_trimmed(std::string_view text, char separator);

/// Returns true if `a` and `b` are equal, ignoring case and treating '-' and '_' as the same character.
bool is_same_name(std::string_view a, std::string_view b);

/// Concatenates `items`, which are strings or integers, with `separator` between them.
template <std::ranges::input_range Items>
std::string join(const Items& items, std::string_view separator) {
  std::string text;
  for (std::string_view prefix; const auto& item : items) {
    text += std::exchange(prefix, separator);
    if constexpr (std::is_arithmetic_v<std::ranges::range_value_t<Items>>) {
      text += std::to_string(item);
    } else {
      text += item;
    }
  }
  return text;
}

/// Joins `items` as "a", "a or b" or "a, b or c" when `conjunction` is "or".
std::string join_list(std::span<const std::string> items, std::string_view conjunction);

/// Returns "did you mean 'x'?" if an entry of `known_names` is within edit distance ceil(size / 3) of
/// `unknown_name`, or ends with "-name" for an unknown "--name". Otherwise returns a message that lists
/// `known_names`.
std::string format_suggestion(std::string_view unknown_name, std::span<const std::string> known_names);

/// Replaces control characters in untrusted `text` with '?', which prevents terminal escape injection.
std::string sanitize_text(std::string_view text);

/// Returns the shortest decimal text that parses back to `number`. Scientific notation is used only for
/// magnitudes below 1e-4 or at least 1e16; `std::format` would write 100000 as 1e+05.
std::string format_shortest_decimal(double number);

/// Formats 131072 as "131,072".
std::string format_integer(std::int64_t number);

/// Formats a count with a pluralized noun: "1 tier", "3 tiers".
std::string format_count(std::int64_t number, std::string_view noun);

}  // namespace fabricast::inline base
