#include "formats/benchmark/nccl_log.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "base/strings.hpp"
#include "formats/benchmark/nccl_inference.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

std::optional<int> parse_count_after_label(const TokenList& tokens, std::string_view label) {
  const auto count = parse_bounded_count(find_token_after(tokens, label), kMaxGpus);
  return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

/// Returns "all_reduce_perf" for "./build/all_reduce_perf_mpi"; empty unless `line` names exactly one
/// program.
std::string_view find_program_name(std::string_view line) {
  constexpr std::string_view kSuffix = "_perf";
  const auto end = line.find(kSuffix);
  if (end == std::string_view::npos) return {};
  const auto start = line.find_last_not_of("abcdefghijklmnopqrstuvwxyz_", end) + 1;
  const std::string_view program = line.substr(start, end + kSuffix.size() - start);
  const auto last_end = line.rfind(kSuffix) + kSuffix.size();
  return line.substr(0, last_end).ends_with(program) ? program : std::string_view();
}

/// Returns "2.26.2" for "NCCL version 2.26.2+cuda12.8", "RCCL version : 2.26.2-HEAD" or "nccl-library=22602".
std::string parse_library_version(std::string_view line) {
  const auto get_digits_after = [&](std::string_view label) {
    std::string_view rest = line.substr(line.find(label) + label.size());
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" :")));
    return rest.substr(0, rest.find_first_not_of("0123456789."));
  };
  if (line.contains("CCL version")) return std::string(get_digits_after("CCL version"));
  if (!line.contains("nccl-library=")) return {};
  const auto code = parse_bounded_count(get_digits_after("nccl-library="), 999'999).value_or(0);
  return code < 10'000 ? "" : std::format("{}.{}.{}", code / 10'000, code / 100 % 100, code % 100);
}

CollectiveRun::Row to_collective_row(const NcclRow& row) {
  CollectiveRun::Row result{.size = Bytes(row.size),
                            .time = microseconds(row.out_of_place.time_us.value),
                            .busbw = gigabytes_per_second(row.out_of_place.busbw.value),
                            .line = row.line_number};
  if (row.in_place) result.in_place_time = microseconds(row.in_place->time_us.value);
  if (row.has_error_count_column && row.out_of_place.validation_error_count) {
    result.validation_error_count =
        std::llround(*row.out_of_place.validation_error_count +
                     (row.in_place ? row.in_place->validation_error_count.value_or(0) : 0));
  }
  return result;
}

/// Parser state of the run being read.
struct PendingNcclRun {
  CollectiveRun run;
  NcclRunObservations observations;
  std::optional<NcclColumns> columns;
  // Maximum size and step of the configured size sweep. `size_step` is a factor if `is_step_factor`, and
  // otherwise an increment in bytes.
  std::optional<std::int64_t> max_bytes;
  double size_step = 0;
  bool is_step_factor = true;
  bool has_footer = false;
  bool has_failure = false;
  bool is_last_row_truncated = false;

  bool has_ended_early() const {
    if (has_footer) return false;
    const auto last = static_cast<double>(observations.rows.back().size);
    const double next = is_step_factor ? last * size_step : last + size_step;
    return has_failure || is_last_row_truncated ||
           (max_bytes && size_step > 0 && next <= static_cast<double>(*max_bytes));
  }
};

class NcclLogReader {
 public:
  NcclLogReader(const std::string& file, Warnings& warnings) : location_{file}, warnings_(warnings) {}

  std::vector<CollectiveRun> read_runs(std::string_view text) {
    while (!text.empty()) {
      ++location_.line;
      read_line(consume_library_message(strip_launcher_prefix(consume_line(text))));
    }
    close_run();
    if (malformed_row_count_ > 0) {
      warnings_.add(
          {location_.file, first_malformed_line_},
          std::format(
              "skipped {}, starting at this line: truncated, or the time is inconsistent with the bandwidth",
              format_count(malformed_row_count_, "row")));
    }
    return std::move(runs_);
  }

