// The parsed contents of one trace file, before assemble_trace() merges it with the others.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "scenario/trace.hpp"

namespace fabricast::formats {

/// Maximum duration of a trace or activity; a longer one is treated as corrupt data. A Duration can hold the
/// sum of about 100 such durations.
constexpr Duration kMaxTraceDuration = seconds(24 * 3600);

struct TraceOptions {
  /// Name substrings of additional communication kernels.
  std::vector<std::string> comm_kernel_patterns;
  /// Rank count of the job, for files that do not record it.
  std::optional<int> world_size;
  /// Number of reader threads; 0 means one per core.
  int thread_count = 0;
};

/// A process group as referenced in one rank's file. Unknown fields are empty or 0.
struct ProcessGroupRef {
  TracedGroup group;
  /// Rank count of the group; 0 if unknown.
  int rank_count = 0;
};

struct RecordedRank {
  RankTrace trace;
  /// True if the file specifies the rank number. Otherwise ranks are numbered in file and device order.
  bool has_rank_number = false;
  std::vector<ProcessGroupRef> groups;
  /// Origin of the rank's times, in nanoseconds of its local clock.
  std::int64_t origin_ns = 0;
};

struct TraceFile {
  TraceFormat format = TraceFormat::Kineto;
  std::string format_version;
  std::string device_name;
  Bytes device_memory;
  /// Number of GPUs visible to the process.
  int device_count = 0;
  std::string host_name;
  std::optional<int> world_size;
  /// Lower bound on the job's rank count.
  int min_world_size = 1;
  /// Process groups that the file declares separately from its calls.
  std::vector<ProcessGroupRef> group_table;
  /// Ranks recorded in the file; empty if the file is JSON but not a trace.
  std::vector<RecordedRank> ranks;
  Warnings warnings;
};

}  // namespace fabricast::formats
