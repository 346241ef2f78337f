#include "analysis/compare/decision.hpp"

#include <algorithm>
#include <iterator>

#include "analysis/compare/eligibility.hpp"
#include "analysis/compare/ranking.hpp"

namespace fabricast::compare {
namespace {

std::optional<ValidatedChoice> rank_validated_candidates(std::span<const CandidateCost> candidates,
                                                         std::uint64_t seed) {
  std::vector<CandidateCost> validated;
  std::ranges::copy_if(candidates, std::back_inserter(validated), [](const CandidateCost& candidate) {
    return has_published_data(candidate) && !candidate.is_disqualified();
  });
  const auto purchasable_count = std::ranges::count_if(candidates, [](const CandidateCost& candidate) {
    return !candidate.is_ideal() && !candidate.is_disqualified();
  });
  if (validated.empty() || std::ssize(validated) == purchasable_count) return std::nullopt;
  const Ranking ranking = rank_candidates(validated, seed);
  ValidatedChoice choice{ranking.best->name, ranking.confidence};
  if (const auto& estimate = ranking.get_reference_margin())
    choice.margin = {estimate->candidate->name, estimate->margin, estimate->margin_p5, estimate->margin_p95};
  return choice;
}

RelativeResult compute_relative_result(const CandidateCost& candidate, const Ranking& ranking) {
  const CandidateCost& best = *ranking.best;
  RelativeResult result{
      .margin = compute_relative_margin(candidate.compute_objective(), best.compute_objective()),
      .slowdown = compute_relative_margin(candidate.compute_time_metric(), best.compute_time_metric())};
  if (candidate.is_ideal() || candidate.is_disqualified() != best.is_disqualified() ||
      misses_latency_target(candidate) != misses_latency_target(best))
    return result;
  auto estimate = std::ranges::find(ranking.margins, &candidate, &MarginEstimate::candidate);
  if (estimate == ranking.margins.end())
    estimate = std::ranges::find_if(ranking.margins, [&](const MarginEstimate& entry) {
      return are_equivalent(*entry.candidate, candidate);
    });
  result.is_eligible = true;
  result.margin_range = {estimate->margin_p5, estimate->margin_p95};
  result.slowdown_range = {estimate->slowdown_p5, estimate->slowdown_p95};
  if (ranking.best_other_hardware && best.get_goal().rank_by == RankBy::Cost &&
      (&candidate == &best || !has_same_hardware(candidate, best))) {
    const CandidateCost& other = &candidate == &best ? *ranking.best_other_hardware->candidate : best;
    result.break_even_price = compute_break_even_price(candidate, other);
    result.break_even_discount = compute_break_even_discount(candidate, other);
  }
  return result;
}

void add_cost_analysis(std::span<const CandidateCost> candidates, const Ranking& ranking,
                       Decision& decision) {
  const CandidateCost& best = *ranking.best;
  decision.relative_results.reserve(candidates.size());
  for (const CandidateCost& candidate : candidates)
    decision.relative_results.push_back(compute_relative_result(candidate, ranking));
  decision.requirement_costs = compute_requirement_costs(candidates);
  decision.joint_requirement_cost = compute_joint_requirement_cost(candidates);
  if (misses_latency_target(best)) return;
  if (const auto& estimate = ranking.get_reference_margin())
    decision.annual_saving = {estimate->candidate->name,
                              estimate->candidate->compute_annual_cost() - best.compute_annual_cost(),
                              estimate->extra_annual_cost_p5, estimate->extra_annual_cost_p95};
  if (const auto pair = find_break_even_pair(candidates); pair && best.get_goal().rank_by == RankBy::Cost)
    decision.break_even = analyze_break_even(*pair->first, *pair->second);
  decision.sensitivities = compute_sensitivities(candidates);
}

}  // namespace

Decision compute_decision(const Scenario& scenario, std::span<const CandidateCost> candidates,
                          std::uint64_t seed) {
  const Ranking ranking = rank_candidates(candidates, seed);
  const CandidateCost& best = *ranking.best;
  Decision decision{.choice = best.name,
                    .confidence = ranking.confidence,
                    .hardware_confidence = ranking.hardware_confidence,
                    .validated_choice = rank_validated_candidates(candidates, seed),
                    .blockers = find_blockers(candidates, ranking),
                    .reasons = find_reasons(scenario, candidates, ranking),
                    .assumptions = find_assumptions(scenario, candidates, best)};
  decision.caveats = find_caveats(ranking, decision.blockers);
  if (const auto& estimate = ranking.runner_up) {
    decision.runner_up = estimate->candidate->name;
    decision.margin = estimate->margin;
    decision.margin_p5 = estimate->margin_p5;
    decision.margin_p95 = estimate->margin_p95;
  }
  if (const auto& estimate = ranking.best_other_hardware) {
    decision.best_other_hardware = estimate->candidate->name;
    decision.other_hardware_margin = estimate->margin;
  }
  if (ranking.next_best_configuration != nullptr)
    decision.next_best_configuration = ranking.next_best_configuration->name;
  if (const auto& estimate = ranking.get_reference_margin(); estimate && best.jobs.size() > 1)
    decision.deciding_job = best.jobs[sort_jobs_by_saving(best, *estimate->candidate).front()].label;
  add_cost_analysis(candidates, ranking, decision);
  return decision;
}

}  // namespace fabricast::compare
