#include "analysis/measure/measure_findings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "analysis/measure/measure.hpp"

namespace fabricast::measure {
namespace {

/// Reporting thresholds, as fractions of the recorded time.
constexpr double kIdleFractionThreshold = 0.25;
constexpr double kUnexplainedFractionThreshold = 0.25;
constexpr double kReplayTolerance = 0.03;

Duration sum_over_ranks(const MeasureResult& result, auto get_time) {
  Duration sum;
  for (const MeasuredRank& rank : result.ranks) sum += std::invoke(get_time, rank);
  return sum;
}

std::optional<MeasureFinding> find_straggler_wait(const MeasureResult& result) {
  const Duration wait_time = sum_over_ranks(result, &MeasuredRank::wait_time);
  if (wait_time == Duration()) return std::nullopt;
  const MeasuredRank& max_wait_rank = *std::ranges::max_element(result.ranks, {}, &MeasuredRank::wait_time);
  StragglerWait finding{wait_time / (wait_time + sum_over_ranks(result, &MeasuredRank::transfer_time)),
                        max_wait_rank.rank, max_wait_rank.wait_time + max_wait_rank.transfer_time,
                        max_wait_rank.transfer_time};
  for (const int rank_index : result.straggler_ranks) {
    const MeasuredRank& rank = *std::ranges::find(result.ranks, rank_index, &MeasuredRank::rank);
    finding.stragglers.push_back({rank_index, rank.last_arrival_count, rank.caused_wait_time / wait_time});
  }
  return finding;
}

std::optional<MeasureFinding> find_fabric_transfer_fraction(const MeasureResult& result) {
  if (result.transfer_time == Duration() || result.fabric_transfer_time == Duration()) return std::nullopt;
  const Duration total_time = sum_over_ranks(result, &MeasuredRank::transfer_time);
  const Duration fabric_time = sum_over_ranks(result, &MeasuredRank::fabric_transfer_time);
  return FabricTransferFraction{fabric_time / total_time,
                                (total_time - fabric_time) / std::ssize(result.ranks)};
}

std::optional<MeasureFinding> find_unrecorded_rank_wait(const MeasureResult& result) {
  constexpr double kReportThresholdRatio = 0.9;
  if (result.estimated_fabric_transfer_time >= result.fabric_transfer_time * kReportThresholdRatio)
    return std::nullopt;
  return UnrecordedRankWait{result.fabric_transfer_time, result.estimated_fabric_transfer_time};
}

std::optional<MeasureFinding> find_host_bound(const MeasureResult& result) {
  const Duration idle_time =
      sum_over_ranks(result, [](const MeasuredRank& rank) { return rank.breakdown.idle_time; });
  const Duration span =
      sum_over_ranks(result, [](const MeasuredRank& rank) { return rank.breakdown.time_span; });
  if (idle_time <= span * kIdleFractionThreshold) return std::nullopt;
  return HostBound{idle_time / span};
}

std::optional<MeasureFinding> assess_replay(const MeasureResult& result) {
  if (!result.replay_validation || result.format == TraceFormat::Chakra) return std::nullopt;
  const double error =
      (result.replay_validation->replayed_time / result.replay_validation->recorded_time) - 1;
  if (result.replay_validation->unexplained_fraction > kUnexplainedFractionThreshold)
    return ReplayAssessment{ReplayFidelity::UnexplainedGaps, error};
  return ReplayAssessment{
      std::abs(error) > kReplayTolerance ? ReplayFidelity::Inaccurate : ReplayFidelity::Accurate, error};
}

double compute_max_exposed_fraction(const MeasureResult& result) {
  double max_fraction = 0;
  for (const MeasuredRank& rank : result.ranks) {
    if (rank.breakdown.time_span > Duration())
      max_fraction = std::max(max_fraction, rank.breakdown.exposed_transfer_time / rank.breakdown.time_span);
  }
  return max_fraction;
}

}  // namespace

std::vector<MeasureFinding> collect_findings(const MeasureResult& result) {
  std::vector<MeasureFinding> findings;
  if (result.has_transfer_times) {
    if (result.format == TraceFormat::Chakra) findings.emplace_back(IsolatedGraphTimes());
    for (const auto check : {find_straggler_wait, find_fabric_transfer_fraction, find_unrecorded_rank_wait,
                             find_host_bound, assess_replay}) {
      if (auto finding = check(result)) findings.push_back(std::move(*finding));
    }
  }
  MissingSizes missing_sizes;
  bool has_assumed_members = false;
  for (const MeasuredCallStats& row : result.call_stats) {
    missing_sizes.call_count += row.call_count;
    missing_sizes.unsized_call_count += row.call_count - row.sized_call_count;
    has_assumed_members = has_assumed_members || (row.has_assumed_members && !row.is_intra_domain);
  }
  if (missing_sizes.unsized_call_count > 0) findings.emplace_back(missing_sizes);
  if (has_assumed_members) findings.emplace_back(AssumedGroupMembers());
  return findings;
}

MeasureSummary summarize_saving(const MeasureResult& result) {
  if (result.call_stats.empty()) return {SavingKind::NoCommunication};
  if (!result.max_saving_fraction) return {SavingKind::NoTransferTimes};
  MeasureSummary summary{SavingKind::CrossesFabric, *result.max_saving_fraction};
  if (std::ranges::none_of(result.call_stats, &MeasuredCallStats::crosses_fabric)) {
    summary = {!result.is_world_size_known && result.ranks.size() == 1 ? SavingKind::MayCrossFabric
                                                                       : SavingKind::WithinScaleupDomain,
               compute_max_exposed_fraction(result)};
  }
  for (const MeasuredCallStats& row : result.call_stats) {
    if (summary.kind == SavingKind::CrossesFabric && !row.crosses_fabric) continue;
    summary.is_exact = summary.is_exact && row.is_complete;
    summary.has_all_sizes = summary.has_all_sizes && row.sized_call_count == row.call_count;
  }
  return summary;
}

}  // namespace fabricast::measure
