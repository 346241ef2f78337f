// Writer for CSV files, with protection against formula injection in spreadsheets.
#pragma once

#include <string>
#include <string_view>

namespace fabricast::report {

class CsvWriter {
 public:
  /// Writes a text cell. Prefixes `cell` with an apostrophe if a spreadsheet would evaluate it as a formula
  /// or convert it to a number or date.
  CsvWriter& write_text(std::string_view cell);
  /// Writes `value` with at most two decimals.
  CsvWriter& write_number(double value);
  /// Writes `value` with round-trip precision.
  CsvWriter& write_exact_number(double value);
  CsvWriter& write_empty_cell() { return write_text(""); }
  /// Writes `headings`, a trusted comma-separated list, without escaping.
  void write_header(std::string_view headings);
  void end_row();

  /// Returns the CSV text, prefixed with a UTF-8 byte-order mark if it has non-ASCII bytes, so that Excel
  /// detects the encoding.
  std::string take_text() &&;

 private:
  void start_cell();

  std::string text_;
  bool is_row_started_ = false;
};

}  // namespace fabricast::report
