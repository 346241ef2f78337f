#include "base/strings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <numeric>

namespace fabricast::inline base {
namespace {

char to_lower_ascii(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}

char normalize_name_character(char character) { return character == '_' ? '-' : to_lower_ascii(character); }

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t substitution_cost =
          diagonal + (normalize_name_character(character) == normalize_name_character(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({substitution_cost, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower_ascii);
  return lower;
}

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  const auto first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

std::vector<std::string> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string> tokens;
  for (const auto part : text | std::views::split(separator)) {
    if (const auto token = trim_whitespace(std::string_view(part)); !token.empty())
      tokens.emplace_back(token);
  }
  return tokens;
}

bool is_same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, normalize_name_character, normalize_name_character);
}

std::string join_list(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? std::format(" {} ", conjunction) : ", ";
    text += items[i];
  }
  return text;
}

std::string format_suggestion(std::string_view unknown_name, std::span<const std::string> known_names) {
  const auto compute_distance = [&](const std::string& name) {
    return compute_edit_distance(unknown_name, name);
  };
  const auto has_matching_suffix = [&](const std::string& name) {
    return unknown_name.starts_with("--") && name.ends_with(unknown_name.substr(1));
  };
  if (const auto suffix_match = std::ranges::find_if(known_names, has_matching_suffix);
      suffix_match != known_names.end())
    return std::format("did you mean '{}'?", *suffix_match);
  const auto nearest = std::ranges::min_element(known_names, {}, compute_distance);
  // Names that differ only in a digit, such as zero1 and zero3, are distinct values and not typos.
  const auto strip_digits = [](std::string name) {
    std::erase_if(name, [](char character) { return character >= '0' && character <= '9'; });
    return name;
  };
  const bool differs_only_in_digits =
      nearest != known_names.end() && nearest->size() == unknown_name.size() &&
      !is_same_name(*nearest, unknown_name) &&
      is_same_name(strip_digits(*nearest), strip_digits(std::string(unknown_name)));
  if (!differs_only_in_digits && nearest != known_names.end() &&
      compute_distance(*nearest) <= (unknown_name.size() + 2) / 3) {
    return std::format("did you mean '{}'?", *nearest);
  }
  return std::format("use one of {}", join_list(known_names, "or"));
}

std::string sanitize_text(std::string_view text) {
  std::string sanitized(text);
  std::ranges::replace_if(sanitized, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return sanitized;
}

std::string format_shortest_decimal(double number) {
  const double magnitude = std::abs(number);
  const bool is_fixed = magnitude == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
  std::array<char, 32> buffer{};
  const auto result = std::to_chars(buffer.data(), buffer.data() + buffer.size(), number,
                                    is_fixed ? std::chars_format::fixed : std::chars_format::scientific);
  return {buffer.data(), result.ptr};
}

std::string format_integer(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t first_digit = number < 0 ? 1 : 0;
  for (std::size_t position = text.size(); position > first_digit + 3; position -= 3)
    text.insert(position - 3, ",");
  return text;
}

std::string format_count(std::int64_t number, std::string_view noun) {
  const std::string_view plural_suffix = noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s";
  return std::format("{} {}{}", format_integer(number), noun, number == 1 ? "" : plural_suffix);
}

}  // namespace fabricast::inline base