 private:
  /// Parses and strips a "host:pid:tid [gpu] NCCL INFO ..." message, which may start immediately after a
  /// table cell.
  std::string_view consume_library_message(std::string_view line) {
    const auto marker = std::min(line.find(" NCCL INFO "), line.find(" NCCL WARN "));
    if (marker == std::string_view::npos) return line;
    read_library_message(line.substr(marker));
    const std::string_view prefix = line.substr(0, line.find(':'));
    if (!prefix.contains(' ')) {
      host_names_.insert(prefix);
      return {};
    }
    // A host name may start with a digit, so find the end of the cell by matching `host_names_`.
    for (auto start = prefix.rfind(' ') + 1; start < prefix.size(); ++start) {
      if (host_names_.contains(prefix.substr(start))) return prefix.substr(0, start);
    }
    return line.substr(0, marker);
  }

  void read_library_message(std::string_view message) {
    constexpr std::string_view kEnvironmentMarker = " set by environment to ";
    if (const auto marker_offset = message.find(kEnvironmentMarker);
        marker_offset != std::string_view::npos) {
      const std::string_view name = split_tokens(message.substr(0, marker_offset + 1)).back();
      std::string_view value = trim_whitespace(message.substr(marker_offset + kEnvironmentMarker.size()));
      if (value.ends_with('.')) value.remove_suffix(1);
      if (pending_run_.has_footer) close_run();
      if (name.contains("CCL_")) pending_run_.run.environment_variables[std::string(name)] = value;
    } else if (message.contains(" nNodes ")) {
      const TokenList tokens = split_tokens(message);
      const auto rank_count = parse_count_after_label(tokens, "nRanks");
      const auto node_count = parse_count_after_label(tokens, "nNodes");
      if (rank_count > 0 && node_count > 0 && !pending_run_.observations.reported_rank_count) {
        pending_run_.observations.reported_rank_count = rank_count;
        pending_run_.observations.reported_node_count = node_count;
      }
    } else {
      read_version(message);
    }
  }

  void read_line(std::string_view line) {
    const TokenList tokens = split_tokens(line);
    if (tokens.empty()) return;
    if (TokenList cells = extract_nccl_row_cells(tokens); !cells.empty()) {
      end_row();
      if (pending_run_.has_footer) close_run();
      begin_run();
      row_line_number_ = location_.line;
      add_cells(cells);
    } else if (const TokenList rest = extract_leading_cells(tokens); !cells_.empty() && !rest.empty()) {
      add_cells(rest);
    } else if (const auto columns = parse_nccl_columns(tokens)) {
      read_heading(tokens, *columns);
    } else {
      read_metadata_line(line, tokens);
    }
  }

  void read_heading(const TokenList& tokens, const NcclColumns& columns) {
    if (std::ranges::contains(tokens, "cputime")) {
      throw InputError(location_, "the table reports CPU time, not the collective's time",
                       "run the test without -C 1");
    }
    begin_preamble();
    pending_run_.columns = columns;
  }

  void read_metadata_line(std::string_view line, const TokenList& tokens) {
    if (line.contains("Collective test concluded")) {
      end_row();
      pending_run_.observations.banner_program = find_program_name(line);
      pending_run_.has_footer = true;
      close_run();
    } else if (line.contains("Collective test starting")) {
      if (pending_run_.max_bytes) close_run();
      begin_preamble();
      pending_run_.observations.banner_program = find_program_name(line);
    } else if (line.contains("Avg bus bandwidth") || line.contains("Out of bounds values")) {
      end_row();
      pending_run_.has_footer = true;
    } else if (line.contains("nThread") && line.contains("nGpus")) {
      read_arguments(tokens);
    } else if (line.contains("Rank") && line.contains("Pid")) {
      read_device(line, tokens);
    } else if (line.contains("Reducing maxBytes")) {
      pending_run_.max_bytes = parse_bounded_count(find_token_after(tokens, "to"), kMaxLoggedBytes);
    } else if (line.contains("Test") && (line.contains(" failure") || line.contains(" timeout"))) {
      pending_run_.has_failure = true;
    } else if (const std::string_view program = find_program_name(line); !program.empty()) {
      command_line_program_ = program;
    } else {
      read_version(line);
    }
  }

  void read_version(std::string_view line) {
    std::string version = parse_library_version(line);
    if (version.empty()) return;
    if (pending_run_.has_footer || line.contains("nccl-library=")) begin_preamble();
    pending_run_.run.nccl_version = std::move(version);
  }

