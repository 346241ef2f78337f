#include "formats/text/tokenizer.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

bool is_blank_character(char character) { return character == ' ' || character == '\t'; }

/// Removes and returns the longest prefix of `text` whose characters satisfy `predicate`.
std::string_view consume_while(std::string_view& text, auto predicate) {
  const std::string_view prefix(text.begin(), std::ranges::find_if_not(text, predicate));
  text.remove_prefix(prefix.size());
  return prefix;
}

/// Skips leading separators, then removes and returns the next token; empty at the end of `text`.
std::string_view consume_token(std::string_view& text, auto is_separator) {
  consume_while(text, is_separator);
  return consume_while(text, [&](char character) { return !is_separator(character); });
}

template <class Number>
std::optional<Number> consume_digits(std::string_view& text, int base) {
  Number number = 0;
  consume_while(text, is_blank_character);
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || text.starts_with('-')) return std::nullopt;
  text.remove_prefix(rest - text.data());
  return number;
}

/// Tests whether `token` starts with `pattern`, in which '9' matches any digit.
bool matches_digit_pattern(std::string_view token, std::string_view pattern) {
  return std::ranges::equal(token.substr(0, pattern.size()), pattern, [](char character, char expected) {
    return expected == '9' ? character >= '0' && character <= '9' : character == expected;
  });
}

std::size_t get_launcher_prefix_length(std::string_view line) {
  if (line.starts_with('[') || line.starts_with("<std")) {
    const auto close = line.find_first_of("]>");
    return close == std::string_view::npos ? 0 : close + 1;
  }
  if (line.starts_with('>') || line.starts_with(':')) return 1;
  const std::string_view token = consume_token(line, is_blank_character);
  const bool is_timestamp =
      matches_digit_pattern(token, "9999-99-99") || matches_digit_pattern(token, "99:99:99");
  return is_timestamp || token.ends_with(':') ? token.size() : 0;
}

}  // namespace

bool contains_any(std::string_view text, std::initializer_list<std::string_view> substrings) {
  return std::ranges::any_of(substrings,
                             [&](std::string_view substring) { return text.contains(substring); });
}

bool is_keyword(std::string_view token, std::string_view keyword) {
  return token.size() == keyword.size() && (token == keyword || to_lower_case(token) == keyword);
}

std::string quote_token(std::string_view token) {
  constexpr std::size_t kMaxQuotedLength = 40;
  return std::format("'{}{}'", token.substr(0, kMaxQuotedLength),
                     token.size() > kMaxQuotedLength ? "..." : "");
}

std::string_view consume_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string_view strip_launcher_prefix(std::string_view line) {
  line = trim_whitespace(line);
  while (const std::size_t length = get_launcher_prefix_length(line))
    line = trim_whitespace(line.substr(length));
  return line;
}

TokenList split_tokens(std::string_view line, std::string_view extra_separators) {
  const auto is_separator = [&](char character) {
    return is_blank_character(character) || character == '|' || extra_separators.contains(character);
  };
  TokenList tokens;
  for (std::string_view token; !(token = consume_token(line, is_separator)).empty();) tokens.push_back(token);
  return tokens;
}

std::string_view find_token_after(std::span<const std::string_view> tokens, std::string_view label) {
  const auto label_iterator = std::ranges::find(tokens, label);
  return tokens.end() - label_iterator > 1 ? label_iterator[1] : std::string_view();
}

std::optional<ParsedNumber> parse_decimal_number(std::string_view token) {
  const auto value = parse_token<double>(token);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  const std::string_view digits = token.substr(0, token.find_first_of("eE"));
  const auto point = digits.find('.');
  double last_digit_exponent =
      point == std::string_view::npos ? 0 : -static_cast<double>(digits.size() - point - 1);
  if (digits.size() < token.size() && *value != 0)
    last_digit_exponent += std::floor(std::log10(std::abs(*value)));
  return ParsedNumber{*value, std::pow(10.0, last_digit_exponent) / 2};
}

std::optional<std::int64_t> parse_bounded_count(std::string_view token, std::int64_t max_value) {
  const auto count = parse_token<std::int64_t>(token);
  return count && *count >= 0 && *count <= max_value ? count : std::nullopt;
}

