#include "analysis/compare/report_diff.hpp"

#include <cmath>
#include <ranges>

namespace fabricast::compare {
namespace {

/// Minimum relative change of a metric that is reported; below the precision of any printed value.
constexpr double kMinReportedRelativeChange = 1e-5;

}  // namespace

void record_result(std::span<const CandidateCost> candidates, const Decision& decision,
                   formats::DecisionRecord& record) {
  record.recommended_candidate = decision.choice;
  record.is_decisive = decision.is_decisive();
  record.confidence = decision.confidence;
  for (const CandidateCost& candidate : candidates) {
    auto& metrics = record.metrics[candidate.name];
    metrics = {{"network_capex_usd", candidate.compute_capex().count()},
               {"network_power_w", candidate.compute_power().count()},
               {"cost_per_year_usd", candidate.compute_annual_cost().count()}};
    if (candidate.jobs.size() == 1) {
      metrics["time_s"] = to_seconds(candidate.jobs.front().time);
    } else {
      metrics["work_gpu_hours"] = candidate.compute_gpu_hours();
    }
  }
}

ReportDiff compute_report_diff(const formats::DecisionRecord& before, const formats::DecisionRecord& after) {
  ReportDiff diff{before.date,
                  before.program_version,
                  {before.recommended_candidate, before.is_decisive, before.confidence},
                  {after.recommended_candidate, after.is_decisive, after.confidence}};
  diff.added_settings.assign_range(after.scenario.overrides |
                                   std::views::drop(std::ssize(before.scenario.overrides)));
  if (after.seed != before.seed) diff.changed_seed = after.seed;
  if (after.engine != before.engine) diff.changed_engine = after.engine;
  for (const auto& [name, metrics] : before.metrics) {
    if (!after.metrics.contains(name)) diff.removed_candidates.push_back(name);
  }
  for (const auto& [name, metrics] : after.metrics) {
    const auto previous_candidate = before.metrics.find(name);
    if (previous_candidate == before.metrics.end()) {
      diff.added_candidates.push_back(name);
      continue;
    }
    for (const auto& [key, value] : metrics) {
      const auto previous_metric = previous_candidate->second.find(key);
      if (previous_metric != previous_candidate->second.end() &&
          std::abs(value - previous_metric->second) >
              kMinReportedRelativeChange * std::abs(previous_metric->second))
        diff.changed_metrics.push_back({name, key, previous_metric->second, value});
    }
  }
  return diff;
}

}  // namespace fabricast::compare
