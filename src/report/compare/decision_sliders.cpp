// Sliders that recompute the ranking in the browser. The script duplicates the TCO and yearly cost
// calculations of the C++ code; a browser test checks that both give the same result.
#include <format>

#include "analysis/compare/eligibility.hpp"
#include "report/common/json_document.hpp"
#include "report/compare/assets.hpp"
#include "report/compare/decision_sections.hpp"

namespace fabricast::report {
namespace {

Json make_slider_pool_json(const compare::CandidateCost& candidate, std::size_t index) {
  const compare::PoolDesign& pool = candidate.pools[index];
  const economics::TotalCostOfOwnership& tco = pool.design.tco;
  const double years = tco.discounted_hours / economics::kHoursPerYear;
  double gpu_hours = 0;
  for (const compare::JobCost& job : candidate.jobs)
    gpu_hours += job.pool_index == index ? job.compute_gpu_hours(job.time) : 0;
  return {{"gpus", pool.get_gpu_count()},
          {"hours", gpu_hours},
          {"rent", pool.design.bill_of_materials.rent_per_gpu_hour.value_or(Usd()).count()},
          {"purchase", tco.capital_cost.count()},
          {"support", tco.support_cost.count() / years},
          {"setup", (tco.tuning_cost + tco.staff_training_cost).count()},
          {"running", (tco.licence_cost + tco.energy_cost + tco.staff_cost).count() / years}};
}

Html render_slider(std::string_view id, std::string_view label, double min_value, double max_value,
                   double step, double value) {
  return format_html(
      R"(<label>{} <output></output><input type=range id="{}" min="{}" max="{}" step=any data-step="{}" value="{}"></label>)",
      label, id, min_value, max_value, step, value);
}

}  // namespace

Html render_decision_sliders(const DecisionReportInput& decision) {
  const CostSettings& cost = decision.scenario.cost;
  const economics::PriceRange range =
      economics::get_gpu_hour_price_range(decision.scenario.cluster.gpu, cost.ownership_model);
  const double gpu_hour_price = (range.low + range.high).count() / 2;
  Html sliders =
      render_slider("years", "Years of use", std::min(1.0, cost.years), std::max(10.0, cost.years), 0.5,
                    cost.years) +
      render_slider("gpu", "A GPU's hour", gpu_hour_price / 4, gpu_hour_price * 4, 0.01, gpu_hour_price);
  Json candidates = Json::array();
  int price_slider_count = 0;
  for (const auto& group : decision.group_by_hardware()) {
    const std::size_t previous_size = candidates.size();
    const std::string id = std::format("price{}", price_slider_count);
    for (const compare::CandidateCost* candidate : group) {
      if (!decision.result.get_relative_result(*candidate).is_eligible ||
          compare::misses_latency_target(*candidate))
        continue;
      Json pools = Json::array();
      for (std::size_t pool = 0; pool < candidate->pools.size(); ++pool)
        pools.push_back(make_slider_pool_json(*candidate, pool));
      const double lateness_cost = candidate->compute_annual_delay_penalty().count() *
                                   economics::compute_annuity_factor(cost.years, cost.discount_rate);
      candidates.push_back(
          {{"name", candidate->name}, {"slider", id}, {"late", lateness_cost}, {"pools", pools}});
    }
    if (candidates.size() == previous_size) continue;
    sliders += render_slider(id, "Price of " + group.front()->name, 0.2, 2, 0.01, 1);
    ++price_slider_count;
  }
  if (price_slider_count < 2) return {};
  const Json model{{"discount", cost.discount_rate}, {"candidates", candidates}};
  return format_html(get_slider_panel_template(), sliders) +
         render_json_script("whatif-model", model.dump(-1, ' ', true, Json::error_handler_t::replace));
}

}  // namespace fabricast::report
