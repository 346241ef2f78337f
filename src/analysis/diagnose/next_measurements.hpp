// Selects the measurements that best distinguish causes that fit equally well.
#pragma once

#include <optional>
#include <vector>

#include "analysis/diagnose/cause_ranking.hpp"

namespace fabricast::diagnose {

enum class MeasurementKind {
  NcclDebugLog,
  InfiniBandCounters,
  FabricManagerCounters,
  ServerCounters,
  LeafCounters,
  Ring,
  AllToAll,
  SmallMessages,
  ServerPairRings,
  MoreQueuePairs,
  NoGpuDirect
};

struct NextMeasurement {
  /// The expected result if `cause` is the actual root cause.
  struct Expectation {
    RootCause cause = RootCause::Healthy;
    /// The symptoms expected in the output of a log or counter inspection.
    std::vector<SymptomKind> symptoms;
    /// For a benchmark: its simulated time and, if it is bandwidth-bound, its bus bandwidth.
    std::optional<Duration> expected_time;
    std::optional<Rate> expected_bandwidth;
    /// True if the server pair with the slow NIC would take longer than `expected_time`.
    bool has_slower_pair = false;
  };

  MeasurementKind kind = MeasurementKind::NcclDebugLog;
  /// The benchmark to run; unset for counters.
  std::optional<BenchmarkCall> call;
  std::vector<Expectation> expectations;
  /// True if the measurement is proposed only because times alone do not rule out packet loss.
  bool is_loss_check = false;
};

/// Greedily selects up to kMaxNextMeasurementCount measurements, each of which best separates the remaining
/// pairs of `causes`. Skips measurements that `benchmarks` or `symptoms` already contain.
std::vector<NextMeasurement> select_next_measurements(std::span<const RankedCause> causes,
                                                      const BenchmarkCurveSet& benchmarks,
                                                      const SymptomSet& symptoms,
                                                      const sim::StudyOptions& options);

}  // namespace fabricast::diagnose