  void read_arguments(const TokenList& tokens) {
    if (pending_run_.max_bytes) close_run();  // the previous run printed no table
    begin_preamble();
    const std::int64_t gpu_count = std::int64_t{parse_count_after_label(tokens, "nThread").value_or(0)} *
                                   parse_count_after_label(tokens, "nGpus").value_or(0);
    if (gpu_count > 0 && gpu_count <= kMaxGpus)
      pending_run_.run.gpus_per_process = static_cast<int>(gpu_count);
    pending_run_.max_bytes = parse_bounded_count(find_token_after(tokens, "maxBytes"), kMaxLoggedBytes);
    const std::string_view step = find_token_after(tokens, "step:");  // "2(factor)" or "1048576(bytes)"
    pending_run_.size_step =
        parse_decimal_number(step.substr(0, step.find('('))).value_or(ParsedNumber()).value;
    pending_run_.is_step_factor = step.contains("factor");
  }

  /// Parses "# Rank 3 Group 0 Pid 77 on host device 3 [0x61] NVIDIA B200". Old versions omit the group.
  void read_device(std::string_view line, const TokenList& tokens) {
    const auto rank = parse_count_after_label(tokens, "Rank");
    const auto index = parse_count_after_label(tokens, "device");
    if (!rank || !index || *rank == kMaxGpus) return;
    begin_preamble();
    const std::string_view host = find_token_after(tokens, "on");
    host_names_.insert(host);
    pending_run_.observations.devices[*rank] = {parse_count_after_label(tokens, "Group").value_or(0), host,
                                                *index};
    if (const auto bus_end = line.rfind(']');
        bus_end != std::string_view::npos && pending_run_.run.gpu_name.empty()) {
      pending_run_.run.gpu_name = trim_whitespace(line.substr(bus_end + 1));
    }
  }

  void add_cells(const TokenList& cells) {
    cells_.append_range(cells);
    if (is_nccl_row_complete(cells_, pending_run_.columns)) end_row();
  }

  void end_row() {
    if (cells_.empty()) return;
    const TokenList cells = std::exchange(cells_, {});
    pending_run_.is_last_row_truncated = !is_nccl_row_complete(cells, pending_run_.columns);
    if (auto row = parse_nccl_row(cells, pending_run_.columns)) {
      row->line_number = row_line_number_;
      pending_run_.observations.rows.push_back(*row);
    } else if (malformed_row_count_++ == 0) {
      first_malformed_line_ = row_line_number_;
    }
  }

  /// Handles a line that precedes a table: closes `pending_run_` if it already has rows or a footer, then
  /// calls begin_run().
  void begin_preamble() {
    end_row();
    if (!pending_run_.observations.rows.empty() || pending_run_.has_footer) close_run();
    begin_run();
  }

  void begin_run() {
    if (pending_run_.run.location.line == 0) pending_run_.run.location = location_;
    if (pending_run_.observations.rows.empty() && !command_line_program_.empty())
      pending_run_.observations.command_line_program = std::exchange(command_line_program_, {});
  }

  void close_run() {
    end_row();
    PendingNcclRun completed = std::exchange(pending_run_, {});
    if (completed.observations.rows.empty()) {
      if (completed.max_bytes) warnings_.add(completed.run.location, "skipped a run that has no result row");
      return;
    }
    infer_run_parameters(completed.observations, completed.run);
    completed.run.ended_early = completed.has_ended_early();
    for (const NcclRow& row : completed.observations.rows)
      completed.run.rows.push_back(to_collective_row(row));
    runs_.push_back(std::move(completed.run));
  }

  Location location_;
  Warnings& warnings_;
  std::vector<CollectiveRun> runs_;
  PendingNcclRun pending_run_;
  std::set<std::string_view> host_names_;
  /// Most recent program name seen since the last table began.
  std::string_view command_line_program_;
  /// Accumulated cells of the current row, which other output may have split across lines.
  TokenList cells_;
  int row_line_number_ = 0;
  int malformed_row_count_ = 0;
  int first_malformed_line_ = 0;
};

}  // namespace

std::vector<CollectiveRun> parse_nccl_log(std::string_view text, const std::string& file,
                                          Warnings& warnings) {
  return NcclLogReader(file, warnings).read_runs(text);
}

}  // namespace fabricast::formats
