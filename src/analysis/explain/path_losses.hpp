// Attributes the time lost by the transfers that determine a job's duration to individual links.
//
// The flow engine records each transfer's bottleneck link. The packet engine does not, so a link at which
// packets queued is charged its busy time in excess of the transfer's busiest sender, and the root of a pause
// tree is charged the time for which it blocked the transfer's path. Both are capped at the transfer's excess
// over its ideal completion time. The remainder is attributed to timeouts or to congestion-control backoff.
#pragma once

#include <vector>

#include "analysis/explain/pause_forest.hpp"

namespace fabricast::explain {

struct LinkLoss {
  network::LinkId link;
  /// Kind of stall. StallKind::SenderLimited means that `link` was not overloaded, but its ECN marks or trims
  /// caused sender backoff.
  engine::StallKind kind = engine::StallKind::None;
  Duration lost_time;
  /// The transfer that lost the most time at `link`.
  int transfer_index = 0;
  /// Packet engine only: the part of `lost_time` caused by sender backoff while the link had spare capacity.
  Duration backoff_time;
};

/// Losses of a critical path, or of a job's longest raw flow.
struct PathLosses {
  int source_index = 0;
  bool is_critical = true;
  Duration duration;
  /// One entry per link and stall kind, sorted by descending lost time.
  std::vector<LinkLoss> losses;
};

std::vector<PathLosses> find_path_losses(const ObservedRun& run, PathResolver& path_resolver,
                                         const PauseForest& forest);

/// Minimum ratio of a link's busy time to that of its busiest sender for the link to count as overloaded.
constexpr double kOverloadThreshold = 1.1;

}  // namespace fabricast::explain
