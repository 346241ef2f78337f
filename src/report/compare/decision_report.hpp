// Decision report of the `compare` command, as HTML, Markdown or CSV.
#pragma once

#include "analysis/compare/compare.hpp"

namespace fabricast::report {

struct DecisionReportInput {
  const Scenario& scenario;
  const compare::CompareResult& result;
  const formats::DecisionRecord& record;
  const Warnings& warnings;

  /// Returns the best candidate, then the other eligible candidates, then the ineligible ones, each group
  /// sorted best first. Ideal fabrics are omitted.
  std::vector<const compare::CandidateCost*> rank_candidates() const;
  /// Returns the candidates of rank_candidates(), grouped by identical hardware.
  std::vector<std::vector<const compare::CandidateCost*>> group_by_hardware() const;
};

std::string render_decision_page(const DecisionReportInput& decision);
std::string format_decision_markdown(const DecisionReportInput& decision);
/// Formats one CSV row per candidate of `decision.rank_candidates()`.
std::string format_decision_csv(const DecisionReportInput& decision);

}  // namespace fabricast::report
