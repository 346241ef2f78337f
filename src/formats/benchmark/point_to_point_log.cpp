// Sources: src/perftest_parameters.c of github.com/linux-rdma/perftest, and the README of the OSU
// micro-benchmarks.
#include "formats/benchmark/point_to_point_log.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Index and unit of the result column.
struct ResultColumn {
  std::size_t index = 0;
  /// Unit of a bandwidth column. Unset for a latency column, which is in microseconds.
  std::optional<Rate> rate_unit;
};

std::optional<Rate> parse_perftest_rate_unit(std::string_view lower_line) {
  if (lower_line.contains("gb/s")) return gigabits_per_second(1);
  // perftest's "MB" is 2^20 bytes; newer versions say "MiB".
  if (contains_any(lower_line, {"mb/s", "mib/s"})) return Rate(0x1p20);
  return std::nullopt;
}

std::optional<ResultColumn> find_perftest_column(std::string_view lower_line) {
  if (lower_line.contains("bw average")) {
    const auto unit = parse_perftest_rate_unit(lower_line);
    return unit ? std::optional(ResultColumn{3, unit}) : std::nullopt;
  }
  // Prefer t_typical and fall back to t_avg, the only latency that fixed-duration runs print.
  const TokenList names = split_tokens(lower_line.substr(lower_line.find("#bytes")));
  for (const std::string_view column_name : {"t_typical[usec]", "t_avg[usec]"}) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, column_name) - names.begin());
    if (index < names.size()) return ResultColumn{index};
  }
  return std::nullopt;
}

std::optional<ResultColumn> find_osu_column(std::string_view lower_line) {
  if (lower_line.contains("busbw")) return std::nullopt;
  if (lower_line.contains("mb/s")) return ResultColumn{1, Rate(1e6)};
  if (lower_line.contains("latency") && lower_line.contains("(us)")) return ResultColumn{1};
  return std::nullopt;
}

std::size_t count_decimals(std::string_view number) {
  return number.size() - std::min(number.size(), number.find('.'));
}

class PointToPointReader {
 public:
  PointToPointReader(const std::string& file, Warnings& warnings) : location_{file}, warnings_(warnings) {}

  std::vector<PointToPointRun> read_runs(std::string_view text) {
    while (!text.empty()) {
      ++location_.line;
      is_line_unterminated_ = !text.contains("\n");
      const std::string_view line = strip_launcher_prefix(consume_line(text));
      if (!line.contains(" NCCL ")) read_line(line);
    }
    close_table();
    return std::move(runs_);
  }

 private:
  void read_line(std::string_view line) {
    const std::string lower_line = to_lower_case(line);
    const TokenList tokens = split_tokens(lower_line);
    if (tokens.size() < 2) return;
    if (const auto size = parse_bounded_count(tokens[0], kMaxLoggedBytes)) {
      read_row(Bytes(*size), tokens);
    } else if (lower_line.contains(" test") &&
               contains_any(lower_line, {"osu ", "bw test", "latency test"})) {
      close_table();
      next_title_ = trim_whitespace(line.substr(line.starts_with('#') ? 1 : 0));
    } else if (lower_line.contains("#bytes") && lower_line.contains("#iterations")) {
      open_table(find_perftest_column(lower_line));
    } else if (tokens[0] == "#size" || (tokens[0] == "#" && tokens[1] == "size") || tokens[0] == "size") {
      open_table(find_osu_column(lower_line));
    }
  }

  void open_table(const std::optional<ResultColumn>& column) {
    close_table();
    current_run_.location = location_;
    current_run_.title = std::exchange(next_title_, {});
    const std::string title = to_lower_case(current_run_.title);
    // OSU's collective and multi-pair tests print the same columns, so they are excluded by title.
    if (contains_any(title,
                     {"reduce", "gather", "scatter", "all-to-all", "broadcast", "barrier", "multiple"})) {
      warnings_.add(location_, "skipped the " + current_run_.title + ", which is not between two processes");
      return;
    }
    result_column_ = column;
    current_run_.is_bidirectional = contains_any(title, {"bidirectional", "bi-directional"});
    if (column && !column->rate_unit && !title.empty()) {
      // Ping-pong tests print half the round-trip time; read, atomic and get tests print the full round trip.
      current_run_.is_round_trip = contains_any(title, {"read", "atomic", "get"});
    }
  }

  void read_row(Bytes size, const TokenList& tokens) {
    // Wrapper scripts for perftest print rows such as "65536 357.21 Gb/s 0.68 Mpps" without a heading.
    if (tokens.size() == 5 && tokens[4] == "mpps" && parse_perftest_rate_unit(tokens[2])) {
      const bool continues_table = result_column_ && result_column_->index == 1 &&
                                   !current_run_.rows.empty() && current_run_.rows.back().size < size;
      if (!continues_table) open_table(ResultColumn{1, parse_perftest_rate_unit(tokens[2])});
    }
    if (!result_column_) return;
    if (is_row_truncated(tokens))
      return warnings_.add(location_, "skipped this row, at which the file is truncated");
    if (tokens.size() <= result_column_->index) return;
    const std::string_view cell = tokens[result_column_->index];
    const auto number = parse_decimal_number(cell);
    // Ignore non-table text that starts with a number.
    if (!number && cell != "inf" && cell != "nan" && cell != "-nan") return;
    if (!number || number->value < 1e-5 || number->value > 1e11)
      return warnings_.add(location_,
                           std::format("skipped this row: a result of {} is not a valid measurement", cell));
    if (tokens.back() == "fail" && !current_run_.first_failed_size) current_run_.first_failed_size = size;
    last_cell_count_ = tokens.size();
    last_decimal_count_ = count_decimals(cell);
    PointToPointRun::Row& row = current_run_.rows.emplace_back(PointToPointRun::Row{size});
    if (result_column_->rate_unit) {
      row.rate = *result_column_->rate_unit * number->value;
    } else {
      row.latency = microseconds(number->value);
    }
  }

  /// Returns true if `tokens` is the file's unterminated last line and has fewer cells than
  /// `last_cell_count_` or fewer decimals than `last_decimal_count_`.
  bool is_row_truncated(const TokenList& tokens) const {
    if (!is_line_unterminated_ || current_run_.rows.empty() || tokens.size() > result_column_->index + 1)
      return false;
    return tokens.size() < last_cell_count_ || count_decimals(tokens.back()) < last_decimal_count_;
  }

  void close_table() {
    if (!current_run_.rows.empty()) runs_.push_back(std::move(current_run_));
    current_run_ = {};
    result_column_.reset();
  }

  Location location_;
  Warnings& warnings_;
  std::vector<PointToPointRun> runs_;
  PointToPointRun current_run_;
  std::optional<ResultColumn> result_column_;
  /// Title to assign to the next table.
  std::string next_title_;
  bool is_line_unterminated_ = false;
  /// Cell and decimal counts of the previous row, used to detect truncation.
  std::size_t last_cell_count_ = 0;
  std::size_t last_decimal_count_ = 0;
};

}  // namespace

std::vector<PointToPointRun> parse_point_to_point_log(std::string_view text, const std::string& file,
                                                      Warnings& warnings) {
  return PointToPointReader(file, warnings).read_runs(text);
}

}  // namespace fabricast::formats
