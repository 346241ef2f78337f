#include "formats/text/json_scanner.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <limits>

#include "base/strings.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kJsonReadBlockSize = 1 << 16;
constexpr std::size_t kMaxJsonValueSize = 1 << 27;
constexpr std::string_view kJsonWhitespace = " \n\r\t";

constexpr auto kIsJsonDelimiter = [] {
  std::array<bool, 256> table{};
  for (const char character : std::string_view("\"{}[]")) table[character] = true;
  return table;
}();

std::int64_t count_newlines(std::string_view text) {
  // The inner loop has the constant iteration count kBlockSize, so that the compiler vectorizes it.
  constexpr std::size_t kBlockSize = 64;
  std::int64_t count = 0;
  for (; text.size() >= kBlockSize; text.remove_prefix(kBlockSize)) {
    unsigned char block_newline_count = 0;
    for (std::size_t index = 0; index < kBlockSize; ++index)
      block_newline_count += static_cast<unsigned char>(text[index] == '\n');
    count += block_newline_count;
  }
  return count + std::ranges::count(text, '\n');
}

/// Returns a pointer past the closing quote, or null if the string does not end before `end`. `cursor` must
/// point just past the opening quote.
const char* find_json_string_end(const char* cursor, const char* end) {
  while ((cursor = static_cast<const char*>(std::memchr(cursor, '"', end - cursor))) != nullptr) {
    const char* escapes = cursor++;
    while (escapes[-1] == '\\') --escapes;
    if ((cursor - escapes) % 2 == 1) return cursor;
  }
  return nullptr;
}

/// Returns a pointer past the JSON value at `cursor`, or null if the value does not end before `end`. `*end`
/// must be a sentinel quote.
const char* find_json_value_end(const char* cursor, const char* end) {
  if (*cursor != '"' && *cursor != '{' && *cursor != '[') {
    const auto length = std::string_view(cursor, end).find_first_of(",]} \n\r\t");
    return length == std::string_view::npos ? nullptr : cursor + length;
  }
  for (int depth = 0;;) {
    while (!kIsJsonDelimiter[static_cast<unsigned char>(*cursor)]) ++cursor;
    if (cursor == end) return nullptr;
    const char character = *cursor++;
    if (character == '"') {
      cursor = find_json_string_end(cursor, end);
    } else {
      depth += character == '{' || character == '[' ? 1 : -1;
    }
    if (cursor == nullptr || depth == 0) return cursor;
  }
}

/// Returns true if `text` starts with the document's closing brace, or with a comma and the next key.
bool is_json_member_boundary(std::string_view text) {
  const auto try_consume = [&](char expected) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(kJsonWhitespace)));
    const bool is_match = text.starts_with(expected);
    if (is_match) text.remove_prefix(1);
    return is_match;
  };
  if (try_consume('}')) return text.find_first_not_of(kJsonWhitespace) == std::string_view::npos;
  if (!try_consume(',') || !try_consume('"')) return false;
  text.remove_prefix(std::min(text.size(), text.find_first_of("\"\n")));
  return try_consume('"') && try_consume(':');
}

}  // namespace

JsonScanner::JsonScanner(ByteStream& bytes) : byte_stream_(bytes) {
  refill_buffer();
  read_offset_ = buffer_.size() - strip_utf8_bom(buffer_).size();
}

bool JsonScanner::refill_buffer() {
  const std::size_t unread_size = end_offset_ - read_offset_;
  if (unread_size > kMaxJsonValueSize) throw make_syntax_error("a JSON value is longer than 128 MiB");
  discarded_line_count_ += count_newlines({buffer_.data(), read_offset_});
  discarded_byte_count_ += static_cast<std::int64_t>(read_offset_);
  std::memmove(buffer_.data(), buffer_.data() + read_offset_, unread_size);
  read_offset_ = error_offset_ = 0;
  const std::size_t read_size = std::max(kJsonReadBlockSize, unread_size);
  buffer_.resize(std::max(buffer_.size(), unread_size + read_size + kPaddingBytes));
  end_offset_ = unread_size + byte_stream_.read_bytes({buffer_.data() + unread_size, read_size});
  buffer_[end_offset_] = '"';
  return end_offset_ > unread_size;
}

char JsonScanner::peek_character() {
  do {
    while (buffer_[read_offset_] == ' ' || buffer_[read_offset_] == '\n' || buffer_[read_offset_] == '\r' ||
           buffer_[read_offset_] == '\t')
      ++read_offset_;
    error_offset_ = read_offset_;
    if (read_offset_ < end_offset_) return buffer_[read_offset_];
  } while (refill_buffer());
  return 0;
}

bool JsonScanner::try_consume(char expected) {
  const bool is_match = peek_character() == expected;
  if (is_match) ++read_offset_;
  return is_match;
}

void JsonScanner::expect_character(char expected) {
  if (!try_consume(expected))
    throw read_offset_ == end_offset_ ? make_truncation_error()
                                      : make_syntax_error(std::format("'{}' is missing", expected));
}

std::span<char> JsonScanner::read_value() {
  peek_character();
  do {
    char* const start = buffer_.data() + read_offset_;
    if (const char* const value_end = find_json_value_end(start, buffer_.data() + end_offset_)) {
      if (value_end == start) throw make_syntax_error("a value is missing");
      read_offset_ += value_end - start;
      return {start, static_cast<std::size_t>(value_end - start)};
    }
  } while (refill_buffer());
  throw make_truncation_error();
}

void JsonScanner::skip_log_lines() {
  // Size of the lookahead window that starts at a ']', in which is_json_member_boundary() searches for the
  // next object key.
  constexpr std::size_t kLookaheadBytes = 256;
  for (;; ++read_offset_) {
    if (end_offset_ - read_offset_ < kLookaheadBytes && !refill_buffer() && read_offset_ == end_offset_)
      throw make_truncation_error();
    if (buffer_[read_offset_] != ']') continue;
    if (is_json_member_boundary(
            {buffer_.data() + read_offset_ + 1, std::min(kLookaheadBytes, end_offset_ - read_offset_) - 1}))
      break;
  }
  ++read_offset_;
}

InputError JsonScanner::make_syntax_error(std::string_view cause) const {
  const std::int64_t line = 1 + discarded_line_count_ + count_newlines({buffer_.data(), error_offset_});
  return InputError(
      {byte_stream_.get_file_name(),
       static_cast<int>(std::min<std::int64_t>(line, std::numeric_limits<int>::max()))},
      std::format("{}, at byte {}{}", cause,
                  format_integer(discarded_byte_count_ + static_cast<std::int64_t>(error_offset_)),
                  byte_stream_.is_compressed() ? " after decompression" : ""),
      "copy the file again; if the job was killed while writing it, record it again");
}

InputError JsonScanner::make_truncation_error() const { return make_syntax_error("the JSON is truncated"); }

}  // namespace fabricast::formats
