// The last stage of a comparison: the choice with its blockers, caveats, reasons, assumptions and costs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/compare/assumptions.hpp"
#include "analysis/compare/break_even.hpp"
#include "analysis/compare/caveats.hpp"
#include "analysis/compare/coded_item.hpp"
#include "analysis/compare/reasons.hpp"
#include "analysis/compare/requirements.hpp"
#include "analysis/compare/sensitivity.hpp"

namespace fabricast::compare {

/// Annual workload cost of candidate `other_name` minus that of the best candidate, with its 5th and 95th
/// percentiles.
struct AnnualSaving {
  std::string other_name;
  Usd amount;
  Usd amount_p5;
  Usd amount_p95;

  /// Negates the values if `amount` is negative, giving the saving of the cheaper candidate.
  AnnualSaving to_nonnegative() const {
    return amount < Usd() ? AnnualSaving{other_name, Usd() - amount, Usd() - amount_p95, Usd() - amount_p5}
                          : *this;
  }
};

/// Cost and time of one candidate relative to the best candidate.
struct RelativeResult {
  /// True if the candidate, or an earlier equivalent one, is ranked.
  bool is_eligible = false;
  double margin = 0;
  /// `margin_range` and `slowdown_range` hold the 5th and 95th percentiles; both are zero if `is_eligible` is
  /// false.
  std::pair<double, double> margin_range;
  double slowdown = 0;
  std::pair<double, double> slowdown_range;
  /// Capex at which the candidate's annual cost equals that of the best candidate. For the best candidate,
  /// the comparison is with Ranking::best_other_hardware.
  std::optional<Usd> break_even_price;
  std::optional<double> break_even_discount;
};

/// Relative excess cost or time of `candidate_name` over a better candidate, with its 5th and 95th
/// percentiles.
struct Margin {
  std::string candidate_name;
  double relative_excess = 0;
  double relative_excess_p5 = 0;
  double relative_excess_p95 = 0;
};

/// The ranking of only the candidates with published prices and benchmarks.
struct ValidatedChoice {
  std::string name;
  double confidence = 0;
  /// Margin of the best validated candidate on other hardware, or else of the second-ranked validated
  /// candidate; nullopt if neither exists.
  std::optional<Margin> margin;
};

struct Decision {
  /// Name of the best candidate, even if the decision is not decisive.
  std::string choice;
  /// Name of the second-best candidate; empty if all candidates are equivalent to the best.
  std::string runner_up;
  /// Relative excess cost or time of the second-ranked candidate over `choice` for the same workload, with
  /// its 5th and 95th percentiles.
  double margin = 0;
  double margin_p5 = 0;
  double margin_p95 = 0;
  /// Name and margin of the best candidate on other hardware; empty if there is none.
  std::string best_other_hardware;
  double other_hardware_margin = 0;
  /// The next best candidate with the hardware of the choice; empty if there is none.
  std::string next_best_configuration;
  /// Probabilities that `choice` ranks first, and that any candidate with the same hardware as `choice` ranks
  /// first.
  double confidence = 0;
  double hardware_confidence = 0;
  /// Best candidate among those with published prices and benchmarks; nullopt if all or none of the
  /// candidates have them.
  std::optional<ValidatedChoice> validated_choice;
  /// Label of the job with the largest saving over the reference candidate; empty for a single job.
  std::string deciding_job;

  /// Conditions that make the decision indecisive, in descending order of precedence.
  std::vector<Blocker> blockers;
  std::vector<Caveat> caveats;
  std::vector<Reason> reasons;
  std::vector<Assumption> assumptions;

  /// One entry per candidate, in candidate order.
  std::vector<RelativeResult> relative_results;
  /// Annual saving of the best candidate relative to the reference candidate.
  std::optional<AnnualSaving> annual_saving;
  /// Payback and break-even of the costlier candidate; nullopt when ranking by time.
  std::optional<BreakEvenAnalysis> break_even;
  std::vector<Sensitivity> sensitivities;
  std::vector<RequirementCost> requirement_costs;
  /// Combined cost of the mandatory requirements; set if the unconstrained best candidate fails two or more
  /// of them.
  std::optional<RequirementCost> joint_requirement_cost;

  bool is_decisive() const { return blockers.empty(); }
  /// True if the choice of hardware is decisive, even if its configuration is not.
  bool is_hardware_decisive() const {
    return is_ranking_valid(blockers) && !best_other_hardware.empty() &&
           hardware_confidence >= kMinDecisiveConfidence;
  }
  /// True if part of the advantage comes from an assumed price or behaviour, which the confidences exclude.
  bool relies_on_assumptions() const {
    return find_item<caveat::AssumedPrice>(caveats) != nullptr ||
           find_item<caveat::AssumedSpeed>(caveats) != nullptr;
  }
  /// Returns the name of the reference candidate: `best_other_hardware` if it is non-empty, and otherwise the
  /// second-ranked candidate.
  const std::string& get_reference_name() const {
    return best_other_hardware.empty() ? runner_up : best_other_hardware;
  }
};

Decision compute_decision(const Scenario& scenario, std::span<const CandidateCost> candidates,
                          std::uint64_t seed);

}  // namespace fabricast::compare
