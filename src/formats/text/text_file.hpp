// Decodes and normalizes the input files of all text-format readers.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::formats {

/// Reads a file or pipe of at most `max_file_size` bytes and applies normalize_text(). `expected_content`,
/// such as "a scenario", is used in error messages.
std::string read_text_file(const std::filesystem::path& path, std::string_view expected_content,
                           Bytes max_file_size);

/// Decodes `bytes` by their byte-order mark, as UTF-16 or UTF-8, and applies remove_paste_artifacts(). Bytes
/// that are not valid UTF-8 are kept. Throws InputError if the text is blank or contains a NUL.
std::string normalize_text(std::string bytes, std::string_view expected_content, const Location& location);

/// Throws InputError at the first line of `text` that is not valid UTF-8.
void validate_utf8(std::string text, const std::string& file);

// Byte-order mark helpers for readers that stream their input and therefore cannot call normalize_text().
bool has_utf16_bom(std::string_view bytes);
std::string_view strip_utf8_bom(std::string_view bytes);

}  // namespace fabricast::formats
