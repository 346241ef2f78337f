#include "formats/trace/trace_assembly.hpp"

#include <algorithm>
#include <filesystem>
#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/trace_groups.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

/// Maximum accepted time gap between the recordings of two ranks, which tolerates clock skew between hosts.
constexpr double kMaxClockSkewSeconds = 30;
/// Limit on the total duration of all activities, so that any sum of them fits in a Duration.
constexpr double kMaxTotalActivitySeconds = 2e6;

const std::string& get_trace_file_name(const TraceFile& file) { return file.ranks.front().trace.file; }

InputError make_job_mismatch_error(const std::string& file, const std::string& difference) {
  return InputError({file}, difference + ", so the two files are from different recordings",
                    "provide one file for each rank, all from the same job and the same steps. If the "
                    "profiler wrote several cycles, provide the files of one");
}

/// Parses the rank in names such as "rank3.json", "rank_3_trace.json" or "prefix.3.et".
std::optional<int> parse_rank_from_file_name(const std::string& file) {
  const std::string name = to_lower_case(std::filesystem::path(file).filename().string());
  std::string_view digits = name;
  if (const auto suffix = name.rfind(".et"); suffix != std::string::npos && suffix > 0) {
    digits = digits.substr(0, suffix).substr(name.find_last_of("._-", suffix - 1) + 1);
  } else if (const auto rank_offset = name.rfind("rank"); rank_offset != std::string::npos) {
    digits.remove_prefix(std::min(name.size(), name.find_first_not_of("_-", rank_offset + 4)));
    digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  }
  const auto number = parse_bounded_count(digits, kMaxGpus - 1);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

void validate_trace_consistency(const std::vector<TraceFile>& files) {
  const TraceFile& first = files.front();
  for (const TraceFile& file : files) {
    if (file.format != first.format) {
      throw make_job_mismatch_error(get_trace_file_name(file),
                                    std::format("it is from {}, and {} from {}", get_enum_name(file.format),
                                                get_trace_file_name(first), get_enum_name(first.format)));
    }
    if (file.world_size && first.world_size && file.world_size != first.world_size) {
      throw make_job_mismatch_error(
          get_trace_file_name(file),
          std::format("its job has {}, and that of {} has {}", format_count(*file.world_size, "rank"),
                      get_trace_file_name(first), *first.world_size));
    }
  }
}

void complete_process_group(ProcessGroupRef& group_ref, const std::vector<ProcessGroupRef>& table) {
  const auto table_entry =
      std::ranges::find(table, group_ref.group.name, [](const auto& entry) { return entry.group.name; });
  if (table_entry == table.end() || group_ref.group.name.empty()) return;
  if (group_ref.group.ranks.empty()) group_ref.group.ranks = table_entry->group.ranks;
  if (group_ref.group.description.empty()) group_ref.group.description = table_entry->group.description;
  if (group_ref.rank_count == 0) group_ref.rank_count = table_entry->rank_count;
}

std::vector<RecordedRank> assign_rank_numbers(std::vector<TraceFile>& files) {
  std::vector<RecordedRank> ranks;
  for (TraceFile& file : files) {
    const auto file_name_rank =
        file.ranks.size() == 1 ? parse_rank_from_file_name(get_trace_file_name(file)) : std::nullopt;
    for (RecordedRank& rank : file.ranks) {
      if (!rank.has_rank_number) rank.trace.rank = file_name_rank.value_or(static_cast<int>(ranks.size()));
      for (ProcessGroupRef& group_ref : rank.groups) complete_process_group(group_ref, file.group_table);
      ranks.push_back(std::move(rank));
    }
  }
  const auto get_rank_number = [](const RecordedRank& rank) { return rank.trace.rank; };
  std::ranges::stable_sort(ranks, {}, get_rank_number);
  if (const auto duplicate = std::ranges::adjacent_find(ranks, {}, get_rank_number);
      duplicate != ranks.end()) {
    throw make_job_mismatch_error(
        duplicate[1].trace.file,
        std::format("it is rank {}, as is {}", get_rank_number(*duplicate), duplicate->trace.file));
  }
  return ranks;
}

void shift_rank_times(RankTrace& rank, Duration offset) {
  const auto apply_offset = [offset](auto&... times) { ((times = times + offset), ...); };
  for (Activity& activity : rank.activities) {
    apply_offset(activity.start, activity.end);
    if (activity.has_launch()) apply_offset(activity.launch_start, activity.launch_end);
  }
  for (TracedStep& step : rank.steps) apply_offset(step.start, step.end);
  for (HostSync& sync : rank.host_syncs) apply_offset(sync.start, sync.end);
  for (StreamWait& wait : rank.stream_waits) apply_offset(wait.time, wait.event_record_time);
}

/// Shifts the times of each element of `ranks` to the first rank's clock. Throws InputError if a rank has no
/// step in common with the first rank, or if their recordings are more than kMaxClockSkewSeconds apart.
void align_rank_clocks(std::vector<RecordedRank>& ranks) {
  const RankTrace& first = ranks.front().trace;
  const auto compute_span_seconds = [](const RankTrace& rank) {
    return to_seconds(rank.activities.back().end - rank.activities.front().start);
  };
  for (RecordedRank& rank : ranks) {
    const double offset_seconds =
        (static_cast<double>(rank.origin_ns) - static_cast<double>(ranks.front().origin_ns)) / 1e9;
    if (offset_seconds > compute_span_seconds(first) + kMaxClockSkewSeconds ||
        -offset_seconds > compute_span_seconds(rank.trace) + kMaxClockSkewSeconds) {
      throw make_job_mismatch_error(rank.trace.file,
                                    std::format("it was recorded {:.0f} s {} {}", std::abs(offset_seconds),
                                                offset_seconds > 0 ? "after" : "before", first.file));
    }
    const auto is_step_in_first_rank = [&](const TracedStep& step) {
      return std::ranges::find(first.steps, step.step_number, &TracedStep::step_number) != first.steps.end();
    };
    if (!first.steps.empty() && !rank.trace.steps.empty() &&
        std::ranges::none_of(rank.trace.steps, is_step_in_first_rank))
      throw make_job_mismatch_error(rank.trace.file,
                                    std::format("it has no step in common with {}", first.file));
    shift_rank_times(rank.trace, nanoseconds(static_cast<double>(rank.origin_ns - ranks.front().origin_ns)));
  }
}

void set_world_size(Trace& trace, const std::vector<TraceFile>& files, const std::vector<RecordedRank>& ranks,
                    const TraceOptions& options, Warnings& warnings) {
  int min_world_size = ranks.back().trace.rank + 1;
  std::optional<int> world_size;
  for (const TraceFile& file : files) {
    min_world_size = std::max(min_world_size, file.min_world_size);
    if (file.world_size) world_size = file.world_size;
  }
  for (const RecordedRank& rank : ranks) {
    for (const ProcessGroupRef& group_ref : rank.groups) {
      const std::vector<int>& members = group_ref.group.ranks;
      if (!world_size)
        min_world_size = std::max(
            {min_world_size, group_ref.rank_count, members.empty() ? 0 : std::ranges::max(members) + 1});
    }
    // A rank with communication calls implies a world size of at least 2.
    if (!world_size && !trace.is_graph() && !rank.trace.calls.empty())
      min_world_size = std::max(min_world_size, 2);
  }
  if (world_size && options.world_size && world_size != options.world_size) {
    warnings.add({ranks.front().trace.file},
                 std::format("recorded_gpus has no effect: the file specifies {}", *world_size));
  }
  if (!world_size) world_size = options.world_size;
  if (world_size && *world_size < min_world_size) {
    throw InputError({ranks.back().trace.file},
                     std::format("the job's declared size is {}, but the files show {}",
                                 format_count(*world_size, "rank"), min_world_size),
                     "provide the files of one job, and its actual GPU count");
  }
  trace.world_size = world_size.value_or(min_world_size);
  trace.is_world_size_known = world_size.has_value();
}

int infer_gpus_per_host(const std::vector<TraceFile>& files, bool has_every_rank) {
  const TraceFile& first = files.front();
  if (has_every_rank && !first.host_name.empty() && files.back().host_name != first.host_name)
    return static_cast<int>(std::ranges::count(files, first.host_name, &TraceFile::host_name));
  // Return 0 (unknown) if `device_count` is at most 1, because a launcher may expose only one GPU to each
  // process.
  return first.device_count > 1 ? first.device_count : 0;
}

}  // namespace

