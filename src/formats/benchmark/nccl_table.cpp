// Source: src/common.cu and src/util.cu of github.com/NVIDIA/nccl-tests.
#include "formats/benchmark/nccl_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.hpp"

namespace fabricast::formats {
namespace {

constexpr std::size_t kCellsPerResult = 4;

/// Returns the size in bytes, or 0 if `type` is not an NCCL data type.
int get_nccl_type_size(std::string_view type) {
  constexpr auto kSizesByDataType = std::to_array<std::pair<std::string_view, int>>({{"int8", 1},
                                                                                     {"uint8", 1},
                                                                                     {"char", 1},
                                                                                     {"f8e4m3", 1},
                                                                                     {"f8e5m2", 1},
                                                                                     {"fp8_e4m3", 1},
                                                                                     {"fp8_e5m2", 1},
                                                                                     {"half", 2},
                                                                                     {"bfloat16", 2},
                                                                                     {"bf16", 2},
                                                                                     {"int", 4},
                                                                                     {"int32", 4},
                                                                                     {"uint32", 4},
                                                                                     {"float", 4},
                                                                                     {"int64", 8},
                                                                                     {"uint64", 8},
                                                                                     {"double", 8}});
  const auto* matching_entry = std::ranges::find_if(
      kSizesByDataType, [&](const auto& entry) { return is_same_name(entry.first, type); });
  return matching_entry == kSizesByDataType.end() ? 0 : matching_entry->second;
}

bool is_redop(std::string_view token) {
  constexpr auto kRedops =
      std::to_array<std::string_view>({"none", "sum", "prod", "max", "min", "avg", "mulsum"});
  return std::ranges::any_of(kRedops, [&](auto entry) { return is_same_name(entry, token); });
}

bool is_nccl_cell(std::string_view token) {
  return parse_decimal_number(token) || is_redop(token) || is_same_name(token, "N/A") || token == "inf" ||
         token == "nan";
}

struct NcclRowLayout {
  bool has_redop = false;
  bool has_root = false;
  std::size_t first_result_index = 0;
  std::size_t in_place_offset = kCellsPerResult;
};

NcclRowLayout detect_nccl_row_layout(std::span<const std::string_view> cells,
                                     const std::optional<NcclColumns>& columns) {
  // Old alltoall tables have a redop heading but leave the cell blank, so the redop is detected from the row.
  const bool redop = cells.size() > 3 && is_redop(cells[3]);
  const std::size_t next = redop ? 4 : 3;
  const bool root = columns ? columns->has_root
                            : cells.size() > next && (cells[next] == "-1" || (cells.size() - next) % 2 == 1);
  return {redop, root, next + (root ? 1 : 0), columns ? columns->in_place_offset : kCellsPerResult};
}

std::optional<NcclResult> parse_nccl_result(std::span<const std::string_view> cells, std::size_t first,
                                            std::int64_t size) {
  if (cells.size() < first + kCellsPerResult) return std::nullopt;
  const auto time = parse_decimal_number(cells[first]);
  const auto algbw = parse_decimal_number(cells[first + 1]);
  const auto busbw = parse_decimal_number(cells[first + 2]);
  if (!time || !algbw || !busbw || time->get_lower_bound() <= 0 || time->value > 1e11 || busbw->value < 0)
    return std::nullopt;
  constexpr double kBandwidthToleranceFactor = 1.02;
  const double kilobytes = static_cast<double>(size) / 1e3;  // kB per microsecond equals GB/s
  if (kilobytes / time->get_upper_bound() > algbw->get_upper_bound() * kBandwidthToleranceFactor ||
      kilobytes / time->get_lower_bound() * kBandwidthToleranceFactor < algbw->get_lower_bound() ||
      busbw->get_lower_bound() > 2 * algbw->get_upper_bound() * kBandwidthToleranceFactor) {
    return std::nullopt;
  }
  NcclResult result{*time, *algbw, *busbw};
  if (const auto validation_error_count = parse_decimal_number(cells[first + 3]))
    result.validation_error_count = std::clamp(validation_error_count->value, 0.0, 1e15);
  return result;
}

}  // namespace

std::optional<NcclColumns> parse_nccl_columns(std::span<const std::string_view> tokens) {
  const auto find_column = [&](auto start, std::string_view name) {
    return std::find_if(start, tokens.end(), [&](auto token) { return is_same_name(token, name); });
  };
  const auto has_column = [&](std::string_view name) {
    return find_column(tokens.begin(), name) != tokens.end();
  };
  if (!has_column("busbw") || !has_column("count") || !has_column("algbw")) return std::nullopt;
  const auto first = find_column(tokens.begin(), "algbw");
  const auto second = find_column(first + 1, "algbw");
  return NcclColumns{has_column("redop"), has_column("root"), !has_column("error"),
                     second == tokens.end() ? 0 : static_cast<std::size_t>(second - first)};
}

TokenList extract_leading_cells(std::span<const std::string_view> tokens) {
  TokenList cells;
  for (std::string_view token : tokens) {
    if (token.ends_with('*')) token.remove_suffix(1);  // rccl-tests flags errors with '*'
    if (is_nccl_cell(token)) {
      cells.push_back(token);
      continue;
    }
    // An appended log message starts with "host:" or "[time]".
    constexpr std::size_t kMaxCellWidth = 12;
    const auto delimiter = token.find_first_of(":[");
    for (std::size_t length = delimiter == std::string_view::npos ? 0 : std::min(delimiter, kMaxCellWidth);
         length > 0; --length) {
      if (!is_nccl_cell(token.substr(0, length))) continue;
      cells.push_back(token.substr(0, length));
      break;
    }
    break;
  }
  return cells;
}

TokenList extract_nccl_row_cells(std::span<const std::string_view> tokens) {
  for (std::size_t index = 0; index + 2 < tokens.size(); ++index) {
    if (!parse_bounded_count(tokens[index], kMaxLoggedBytes) ||
        !parse_bounded_count(tokens[index + 1], kMaxLoggedBytes) ||
        get_nccl_type_size(tokens[index + 2]) == 0) {
      continue;
    }
    TokenList cells = extract_leading_cells(tokens.subspan(index + 3));
    cells.insert(cells.begin(), {tokens[index], tokens[index + 1], tokens[index + 2]});
    return cells;
  }
  return {};
}

bool is_nccl_row_complete(std::span<const std::string_view> cells,
                          const std::optional<NcclColumns>& columns) {
  const NcclRowLayout layout = detect_nccl_row_layout(cells, columns);
  return cells.size() >= layout.first_result_index + layout.in_place_offset + kCellsPerResult;
}

std::optional<NcclRow> parse_nccl_row(std::span<const std::string_view> cells,
                                      const std::optional<NcclColumns>& columns) {
  const NcclRowLayout layout = detect_nccl_row_layout(cells, columns);
  NcclRow row;
  row.size = parse_bounded_count(cells[0], kMaxLoggedBytes).value_or(0);
  const auto first = parse_nccl_result(cells, layout.first_result_index, row.size);
  if (!first) return std::nullopt;
  row.out_of_place = *first;
  if (layout.in_place_offset > 0)
    row.in_place = parse_nccl_result(cells, layout.first_result_index + layout.in_place_offset, row.size);
  row.count_column_bytes =
      parse_bounded_count(cells[1], kMaxLoggedBytes).value_or(0) * get_nccl_type_size(cells[2]);
  row.has_redop = layout.has_redop;
  if (columns) row.has_redop_heading = columns->has_redop;
  row.is_reduction = layout.has_redop && !is_same_name(cells[3], "none");
  row.is_rooted = layout.has_root && !cells[layout.first_result_index - 1].starts_with('-');
  row.has_error_count_column =
      columns ? columns->has_error_count_column : layout.has_redop && layout.has_root;
  return row;
}

}  // namespace fabricast::formats
