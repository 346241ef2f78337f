#include "analysis/compare/requirements.hpp"

#include <algorithm>

#include "analysis/compare/eligibility.hpp"

namespace fabricast::compare {
namespace {

void set_requirement_cost(const CandidateCost& best, const CandidateCost& unconstrained_best,
                          RequirementCost& cost) {
  if (&unconstrained_best == &best || best.is_disqualified()) return;
  cost.best_without_requirement = unconstrained_best.name;
  cost.annual_cost = best.compute_annual_cost() - unconstrained_best.compute_annual_cost();
  cost.time_fraction = 1 - unconstrained_best.compute_time_metric() / best.compute_time_metric();
}

}  // namespace

std::vector<RequirementCost> compute_requirement_costs(std::span<const CandidateCost> candidates) {
  const CandidateCost& best = *get_eligible_candidates(candidates).front();
  std::vector<RequirementCost> costs;
  for (std::size_t index = 0;
       index < best.requirement_statuses.size() && best.requirement_statuses[index].is_mandatory; ++index) {
    RequirementCost& cost = costs.emplace_back(RequirementCost{best.requirement_statuses[index].capability});
    const CandidateCost* unconstrained_best = &best;
    for (const CandidateCost& other : candidates) {
      if (other.is_ideal() || !other.requirement_statuses[index].is_disqualifying()) continue;
      cost.disqualified_candidates.push_back(other.name);
      if (std::ranges::count_if(other.requirement_statuses, &RequirementStatus::is_disqualifying) == 1 &&
          !misses_latency_target(other) &&
          other.compute_objective() < unconstrained_best->compute_objective())
        unconstrained_best = &other;
    }
    set_requirement_cost(best, *unconstrained_best, cost);
  }
  return costs;
}

std::optional<RequirementCost> compute_joint_requirement_cost(std::span<const CandidateCost> candidates) {
  const CandidateCost& best = *get_eligible_candidates(candidates).front();
  const CandidateCost* unconstrained_best = &best;
  for (const CandidateCost& other : candidates) {
    if (!other.is_ideal() && !misses_latency_target(other) &&
        other.compute_objective() < unconstrained_best->compute_objective())
      unconstrained_best = &other;
  }
  if (best.is_disqualified() || std::ranges::count_if(unconstrained_best->requirement_statuses,
                                                      &RequirementStatus::is_disqualifying) < 2)
    return std::nullopt;
  RequirementCost cost;
  set_requirement_cost(best, *unconstrained_best, cost);
  return cost;
}

}  // namespace fabricast::compare
