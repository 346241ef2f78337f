#include "formats/trace/graph_scheduler.hpp"

#include <algorithm>

#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

int GraphScheduler::add_activity(ActivityKind kind, int stream, Duration duration,
                                 std::span<const int> dependencies, int name_index) {
  const auto index = static_cast<int>(rank_trace_.activities.size());
  rank_trace_.stream_count = std::max(rank_trace_.stream_count, stream + 1);
  stream_free_times_.resize(rank_trace_.stream_count);
  Time start = stream_free_times_[stream];
  for (const int dependency : dependencies) {
    start = std::max(start, rank_trace_.activities[dependency].end);
    rank_trace_.dependencies.emplace_back(index, dependency);
  }
  stream_free_times_[stream] = start + duration;
  if (stream_free_times_[stream] > Time(kMaxTraceDuration)) {
    throw InputError({rank_trace_.file},
                     "the trace would run for more than a day, so some of its durations are invalid",
                     "check the unit of the durations");
  }
  rank_trace_.activities.push_back({.start = start,
                                    .end = stream_free_times_[stream],
                                    .stream_index = stream,
                                    .name_index = name_index,
                                    .kind = kind});
  return index;
}

int GraphScheduler::add_activity(const TracedCall& call, int stream, Duration duration,
                                 std::span<const int> dependencies) {
  const int index = add_activity(ActivityKind::Communication, stream, duration, dependencies);
  rank_trace_.activities[index].call_index = static_cast<int>(rank_trace_.calls.size());
  rank_trace_.calls.push_back(call);
  return index;
}

}  // namespace fabricast::formats
