// Parses CSV that is separated by commas, semicolons, tabs or '|', and that may have title lines above its
// header row.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricast::formats {

using CsvCells = std::vector<std::string>;

struct CsvHeader {
  char separator = ',';
  CsvCells headings;
  int line_number = 0;
  /// `preamble` is the text before the header row, and `body` is the text after it.
  std::string_view preamble;
  std::string_view body;
};

/// Tries each separator on each of the first `max_line_count` lines, and returns the first row with the
/// highest positive `score`.
std::optional<CsvHeader> find_csv_header(std::string_view text, int max_line_count,
                                         const std::function<std::size_t(const CsvCells&)>& score);

/// Calls `visit` with the trimmed cells and the line number of each non-blank row below `header`. A quoted
/// cell may contain separators, newlines and doubled quotes.
void for_each_csv_row(const CsvHeader& header, const std::function<void(CsvCells, int)>& visit);

/// The column indices of a table by `Kind`, an enum whose enumerator `Other` marks an ignored column.
template <class Kind>
struct CsvColumns : std::multimap<Kind, std::size_t> {
  CsvColumns(const CsvCells& headings, Kind (*classify)(std::string_view)) {
    for (std::size_t index = 0; index < headings.size(); ++index) {
      if (const Kind kind = classify(headings[index]); kind != Kind::Other) this->emplace(kind, index);
    }
  }

  /// Returns the cell of `row` in the column of `kind` with the 0-based `occurrence`; empty if there is none.
  std::string get_cell(const CsvCells& row, Kind kind, std::size_t occurrence = 0) const {
    if (occurrence >= this->count(kind)) return "";
    const std::size_t index = std::next(this->lower_bound(kind), static_cast<int>(occurrence))->second;
    return index < row.size() ? row[index] : "";
  }
};

}  // namespace fabricast::formats
