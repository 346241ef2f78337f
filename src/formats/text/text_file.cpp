#include "formats/text/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <memory>
#include <utility>

#include "base/interruption.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/text/paste_artifacts.hpp"

namespace fabricast::formats {
namespace {

/// Maximum line count of a text file. It complements the file size limit, because parsing time grows with the
/// line count.
constexpr std::int64_t kMaxTextLineCount = 1 << 24;

std::string convert_to_utf8(std::string bytes, const char* encoding, const std::string& file) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", encoding), iconv_close);
  std::string text(bytes.size() * 3 / 2, '\0');
  char* input = bytes.data();
  char* output = text.data();
  std::size_t input_remaining = bytes.size();
  std::size_t output_remaining = text.size();
  const bool is_valid = iconv(converter.get(), &input, &input_remaining, &output, &output_remaining) == 0;
  text.resize(text.size() - output_remaining);
  if (is_valid) return text;
  throw InputError({file, 1 + static_cast<int>(std::ranges::count(text, '\n'))},
                   std::format("the text is not valid {}", encoding),
                   "save the file as UTF-8; in a spreadsheet, choose \"CSV UTF-8\"");
}

void reject_binary_content(std::string_view text, std::string_view expected_content,
                           const Location& location) {
  if (!text.contains('\0')) return;
  throw InputError(location, "the file is not text: it contains a NUL byte",
                   std::format("provide {} as uncompressed UTF-8 text", expected_content));
}

}  // namespace

bool has_utf16_bom(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string_view strip_utf8_bom(std::string_view bytes) {
  constexpr std::string_view kBom = "\xef\xbb\xbf";
  return bytes.substr(bytes.starts_with(kBom) ? kBom.size() : 0);
}

void validate_utf8(std::string text, const std::string& file) {
  convert_to_utf8(std::move(text), "UTF-8", file);
}

std::string normalize_text(std::string bytes, std::string_view expected_content, const Location& location) {
  std::string text =
      has_utf16_bom(bytes) ? convert_to_utf8(std::move(bytes), "UTF-16", location.file) : std::move(bytes);
  reject_binary_content(text, expected_content, location);
  remove_paste_artifacts(text);  // also removes a UTF-8 byte-order mark, which is a zero-width space
  if (trim_whitespace(text).empty())
    throw InputError(location, "the file is empty", std::format("provide {}", expected_content));
  if (std::ssize(text) > kMaxTextLineCount && std::ranges::count(text, '\n') > kMaxTextLineCount) {
    throw InputError(location,
                     std::format("the file has more than {} lines", format_integer(kMaxTextLineCount)),
                     std::format("check that it is {}", expected_content));
  }
  return text;
}

std::string read_text_file(const std::filesystem::path& path, std::string_view expected_content,
                           Bytes max_file_size) {
  const Location location{path.string()};
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found || is_directory(status)) {
    throw InputError(location, exists(status) ? "this is a directory, not a file" : "there is no such file",
                     std::format("provide the path of {}", expected_content));
  }
  const auto validate_size = [&](std::size_t size) {
    if (std::cmp_less_equal(size, max_file_size.count())) return size;
    throw InputError(location, std::format("the file is larger than {}", format_binary_size(max_file_size)),
                     std::format("check that it is {}", expected_content));
  };
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  if (const auto size = std::filesystem::file_size(path, error); !error) bytes.reserve(validate_size(size));
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    InterruptScope::throw_if_stop_requested();
    const std::string_view chunk(block.data(), file.gcount());
    // Check the first chunk for NUL bytes, to reject a binary file without reading all of it.
    if (bytes.empty() && !has_utf16_bom(chunk)) reject_binary_content(chunk, expected_content, location);
    validate_size(bytes.size() + chunk.size());
    bytes += chunk;
  }
  if (!file.eof()) throw InputError(location, "the file cannot be read", "check its path and permissions");
  return normalize_text(std::move(bytes), expected_content, location);
}

}  // namespace fabricast::formats
