// Finding types produced by comparing a benchmark log with its prediction.
#pragma once

#include <variant>
#include <vector>

#include "base/units.hpp"

namespace fabricast::bench {

enum class SizeRange { Small, Medium, Large };

enum class SizeRangeAssessment {
  WithinModelError,
  FasterThanPredicted,
  /// The median slowdown of SizeRange::Large exceeds the range's `max_slowdown`, but the slowdown at its
  /// largest size does not.
  LatePeak,
  /// Slower than predicted across several NVLink racks, where the model is known to underestimate the time.
  ModelOptimistic,
  Slow,
  SeverelySlow
};

struct SizeRangeFinding {
  SizeRange size_range = SizeRange::Small;
  SizeRangeAssessment assessment = SizeRangeAssessment::WithinModelError;
  bool is_point_to_point = false;
  Bytes min_size;
  Bytes max_size;
  /// Median of measured time / predicted time.
  double median_slowdown = 1;
  /// Bus bandwidths at `max_size`.
  Rate measured_bandwidth;
  Rate predicted_bandwidth;
};

struct CorruptedResults {
  std::vector<Bytes> message_sizes;
};

/// The out-of-place time exceeds 1.5 times the in-place time at each of `message_sizes`.
struct NoisySizes {
  std::vector<Bytes> message_sizes;
};

/// The log lists no ranks, so `rank_count` is estimated from the logged bus bandwidth.
struct EstimatedRankCount {
  int rank_count = 0;
};

enum class RunCaveat {
  MessagesTooSmall,
  EndedEarly,
  MultipleGpusPerProcess,
  ConcurrentCommunicators,
  FabricUnused,
  NvlinkBound,
  AssumedRoundTrip,
  AssumedOneWay
};

using BenchFinding =
    std::variant<SizeRangeFinding, CorruptedResults, NoisySizes, EstimatedRankCount, RunCaveat>;

}  // namespace fabricast::bench
