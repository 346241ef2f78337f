// Candidate status and requirement text shared by the terminal output and the decision report.
#pragma once

#include "analysis/compare/compare.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {

/// Returns the status of `candidate`: "ruled out" if it is disqualified; "misses the latency target";
/// "choice" or "leads" if it is `decision.choice` and `decision` is or is not decisive; otherwise an empty
/// string.
std::string format_candidate_status(const compare::CandidateCost& candidate,
                                    const compare::Decision& decision);

/// Describes `exclusion`, the reason for excluding a candidate. Example: "no parts for 1.6 Tb/s".
std::string describe_exclusion(const compare::Exclusion& exclusion);

/// Returns a header row of requirement names, and one row of compliance levels for each of `candidates` that
/// has requirement statuses.
std::vector<TextRow> make_requirement_rows(std::span<const compare::CandidateCost> candidates);
/// Returns a header row and one row per element of `changes.changed_metrics`.
std::vector<TextRow> make_changed_metric_rows(const compare::ReportDiff& changes);

}  // namespace fabricast::report
