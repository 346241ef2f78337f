#include "report/common/text_table.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxLineWidth = 100;

std::size_t count_code_points(std::string_view utf8) {
  return std::ranges::count_if(utf8,
                               [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; });
}

}  // namespace

std::string format_table(const std::vector<TextRow>& rows, std::string_view alignment,
                         std::string_view indent) {
  std::vector<std::size_t> widths(alignment.size());
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), count_code_points(row[i]));
  }
  std::string text;
  for (const TextRow& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - count_code_points(row[i]), ' ');
      line +=
          (alignment[i] == 'r' ? padding + sanitize_text(row[i]) : sanitize_text(row[i]) + padding) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string format_paragraph(std::string_view text, std::string_view prefix) {
  std::string wrapped(prefix);
  std::size_t column = prefix.size();
  for (const std::string& token : split_trimmed(sanitize_text(text), ' ')) {
    if (column > prefix.size()) {
      const bool fits = column + 1 + count_code_points(token) <= kMaxLineWidth;
      wrapped += fits ? " " : "\n" + std::string(prefix.size(), ' ');
      column = fits ? column + 1 : prefix.size();
    }
    wrapped += token;
    column += count_code_points(token);
  }
  return wrapped + "\n";
}

}  // namespace fabricast::report
