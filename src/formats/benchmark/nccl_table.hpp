// Parses the rows of an nccl-tests table in every version of its column layout:
//
//   size count type [redop] [root]  time algbw busbw #wrong|error ...  time algbw busbw #wrong|error ...
//                                   out of place                       in place
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {

struct NcclColumns {
  bool has_redop = true;
  bool has_root = true;
  /// True if the fourth column of a result is #wrong. Old versions print a rounding error there.
  bool has_error_count_column = true;
  /// Column distance from the out-of-place time to the in-place time; 0 if the table has only one result.
  std::size_t in_place_offset = 4;
};

/// Returns nullopt if `tokens` is not a table heading.
std::optional<NcclColumns> parse_nccl_columns(std::span<const std::string_view> tokens);

struct NcclResult {
  ParsedNumber time_us;
  ParsedNumber algbw;  // algorithm bandwidth in GB/s
  ParsedNumber busbw;  // bus bandwidth in GB/s
  /// Value of the #wrong or error column; unset for N/A.
  std::optional<double> validation_error_count;
};

struct NcclRow {
  std::int64_t size = 0;
  /// The count column multiplied by the element size.
  std::int64_t count_column_bytes = 0;
  bool is_reduction = false;
  bool has_redop = false;
  /// Whether the heading has a redop column; unset without a heading.
  std::optional<bool> has_redop_heading;
  bool is_rooted = false;
  bool has_error_count_column = true;
  NcclResult out_of_place;
  std::optional<NcclResult> in_place;
  int line_number = 0;
};

/// Returns the cells of the row that starts within `tokens`; empty if no row starts there.
TokenList extract_nccl_row_cells(std::span<const std::string_view> tokens);
/// Returns the leading tokens that are valid cells. If a log message is appended to a cell, only the cell is
/// returned.
TokenList extract_leading_cells(std::span<const std::string_view> tokens);

/// Returns true if `cells` includes the last result. Without `columns`, the layout is inferred from the cell
/// count.
bool is_nccl_row_complete(std::span<const std::string_view> cells, const std::optional<NcclColumns>& columns);
/// Parses `cells` as a row. Returns nullopt if the out-of-place result is truncated, or if its time and
/// bandwidth are inconsistent.
std::optional<NcclRow> parse_nccl_row(std::span<const std::string_view> cells,
                                      const std::optional<NcclColumns>& columns);

}  // namespace fabricast::formats
