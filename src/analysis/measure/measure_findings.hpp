// Finding types that describe a measured job's use of the network.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "base/units.hpp"

namespace fabricast::measure {

/// The times come from running each rank's graph alone with its recorded durations.
struct IsolatedGraphTimes {};

struct Straggler {
  int rank = 0;
  /// Number of collectives at which the rank arrived last.
  std::int64_t last_arrival_count = 0;
  /// Fraction of the total wait time that the rank caused.
  double wait_fraction = 0;
};

struct StragglerWait {
  /// Fraction of the time in communication kernels that is waiting.
  double wait_fraction = 0;
  /// `max_wait_rank` is the rank with the longest wait time, `kernel_time` its time in communication kernels,
  /// and `transfer_time` the part of `kernel_time` spent on data transfer.
  int max_wait_rank = 0;
  Duration kernel_time;
  Duration transfer_time;
  std::vector<Straggler> stragglers;
};

struct FabricTransferFraction {
  /// Fraction of a GPU's transfer time in groups that cross the fabric.
  double fabric_fraction = 0;
  /// Transfer time per GPU in groups that stay within a scale-up domain.
  Duration scaleup_time;
};

/// `estimated_time`, the fabric transfer time estimated from the fastest equivalent calls, is below
/// kReportThresholdRatio times `measured_time`.
struct UnrecordedRankWait {
  Duration measured_time;
  Duration estimated_time;
};

struct HostBound {
  double idle_fraction = 0;
};

enum class ReplayFidelity { Accurate, Inaccurate, UnexplainedGaps };

/// Accuracy of the replay in MeasureResult::replay_validation.
struct ReplayAssessment {
  ReplayFidelity fidelity = ReplayFidelity::Accurate;
  /// Replayed time / recorded time - 1.
  double relative_error = 0;
};

struct MissingSizes {
  std::int64_t unsized_call_count = 0;
  std::int64_t call_count = 0;
};

/// The trace does not list the members of some process groups.
struct AssumedGroupMembers {};

using MeasureFinding =
    std::variant<IsolatedGraphTimes, StragglerWait, FabricTransferFraction, UnrecordedRankWait, HostBound,
                 ReplayAssessment, MissingSizes, AssumedGroupMembers>;

enum class SavingKind {
  NoCommunication,
  NoTransferTimes,
  CrossesFabric,
  /// A single rank was recorded, of a job whose size is unknown.
  MayCrossFabric,
  WithinScaleupDomain
};

/// Upper bound on the job time that any fabric could save.
struct MeasureSummary {
  SavingKind kind = SavingKind::NoCommunication;
  /// Maximum saving as a fraction of the job's time. For WithinScaleupDomain and MayCrossFabric, the maximum
  /// fraction of exposed transfer time over the ranks.
  double time_fraction = 0;
  /// False if a call that contributes to `time_fraction` was not recorded on all of its ranks, which makes
  /// `time_fraction` an upper bound.
  bool is_exact = true;
  /// False if a call that contributes to `time_fraction` has an unknown size.
  bool has_all_sizes = true;
};

struct MeasureResult;

std::vector<MeasureFinding> collect_findings(const MeasureResult& result);
MeasureSummary summarize_saving(const MeasureResult& result);

}  // namespace fabricast::measure
