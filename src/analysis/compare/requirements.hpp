// The cost of the user's mandatory non-performance requirements.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_cost.hpp"

namespace fabricast::compare {

struct RequirementCost {
  Capability capability = Capability::MultiVendor;
  /// Names of the candidates that fail the requirement.
  std::vector<std::string> disqualified_candidates;
  /// Name of the best candidate if only `capability` were not required; empty if the choice would not change.
  std::string best_without_requirement;
  /// Annual cost and fraction of the time that dropping the requirement would save.
  Usd annual_cost;
  double time_fraction = 0;
};

/// Returns one cost per mandatory requirement.
std::vector<RequirementCost> compute_requirement_costs(std::span<const CandidateCost> candidates);

/// Cost of all mandatory requirements together; `capability` is unused. nullopt unless the unconstrained best
/// candidate fails two or more.
std::optional<RequirementCost> compute_joint_requirement_cost(std::span<const CandidateCost> candidates);

}  // namespace fabricast::compare
