#include "analysis/compare/break_even.hpp"

#include <algorithm>

#include "analysis/compare/eligibility.hpp"
#include "base/numerics.hpp"

namespace fabricast::compare {
namespace {

/// Upper bound of the search: no practical job has a larger exposed time fraction.
constexpr double kMaxExposedFraction = 0.9;
constexpr int kBreakEvenCurveStepCount = 24;
constexpr int kBisectionIterationCount = 50;

Usd compute_annual_cost_at_capex(CandidateCost candidate, double capex_factor) {
  for (PoolDesign& pool : candidate.pools) pool.design.bill_of_materials.scale_purchase_prices(capex_factor);
  return candidate.compute_annual_cost();
}

/// Scales the exposed network time of two candidates by one factor, and renormalizes the workload to one year
/// of the faster candidate.
class ExposedTimeScaler {
 public:
  ExposedTimeScaler(const CandidateCost& costlier, const CandidateCost& baseline)
      : original_candidates_{&costlier, &baseline}, scaled_candidates_{costlier, baseline} {}

  Usd compute_extra_annual_cost(double exposed_fraction) {
    const double current_fraction = original_candidates_[1]->compute_exposed_fraction();
    const double factor =
        exposed_fraction / (1 - exposed_fraction) * (1 - current_fraction) / current_fraction;
    for (std::size_t index = 0; index < scaled_candidates_.size(); ++index)
      scaled_candidates_.at(index).copy_scaled_times(*original_candidates_.at(index), factor);
    if (scaled_candidates_[0].goal_run && !scaled_candidates_[0].get_goal().deadline_days) {
      scaled_candidates_[0].goal_run->deadline_days = scaled_candidates_[1].goal_run->deadline_days =
          std::min(scaled_candidates_[0].compute_completion_days(),
                   scaled_candidates_[1].compute_completion_days());
    }
    const double work_scale =
        std::min(original_candidates_[0]->compute_gpu_hours(), original_candidates_[1]->compute_gpu_hours()) /
        std::min(scaled_candidates_[0].compute_gpu_hours(), scaled_candidates_[1].compute_gpu_hours());
    return (scaled_candidates_[0].compute_work_cost() - scaled_candidates_[1].compute_work_cost()) *
               (work_scale * economics::kHoursPerYear) +
           scaled_candidates_[0].compute_annual_delay_penalty() -
           scaled_candidates_[1].compute_annual_delay_penalty();
  }

 private:
  std::array<const CandidateCost*, 2> original_candidates_;
  std::array<CandidateCost, 2> scaled_candidates_;
};

void solve_break_even_fraction(const CandidateCost& costlier, const CandidateCost& baseline,
                               BreakEvenAnalysis& result) {
  // The exposed time fraction cannot be varied if it is zero or at least kMaxExposedFraction.
  if (result.exposed_fraction <= 0 || result.exposed_fraction >= kMaxExposedFraction) return;
  ExposedTimeScaler scaler(costlier, baseline);
  if (scaler.compute_extra_annual_cost(0) > Usd() &&
      scaler.compute_extra_annual_cost(kMaxExposedFraction) < Usd()) {
    result.break_even_fraction = bisect_lower_bound(
        0, kMaxExposedFraction, kBisectionIterationCount,
        [&](double fraction) { return scaler.compute_extra_annual_cost(fraction) > Usd(); });
  }
  const double curve_end = std::min(
      kMaxExposedFraction, 1.5 * std::max(result.exposed_fraction, result.break_even_fraction.value_or(0.3)));
  for (int step = 0; step <= kBreakEvenCurveStepCount; ++step)
    result.exposed_fraction_curve.push_back(
        {curve_end * step / kBreakEvenCurveStepCount,
         scaler.compute_extra_annual_cost(curve_end * step / kBreakEvenCurveStepCount)});
}

}  // namespace

std::optional<Usd> compute_break_even_price(const CandidateCost& candidate, const CandidateCost& other) {
  // Annual cost is linear in capex, so interpolate between zero capex and the current capex.
  const Usd zero_capex_cost = compute_annual_cost_at_capex(candidate, 0);
  if (zero_capex_cost >= other.compute_annual_cost() || candidate.compute_annual_cost() <= zero_capex_cost)
    return std::nullopt;
  return candidate.compute_capex() * ((other.compute_annual_cost() - zero_capex_cost) /
                                      (candidate.compute_annual_cost() - zero_capex_cost));
}

std::optional<double> compute_break_even_discount(const CandidateCost& candidate,
                                                  const CandidateCost& other) {
  CandidateCost zero_quote_candidate = candidate;
  for (PoolDesign& pool : zero_quote_candidate.pools) pool.design.bill_of_materials.scale_quoted_amounts(0);
  const Usd quoted_annual_cost = candidate.compute_annual_cost() - zero_quote_candidate.compute_annual_cost();
  if (quoted_annual_cost <= Usd() ||
      zero_quote_candidate.compute_annual_cost() >= other.compute_annual_cost())
    return std::nullopt;
  return (candidate.compute_annual_cost() - other.compute_annual_cost()) / quoted_annual_cost;
}

std::optional<std::pair<const CandidateCost*, const CandidateCost*>> find_break_even_pair(
    std::span<const CandidateCost> candidates) {
  std::vector<const CandidateCost*> alternatives = get_eligible_candidates(candidates);
  const CandidateCost* best = alternatives.front();
  std::erase_if(alternatives, [&](const CandidateCost* other) { return has_same_hardware(*other, *best); });
  if (alternatives.empty()) return std::nullopt;
  if (alternatives.front()->compute_capex() < best->compute_capex())
    return std::pair(best, alternatives.front());
  const auto faster = std::ranges::find_if(alternatives, [&](const CandidateCost* other) {
    return other->compute_time_metric() < best->compute_time_metric() &&
           other->compute_capex() > best->compute_capex();
  });
  return std::pair(faster != alternatives.end() ? *faster : alternatives.front(), best);
}

BreakEvenAnalysis analyze_break_even(const CandidateCost& costlier, const CandidateCost& baseline) {
  const CostSettings& cost = costlier.pools.front().scenario->cost;
  BreakEvenAnalysis result{costlier.name, baseline.name,
                           costlier.compute_upfront_cost() - baseline.compute_upfront_cost()};
  result.annual_return =
      baseline.compute_annual_cost() - costlier.compute_annual_cost() +
      result.extra_upfront_cost / economics::compute_annuity_factor(cost.years, cost.discount_rate);
  if (result.annual_return > Usd())
    result.payback_years = economics::compute_annuity_years(
        std::max(0.0, result.extra_upfront_cost / result.annual_return), cost.discount_rate);
  result.break_even_price = compute_break_even_price(costlier, baseline);
  result.exposed_fraction = baseline.compute_exposed_fraction();
  solve_break_even_fraction(costlier, baseline, result);
  if (costlier.compute_capex() <= Usd()) return result;
  const double break_even_factor = result.break_even_price.value_or(Usd()) / costlier.compute_capex();
  for (const double factor :
       {0.8 * std::min(1.0, break_even_factor), 1.15 * std::max(1.0, break_even_factor)})
    result.price_curve.push_back(
        {costlier.compute_capex().count() * factor,
         compute_annual_cost_at_capex(costlier, factor) - baseline.compute_annual_cost()});
  return result;
}

}  // namespace fabricast::compare
