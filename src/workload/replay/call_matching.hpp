// Matches the calls of different ranks that form one collective, and estimates each collective's transfer
// time.
//
// A communication kernel starts when its rank is ready and ends when all ranks are done. The last rank to
// arrive does not wait, so the shortest kernel gives the transfer time. This needs no synchronised clock.
#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "scenario/trace.hpp"

namespace fabricast::workload {

struct MatchedCall {
  int group_index = 0;
  CallKind kind = CallKind::Unknown;
  /// Maximum size that any member reports.
  std::optional<Bytes> size;
  /// Number of recorded ranks that participate.
  int member_count = 0;
  /// False for a call that could not be paired with those of its group's other recorded ranks.
  bool is_paired = true;
  /// True if all ranks of the group were recorded. Otherwise `min_duration` may include time spent waiting
  /// for unrecorded ranks.
  bool is_complete = false;
  Duration min_duration;
  /// Equals `min_duration` if `is_complete`; otherwise the minimum over all calls of the same call site.
  Duration estimated_transfer_time;
  /// Index in Trace::ranks of the rank with the shortest kernel, which is the last to arrive.
  int last_arrival_rank_index = 0;
  /// Id shared by calls that appear to come from the same line of the job's code.
  int call_site_index = 0;
};

struct CallMatching {
  std::vector<MatchedCall> calls;
  /// Maps (rank index, the rank's call index) to an index in `calls`.
  std::vector<std::vector<int>> call_indices_by_rank;
  /// Offset of each rank's clock from the first rank's, estimated from the end times of collectives.
  std::vector<Duration> clock_offsets;
  int call_site_count = 0;

  int get_call_index(std::size_t rank, const Activity& activity) const {
    return call_indices_by_rank[rank][activity.call_index];
  }
  const MatchedCall& get_call(std::size_t rank, const Activity& activity) const {
    return calls[get_call_index(rank, activity)];
  }
};

/// Matches the calls of the ranks of `trace`, and adds a warning to `warnings` if any call is unpaired.
/// Throws InputError if ranks disagree on the calls of a named group.
CallMatching match_calls(const Trace& trace, Warnings& warnings);

}  // namespace fabricast::workload
