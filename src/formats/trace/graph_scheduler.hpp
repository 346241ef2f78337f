// Assigns start and end times to a dependency graph as if one rank ran it in isolation.
#pragma once

#include <span>

#include "scenario/trace.hpp"

namespace fabricast::formats {

/// Appends activities to a RankTrace. Each starts when its stream is free and all its `dependencies` have
/// ended.
class GraphScheduler {
 public:
  explicit GraphScheduler(RankTrace& rank) : rank_trace_(rank) {}

  /// Both add_activity() overloads return the index of the new activity in RankTrace::activities.
  int add_activity(ActivityKind kind, int stream, Duration duration, std::span<const int> dependencies,
                   int name_index = -1);
  int add_activity(const TracedCall& call, int stream, Duration duration, std::span<const int> dependencies);

 private:
  RankTrace& rank_trace_;
  std::vector<Time> stream_free_times_;
};

}  // namespace fabricast::formats