Trace assemble_trace(std::vector<TraceFile> files, const TraceOptions& options, Warnings& warnings) {
  validate_trace_consistency(files);
  const TraceFile& first = files.front();
  Trace trace{first.format, get_trace_file_name(first), first.format_version, first.device_name,
              first.device_memory};
  for (const TraceFile& file : files) {
    for (const std::string& message : file.warnings.get_messages()) warnings.add(message);
    if (!file.device_name.empty() && file.device_name != first.device_name && !first.device_name.empty()) {
      warnings.add({trace.path}, std::format("its GPU, {}, is assumed for all ranks, but some have {}",
                                             first.device_name, file.device_name));
    }
  }
  std::vector<RecordedRank> ranks = assign_rank_numbers(files);
  if (!trace.is_graph()) align_rank_clocks(ranks);
  set_world_size(trace, files, ranks, options, warnings);

  std::vector<std::vector<ProcessGroupRef>> group_refs;
  double total_activity_seconds = 0;
  for (RecordedRank& rank : ranks) {
    for (const Activity& activity : rank.trace.activities)
      total_activity_seconds += to_seconds(activity.get_duration());
    if (total_activity_seconds > kMaxTotalActivitySeconds) {
      throw InputError(
          {rank.trace.file},
          std::format("the total kernel time exceeds {}", format_quantity(seconds(kMaxTotalActivitySeconds))),
          "provide fewer steps or ranks");
    }
    group_refs.push_back(std::move(rank.groups));
    trace.ranks.push_back(std::move(rank.trace));
  }
  trace.gpus_per_host = infer_gpus_per_host(files, trace.has_every_rank());
  resolve_groups(trace, group_refs);
  return trace;
}

}  // namespace fabricast::formats
