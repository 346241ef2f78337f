#include "analysis/bench/findings.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/statistics.hpp"

namespace fabricast::bench {
namespace {

struct MessageSizeRange {
  SizeRange range;
  Bytes end_size;
  /// Maximum ratio of measured to predicted time that is accepted; above the model's error on healthy
  /// clusters.
  double max_slowdown;
};

constexpr std::array<MessageSizeRange, 3> kCollectiveSizeRanges{{{SizeRange::Small, kibibytes(256), 1.7},
                                                                 {SizeRange::Medium, mebibytes(256), 1.7},
                                                                 {SizeRange::Large, kMaxMessageSize, 1.2}}};
constexpr std::array<MessageSizeRange, 2> kPointToPointSizeRanges{
    {{SizeRange::Small, kibibytes(32), 1.7}, {SizeRange::Large, kMaxMessageSize, 1.1}}};
constexpr double kSevereSlowdownThreshold = 4;

/// Classifies `slowdown`, the median over `range`, against `range.max_slowdown`. `last_row` is the row with
/// the largest size in `range`.
SizeRangeAssessment assess_size_range(const BenchComparison& comparison, const MessageSizeRange& range,
                                      double slowdown, const BenchComparisonRow& last_row) {
  using enum SizeRangeAssessment;
  if (slowdown * range.max_slowdown < 1) return FasterThanPredicted;
  if (slowdown <= range.max_slowdown) return WithinModelError;
  if (range.range == SizeRange::Large && last_row.compute_slowdown() <= range.max_slowdown) return LatePeak;
  if (comparison.cluster.get_domain_count() <= 1) return Slow;
  const Server& server = comparison.cluster.server;
  if (server.scaleup_domain > server.gpus_per_node) return ModelOptimistic;
  return slowdown > kSevereSlowdownThreshold && !comparison.is_point_to_point ? SeverelySlow : Slow;
}

void evaluate_size_range(BenchComparison& comparison, const MessageSizeRange& range,
                         std::vector<BenchComparisonRow> rows) {
  std::ranges::sort(rows, {}, &BenchComparisonRow::size);
  std::vector<double> slowdowns(rows.size());
  std::ranges::transform(rows, slowdowns.begin(), &BenchComparisonRow::compute_slowdown);
  const double slowdown = compute_median(slowdowns);
  const BenchComparisonRow& last_row = rows.back();
  const SizeRangeAssessment assessment = assess_size_range(comparison, range, slowdown, last_row);
  if (assessment == SizeRangeAssessment::Slow || assessment == SizeRangeAssessment::SeverelySlow)
    comparison.is_underperforming = true;
  comparison.findings.emplace_back(SizeRangeFinding{range.range, assessment, comparison.is_point_to_point,
                                                    rows.front().size, last_row.size, slowdown,
                                                    last_row.compute_bus_bandwidth(last_row.measured_time),
                                                    last_row.compute_bus_bandwidth(last_row.predicted_time)});
}

bool uses_tree_algorithm(const BenchComparisonRow& row) {
  return row.selection &&
         (row.selection->algorithm == Algorithm::Tree || row.selection->algorithm == Algorithm::NvlsTree);
}

}  // namespace

void add_size_range_findings(BenchComparison& comparison) {
  if (comparison.rows.empty()) {
    comparison.findings.emplace_back(RunCaveat::MessagesTooSmall);
    return;
  }
  using Ranges = std::span<const MessageSizeRange>;
  Bytes start_size;
  for (const MessageSizeRange& range :
       comparison.is_point_to_point ? Ranges(kPointToPointSizeRanges) : Ranges(kCollectiveSizeRanges)) {
    std::vector<BenchComparisonRow> rows;
    std::ranges::copy_if(comparison.rows, std::back_inserter(rows), [&](const BenchComparisonRow& row) {
      return row.size >= start_size && row.size < range.end_size;
    });
    if (!rows.empty()) evaluate_size_range(comparison, range, std::move(rows));
    start_size = range.end_size;
  }
}

void add_log_findings(BenchComparison& comparison, const formats::CollectiveRun& run, Collective collective) {
  std::vector<Bytes> corrupted_sizes;
  std::vector<Bytes> noisy_sizes;
  for (const formats::CollectiveRun::Row& row : run.rows) {
    if (row.validation_error_count > 0) corrupted_sizes.push_back(row.size);
    if (row.size > Bytes() && row.in_place_time && row.time > *row.in_place_time * 1.5)
      noisy_sizes.push_back(row.size);
  }
  const auto add_finding_if = [&](bool condition, BenchFinding finding) {
    if (condition) comparison.findings.push_back(std::move(finding));
  };
  comparison.is_underperforming =
      comparison.is_underperforming || !corrupted_sizes.empty() || run.ended_early;
  add_finding_if(!corrupted_sizes.empty(), CorruptedResults{corrupted_sizes});
  add_finding_if(run.ended_early, RunCaveat::EndedEarly);
  add_finding_if(!noisy_sizes.empty(), NoisySizes{noisy_sizes});
  add_finding_if(run.gpus_per_process > 1, RunCaveat::MultipleGpusPerProcess);
  add_finding_if(run.communicator_count > 1, RunCaveat::ConcurrentCommunicators);
  add_finding_if(run.is_rank_count_estimated, EstimatedRankCount{run.rank_count.value_or(0)});
  const Cluster& cluster = comparison.cluster;
  add_finding_if(cluster.get_domain_count() == 1, RunCaveat::FabricUnused);
  add_finding_if(cluster.get_domain_count() == 2 && cluster.get_node_count() == 2 &&
                     !comparison.is_underperforming && cluster.gpus > 2 &&
                     collective == Collective::AllReduce && uses_tree_algorithm(comparison.rows.back()),
                 RunCaveat::NvlinkBound);
}

}  // namespace fabricast::bench
