#include "formats/text/paste_artifacts.hpp"

#include <ranges>
#include <string_view>
#include <utility>

#include "base/abseil.hpp"
#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

/// Returns `text` without its leading ECMA-48 sequence, such as a colour code or a window title. `text` is
/// the input between two ESC bytes.
std::string_view skip_escape_sequence(std::string_view text) {
  const std::size_t final_index = text.starts_with('[')   ? text.find_first_not_of("0123456789:;<=>?! ", 1)
                                  : text.starts_with(']') ? text.find_first_of("\a\n")
                                                          : text.find_first_not_of(" #%()*+");
  if (final_index == std::string_view::npos) return {};
  return text.substr(text[final_index] == '\n' ? final_index : final_index + 1);
}

void remove_escape_sequences(std::string& text) {
  constexpr char kEscape = '\x1b';
  if (!text.contains(kEscape)) return;
  std::string plain_text = text.substr(0, text.find(kEscape));
  for (const auto part : text | std::views::split(kEscape) | std::views::drop(1))
    plain_text += skip_escape_sequence(std::string_view(part));
  text = std::move(plain_text);
}

void remove_code_fence(std::string& text) {
  const std::string_view body = trim_whitespace(text);
  if (!body.starts_with("```") || !body.ends_with("\n```")) return;
  const auto start = text.find('`');
  text.erase(text.rfind("```"));
  text.erase(start, text.find('\n', start) - start);
}

}  // namespace

void remove_paste_artifacts(std::string& text) {
  absl::StrReplaceAll({{"\r\r\n", "\n"},
                       {"\r\n", "\n"},
                       {"\r", "\n"},
                       {"\u00a0", " "},
                       {"\u202f", " "},
                       {"\ufeff", ""},
                       {"\u200b", ""}},
                      &text);
  remove_escape_sequences(text);
  std::erase_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\n'; });
  remove_code_fence(text);
}

}  // namespace fabricast::formats
