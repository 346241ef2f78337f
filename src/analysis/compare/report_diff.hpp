// Differences between the current comparison and a stored report.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/compare/decision.hpp"
#include "formats/record/decision_record.hpp"

namespace fabricast::compare {

struct ChangedMetric {
  std::string candidate_name;
  /// JSON key of the metric, which includes its unit.
  std::string json_key;
  double value_before = 0;
  double value_after = 0;
};

/// The part of a Decision that a report stores.
struct RecordedDecision {
  std::string choice;
  bool is_decisive = false;
  double confidence = 0;
};

struct ReportDiff {
  /// Date and fabricast version of the stored report.
  std::string date;
  std::string version;
  RecordedDecision decision_before;
  RecordedDecision decision_after;
  /// Keys and values that the current run sets in addition to those of the stored report.
  std::vector<std::pair<std::string, std::string>> added_settings;
  /// Seed and engine of the current run; each is set only if it differs from the stored report.
  std::optional<std::uint64_t> changed_seed;
  std::optional<std::string> changed_engine;
  /// Names of the candidates added to and removed from the comparison since the stored report.
  std::vector<std::string> added_candidates;
  std::vector<std::string> removed_candidates;
  std::vector<ChangedMetric> changed_metrics;

  bool has_decision_changed() const {
    return decision_before.choice != decision_after.choice ||
           decision_before.is_decisive != decision_after.is_decisive;
  }
};

/// Stores `decision` and each candidate's capex, power, annual cost and time or GPU-hours in `record`.
void record_result(std::span<const CandidateCost> candidates, const Decision& decision,
                   formats::DecisionRecord& record);

ReportDiff compute_report_diff(const formats::DecisionRecord& before, const formats::DecisionRecord& after);

}  // namespace fabricast::compare
