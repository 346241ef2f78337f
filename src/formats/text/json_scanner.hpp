// Splits a JSON document of any size into complete values, for a parser that needs each value in memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "formats/text/byte_stream.hpp"

namespace fabricast::formats {

class JsonScanner {
 public:
  /// Number of readable bytes guaranteed past the end of a value.
  static constexpr std::size_t kPaddingBytes = 64;

  explicit JsonScanner(ByteStream& bytes);

  /// Returns the next non-whitespace character without consuming it, or 0 at the end of the file.
  char peek_character();
  /// Consumes the next non-whitespace character if it equals `expected`.
  bool try_consume(char expected);
  void expect_character(char expected);

  /// Returns the next value, checked only for balanced brackets and quotes. The span is valid until the next
  /// call.
  std::span<char> read_value();
  /// Skips an array of log lines, in which some Kineto versions leave quotes and newlines unescaped.
  void skip_log_lines();

  /// Returns an InputError with `cause`, located at the most recently examined value or character.
  InputError make_syntax_error(std::string_view cause) const;

 private:
  /// Discards the bytes before read_offset_ and reads more input. Returns false at the end of the file.
  bool refill_buffer();
  InputError make_truncation_error() const;

  ByteStream& byte_stream_;
  std::string buffer_;
  std::size_t read_offset_ = 0;
  std::size_t end_offset_ = 0;
  /// Counts of the bytes and newlines that refill_buffer() has discarded from `buffer_`.
  std::int64_t discarded_byte_count_ = 0;
  std::int64_t discarded_line_count_ = 0;
  std::size_t error_offset_ = 0;
};

}  // namespace fabricast::formats
