// Splits plain text, such as program output, into lines, tokens and numbers.
#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace fabricast::formats {

using TokenList = std::vector<std::string_view>;

/// Upper bound on parsed byte counts (1 PiB). It exceeds any message size, and leaves 13 bits of std::int64_t
/// for sums and products.
constexpr std::int64_t kMaxLoggedBytes = std::int64_t{1} << 50;

bool contains_any(std::string_view text, std::initializer_list<std::string_view> substrings);
/// Returns true if `token` equals `keyword`, ignoring case. `keyword` must be in lower case.
bool is_keyword(std::string_view token, std::string_view keyword);
/// Returns `token` in quotes for an error message, truncated to 40 characters.
std::string quote_token(std::string_view token);

/// Removes and returns the first line of `text`.
std::string_view consume_line(std::string_view& text);

/// Calls `visit` with each line of `text` and its 1-based line number.
template <class Visit>
void for_each_line(std::string_view text, Visit visit) {
  for (int line_number = 1; !text.empty(); ++line_number) visit(consume_line(text), line_number);
}

/// Strips prefixes added by launchers and log collectors: "[1,0]<stdout>:", "12:", "[pod/name]" and
/// timestamps.
std::string_view strip_launcher_prefix(std::string_view line);

/// Splits `line` at spaces, tabs, the '|' of Markdown tables and each character in `extra_separators`.
TokenList split_tokens(std::string_view line, std::string_view extra_separators = {});

/// Returns the token after `label`; empty if there is none.
std::string_view find_token_after(std::span<const std::string_view> tokens, std::string_view label);

/// Returns nullopt unless all of `token` is one `Number`. `format` is passed to std::from_chars.
template <class Number>
std::optional<Number> parse_token(std::string_view token, auto... format) {
  Number number{};
  const auto [rest, error] = std::from_chars(token.data(), token.data() + token.size(), number, format...);
  return error == std::errc() && rest == token.data() + token.size() ? std::optional(number) : std::nullopt;
}

struct ParsedNumber {
  double value = 0;
  /// Maximum rounding error of `value`: half a unit of its last printed digit.
  double rounding_error = 0;

  double get_lower_bound() const { return value - rounding_error; }
  double get_upper_bound() const { return value + rounding_error; }
};

/// Returns nullopt unless all of `token` is a finite number.
std::optional<ParsedNumber> parse_decimal_number(std::string_view token);
/// Returns nullopt unless `token` is a decimal integer from 0 to `max_value`.
std::optional<std::int64_t> parse_bounded_count(std::string_view token, std::int64_t max_value);

/// Parses `token`, such as "3" or "0-3", to inclusive bounds (low, high). Returns nullopt unless 0 <= low <=
/// high <= `max_value`.
std::optional<std::pair<std::int64_t, std::int64_t>> parse_integer_range(std::string_view token,
                                                                         std::int64_t max_value);

/// Cursor over one line. Each read first skips whitespace, and consumes nothing else on failure.
class LineScanner {
 public:
  explicit LineScanner(std::string_view line) : remainder_(line) {}

  /// Consumes `text`, matched case-insensitively. `text` must be in lower case.
  bool try_consume(std::string_view text);
  std::optional<int> read_decimal();
  /// Reads a hexadecimal integer with an optional "0x" prefix.
  std::optional<std::uint64_t> read_hexadecimal();
  /// Returns the text between `open` and the next `close`.
  std::optional<std::string_view> read_enclosed(char open, char close);
  /// Returns the text between `open` and the line's last `close`, for content that may contain either
  /// delimiter.
  std::optional<std::string_view> read_enclosed_greedy(char open, char close);
  /// Consumes and returns the next whitespace-delimited token; empty at the end of the line.
  std::string_view read_token();
  /// Advances past the next occurrence of `text`. Returns false if there is none.
  bool skip_past(std::string_view text);
  std::string_view get_remainder() const { return remainder_; }

 private:
  std::optional<std::string_view> read_enclosed_until(char open, std::size_t close);

  std::string_view remainder_;
};

/// Cursor over the lines of a file of whitespace-separated fields, which reports errors with their location.
class TokenReader {
 public:
  /// Starts before the first line. `text` must outlive the reader.
  TokenReader(std::string_view text, std::string file) : remaining_text_(text), file_name_(std::move(file)) {}

  /// Advances to the next line that has tokens, and returns false at the end. '#' starts a comment.
  bool read_next_line();
  const TokenList& get_tokens() const { return tokens_; }
  const std::string& get_file_name() const { return file_name_; }
  int get_line_number() const { return line_number_; }
  Location get_location() const { return {file_name_, line_number_}; }

  // read_int64(), read_int() and read_double() parse the token at `index`. They throw an InputError that
  // cites `name` if the token is missing, malformed or outside [`min_value`, `max_value`].
  std::int64_t read_int64(std::size_t index, std::string_view name, std::int64_t min_value,
                          std::int64_t max_value) const;
  int read_int(std::size_t index, std::string_view name, int min_value, int max_value) const {
    return static_cast<int>(read_int64(index, name, min_value, max_value));
  }
  double read_double(std::size_t index, std::string_view name, double min_value, double max_value) const;

 private:
  std::string_view get_token(std::size_t index, std::string_view name) const;

  std::string_view remaining_text_;
  std::string file_name_;
  int line_number_ = 0;
  TokenList tokens_;
};

}  // namespace fabricast::formats
