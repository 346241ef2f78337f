// Observations that limit or qualify a diagnosis without indicating any of the ranked causes.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/diagnose/symptom_evidence.hpp"
#include "base/error.hpp"

namespace fabricast::diagnose {

enum class InputLimitation {
  WrongResults,
  EndedEarly,
  FasterThanModel,
  WithinScaleupDomain,
  NoLargeSizes,
  IdleCounters
};

/// Why the times of a run are not evaluated.
enum class SkipReason {
  UnsupportedTest,
  SingleRank,
  ConcurrentCommunicators,
  MultipleNvlinkRacks,
  NoPredictableSize
};

struct AssumedRankCount {
  int rank_count = 0;
};

/// A run that is ignored because the run of the same test at `slower_run_location` is slower by a factor of
/// `speedup`, which exceeds kMaxRepeatedRunRatio.
struct FasterDuplicate {
  double speedup = 1;
  Location slower_run_location;
};

/// Bus bandwidths with NCCL's configured settings and with its defaults.
struct NcclSettingsLimit {
  Rate configured_bandwidth;
  Rate default_bandwidth;
};

/// Bus bandwidths of the fault-free cluster with ECMP and with per-packet load balancing.
struct HashCollisionLimit {
  Rate ecmp_bandwidth;
  Rate balanced_bandwidth;
};

struct LoggedFailure {
  std::string error_message;
};

struct NcclEnvironment {
  std::vector<NcclSetting> settings;
};

struct DiagnosisNote {
  using Detail = std::variant<InputLimitation, SkipReason, AssumedRankCount, FasterDuplicate,
                              NcclSettingsLimit, HashCollisionLimit, LoggedFailure, NcclEnvironment>;

  /// Location of the input that the note applies to; unset if the note applies to all inputs.
  std::optional<Location> location;
  Detail detail;
};

}  // namespace fabricast::diagnose
