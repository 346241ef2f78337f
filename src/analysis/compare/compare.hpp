// The `compare` command: simulates, prices and ranks fabrics and offers.
//
// compare_fabrics() chains stages that other analyses can also call:
//   build_candidate_specs -> design_candidates -> measure_candidates -> price_candidates -> compute_decision
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/acceptance.hpp"
#include "analysis/compare/candidate_selection.hpp"
#include "analysis/compare/report_diff.hpp"
#include "analysis/compare/verify.hpp"

namespace fabricast::compare {

struct CompareRequest {
  /// Names of fabrics and offers. Empty selects the default set.
  std::vector<std::string> fabrics;
  /// Number of seeds to simulate for each fabric whose result depends on the seed. The default is 4; it is 2
  /// above 2,048 GPUs, where the maximum over the links has low variance, and 1 for the packet engine.
  std::optional<int> seed_count;
  /// Approximate packet count for verifying the flow engine's decision on the packet engine; unset to skip
  /// verification.
  std::optional<double> verify_packet_budget;
  /// If true, computes acceptance tests and the exposed time breakdown of every candidate. If false, only the
  /// break-even pair gets a breakdown, and only up to 4,096 GPUs.
  bool is_detailed = false;
};

struct CompareResult {
  std::vector<CandidateCost> candidates;
  Decision decision;
  sim::EngineKind engine = sim::EngineKind::Flow;
  std::optional<Verification> verification;
  std::vector<ExcludedCandidate> excluded_candidates;
  /// Acceptance tests for the best candidate; empty unless CompareRequest::is_detailed is set.
  std::vector<AcceptanceTest> acceptance_tests;
  /// Differences from a stored report; set by the caller when it reruns that report.
  std::optional<ReportDiff> report_diff;

  /// Returns the candidate called `name`, which must exist in `candidates`.
  const CandidateCost& get_candidate(std::string_view name) const {
    return *std::ranges::find(candidates, name, &CandidateCost::name);
  }
  const CandidateCost& get_choice() const { return get_candidate(decision.choice); }
  /// Returns the entry of `decision.relative_results` for `candidate`, which must be an element of
  /// `candidates`.
  const RelativeResult& get_relative_result(const CandidateCost& candidate) const {
    return decision.relative_results.at(&candidate - candidates.data());
  }
};

/// Simulates, prices and ranks the requested candidates. Sample k equals the run of `simulate` with seed + k,
/// unless faults occur during a step.
CompareResult compare_fabrics(const Scenario& scenario, const CompareRequest& request,
                              const sim::StudyOptions& options, Warnings& warnings);

}  // namespace fabricast::compare
