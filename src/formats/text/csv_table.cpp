#include "formats/text/csv_table.hpp"

#include <algorithm>
#include <utility>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Returns true if a quote between the texts `before` and `after` opens a quoted cell. `after` must contain a
/// closing quote, because an unterminated quote would consume the rest of the file.
bool is_opening_quote(std::string_view before, std::string_view after) {
  return before.find_last_not_of(" \t") == std::string_view::npos && after.contains('"');
}

CsvCells consume_csv_row(std::string_view& text, char separator) {
  // Maximum cell count of a row, equal to the column limit of spreadsheets. Further cells are appended to the
  // last cell.
  constexpr std::size_t kMaxCellCount = 1 << 14;
  CsvCells cells(1);
  bool in_quotes = false;
  while (!text.empty()) {
    const char character = text.front();
    text.remove_prefix(1);
    if (character == '"' && in_quotes && text.starts_with('"')) {
      cells.back() += character;
      text.remove_prefix(1);
    } else if (character == '"' && (in_quotes || is_opening_quote(cells.back(), text))) {
      in_quotes = !in_quotes;
    } else if (character == '\n' && !in_quotes) {
      break;
    } else if (character == separator && !in_quotes && cells.size() < kMaxCellCount) {
      cells.emplace_back();
    } else {
      cells.back() += character;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim_whitespace(cell));
  return cells;
}

int count_line_breaks(std::string_view text) { return static_cast<int>(std::ranges::count(text, '\n')); }

}  // namespace

std::optional<CsvHeader> find_csv_header(std::string_view text, int max_line_count,
                                         const std::function<std::size_t(const CsvCells&)>& score) {
  constexpr std::size_t kMaxHeaderLength = 4096;
  std::optional<CsvHeader> best;
  std::size_t best_score = 0;
  std::string_view rest = text;
  for (int line = 1; line <= max_line_count && !rest.empty(); ++line, consume_line(rest)) {
    for (const char separator : {',', ';', '\t', '|'}) {
      std::string_view remainder = rest.substr(0, kMaxHeaderLength);
      CsvCells headings = consume_csv_row(remainder, separator);
      const std::size_t row_score = headings.size() > 1 ? score(headings) : 0;
      if (row_score <= best_score) continue;
      best_score = row_score;
      best = CsvHeader{separator,
                       std::move(headings),
                       line,
                       {text.begin(), rest.begin()},
                       {remainder.begin(), text.end()}};
    }
  }
  return best;
}

void for_each_csv_row(const CsvHeader& header, const std::function<void(CsvCells, int)>& visit) {
  int line = header.line_number + count_line_breaks({header.preamble.end(), header.body.begin()});
  for (std::string_view rest = header.body; !rest.empty();) {
    const std::string_view row_start = rest;
    CsvCells cells = consume_csv_row(rest, header.separator);
    if (!std::ranges::all_of(cells, &std::string::empty)) visit(std::move(cells), line);
    line += count_line_breaks({row_start.begin(), rest.begin()});
  }
}

}  // namespace fabricast::formats
