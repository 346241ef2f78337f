#include "report/common/csv_writer.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

/// Returns true if `text` starts with a formula prefix listed in the OWASP guidance on CSV injection, or with
/// its full-width form, which some spreadsheets also accept.
bool has_formula_prefix(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
      [&](std::string_view prefix) { return trim_whitespace(text).starts_with(prefix); });
}

}  // namespace

void CsvWriter::start_cell() {
  if (std::exchange(is_row_started_, true)) text_ += ',';
}

CsvWriter& CsvWriter::write_text(std::string_view cell) {
  start_cell();
  const std::string sanitized = sanitize_text(cell);
  const bool resembles_number = !sanitized.empty() &&
                                sanitized.find_first_not_of("0123456789eE.,:/- ") == std::string::npos &&
                                sanitized.find_first_of("0123456789") == 0;
  const bool needs_quotes = sanitized.find_first_of(",;\"") != std::string::npos;
  if (needs_quotes) text_ += '"';
  if (resembles_number || has_formula_prefix(sanitized)) text_ += '\'';
  for (std::size_t index = 0; index < sanitized.size(); ++index) {
    text_.append(sanitized[index] == '"' ? 2 : 1, sanitized[index]);
    // Also escape a formula prefix after ';', because a spreadsheet that uses ';' as its delimiter ignores
    // the enclosing quotes and starts a new cell there.
    if (sanitized[index] == ';' && has_formula_prefix(std::string_view(sanitized).substr(std::min(
                                       sanitized.size(), sanitized.find_first_not_of("\" ", index + 1)))))
      text_ += '\'';
  }
  if (needs_quotes) text_ += '"';
  return *this;
}

CsvWriter& CsvWriter::write_number(double value) {
  start_cell();
  const std::string digits = std::format("{:.2f}", value);
  text_ += digits.ends_with(".00") ? digits.substr(0, digits.size() - 3) : digits;
  return *this;
}

CsvWriter& CsvWriter::write_exact_number(double value) {
  start_cell();
  text_ += format_shortest_decimal(value);
  return *this;
}

void CsvWriter::write_header(std::string_view headings) {
  text_ += headings;
  end_row();
}

void CsvWriter::end_row() {
  text_ += '\n';
  is_row_started_ = false;
}

std::string CsvWriter::take_text() && {
  if (std::ranges::any_of(text_, [](unsigned char byte) { return byte >= 0x80; }))
    text_.insert(0, "\xef\xbb\xbf");
  return std::move(text_);
}

}  // namespace fabricast::report