std::optional<std::pair<std::int64_t, std::int64_t>> parse_integer_range(std::string_view token,
                                                                         std::int64_t max_value) {
  const std::size_t dash = token.find('-');
  const auto low = parse_bounded_count(token.substr(0, dash), max_value);
  const auto high =
      dash == std::string_view::npos ? low : parse_bounded_count(token.substr(dash + 1), max_value);
  if (!low || !high || *high < *low) return std::nullopt;
  return std::pair(*low, *high);
}

bool LineScanner::try_consume(std::string_view text) {
  consume_while(remainder_, is_blank_character);
  const bool is_match = is_keyword(remainder_.substr(0, text.size()), text);
  if (is_match) remainder_.remove_prefix(text.size());
  return is_match;
}

std::optional<int> LineScanner::read_decimal() { return consume_digits<int>(remainder_, 10); }

std::optional<std::uint64_t> LineScanner::read_hexadecimal() {
  try_consume("0x");
  return consume_digits<std::uint64_t>(remainder_, 16);
}

std::optional<std::string_view> LineScanner::read_enclosed_until(char open, std::size_t close) {
  if (!remainder_.starts_with(open) || close == std::string_view::npos || close == 0) return std::nullopt;
  const std::string_view content = remainder_.substr(1, close - 1);
  remainder_.remove_prefix(close + 1);
  return content;
}

std::optional<std::string_view> LineScanner::read_enclosed(char open, char close) {
  consume_while(remainder_, is_blank_character);
  return read_enclosed_until(open, remainder_.find(close, 1));
}

std::optional<std::string_view> LineScanner::read_enclosed_greedy(char open, char close) {
  consume_while(remainder_, is_blank_character);
  return read_enclosed_until(open, remainder_.rfind(close));
}

std::string_view LineScanner::read_token() { return consume_token(remainder_, is_blank_character); }

bool LineScanner::skip_past(std::string_view text) {
  const std::size_t match_offset = remainder_.find(text);
  if (match_offset != std::string_view::npos) remainder_.remove_prefix(match_offset + text.size());
  return match_offset != std::string_view::npos;
}

bool TokenReader::read_next_line() {
  // Maximum token count of a line. Only the switch list of an ns-3 topology file can approach it.
  constexpr std::size_t kMaxTokensPerLine = 1 << 20;
  tokens_.clear();
  while (tokens_.empty() && !remaining_text_.empty()) {
    ++line_number_;
    const std::string_view line = consume_line(remaining_text_);
    LineScanner scanner(line.substr(0, line.find('#')));
    for (std::string_view token; !(token = scanner.read_token()).empty();) {
      if (tokens_.size() == kMaxTokensPerLine) {
        throw InputError(get_location(),
                         std::format("the line has more than {} fields", format_integer(kMaxTokensPerLine)),
                         "put each entry on a separate line");
      }
      tokens_.push_back(token);
    }
  }
  return !tokens_.empty();
}

std::string_view TokenReader::get_token(std::size_t index, std::string_view name) const {
  if (index < tokens_.size()) return tokens_[index];
  throw InputError(get_location(), std::format("{} has no value", name), "complete the line");
}

std::int64_t TokenReader::read_int64(std::size_t index, std::string_view name, std::int64_t min_value,
                                     std::int64_t max_value) const {
  const std::string_view text = get_token(index, name);
  if (const auto count = parse_bounded_count(text, max_value); count && *count >= min_value) return *count;
  // Also accept integers in floating-point notation, such as 2e+06 or 2000000.0.
  const auto value = parse_token<double>(text);
  const bool is_integer = value && *value == std::floor(*value);
  if (is_integer && *value >= static_cast<double>(min_value) && *value <= static_cast<double>(max_value))
    return static_cast<std::int64_t>(*value);
  throw InputError(
      get_location(),
      std::format("{} {} is {}", name, quote_token(text), is_integer ? "out of range" : "not an integer"),
      std::format("write an integer from {} to {}", min_value, max_value));
}

double TokenReader::read_double(std::size_t index, std::string_view name, double min_value,
                                double max_value) const {
  const std::string_view text = get_token(index, name);
  const auto value = parse_token<double>(text);
  if (value && *value >= min_value && *value <= max_value) return *value;
  throw InputError(
      get_location(),
      std::format("{} {} is {}", name, quote_token(text), value ? "out of range" : "not a number"),
      std::format("write a number from {:g} to {:g}, without a unit", min_value, max_value));
}

}  // namespace fabricast::formats
