#include "analysis/compare/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

#include "analysis/compare/eligibility.hpp"
#include "analysis/compare/ranking.hpp"

namespace fabricast::compare {
namespace {

/// Standard deviations from the mean to the 5th and 95th percentiles.
constexpr double kZScoreP95 = 1.645;
constexpr double kMinMarginChange = 1e-4;

class SensitivityAnalyzer {
 public:
  explicit SensitivityAnalyzer(std::span<const CandidateCost> candidates) {
    for (const CandidateCost* candidate : get_eligible_candidates(candidates)) {
      CandidateCost& copy = candidates_.emplace_back(*candidate);
      has_other_hardware_.push_back(!has_same_hardware(copy, candidates_.front()));
      copy.network_totals = {};
      for (PoolDesign& pool : copy.pools) pool.strip_to_pricing_fields();
    }
  }

  std::vector<Sensitivity> analyze_inputs() && {
    if (std::ranges::count(has_other_hardware_, true) == 0) return {};
    vary_prices();
    vary_settings();
    vary_exposed_times();
    std::ranges::stable_sort(results_, {}, &Sensitivity::get_min_margin);
    return std::move(results_);
  }

 private:
  /// Computes the margin at both ends of an input's range, and appends `result` to `results_` if they differ
  /// by at least kMinMarginChange. `apply_change` modifies a candidate; its second argument is true for the
  /// high end.
  void vary_input(Sensitivity result, const std::function<void(CandidateCost&, bool)>& apply_change) {
    for (const bool use_high : {false, true}) {
      std::vector<CandidateCost> changed = candidates_;
      for (CandidateCost& candidate : changed) apply_change(candidate, use_high);
      update_costs(changed);
      std::array<const CandidateCost*, 2> best{};
      for (std::size_t index = 0; index < changed.size(); ++index) {
        const CandidateCost*& group_best = best.at(has_other_hardware_[index] ? 1 : 0);
        if (group_best == nullptr || changed[index].compute_objective() < group_best->compute_objective())
          group_best = &changed[index];
      }
      const double margin =
          compute_relative_margin(best[1]->compute_objective(), best[0]->compute_objective());
      (use_high ? result.margin_at_high : result.margin_at_low) = margin;
      if (margin < 0 && margin <= result.get_min_margin()) result.new_best_candidate = best[1]->name;
    }
    if (std::abs(result.margin_at_high - result.margin_at_low) >= kMinMarginChange)
      results_.push_back(std::move(result));
  }

  /// Calls vary_input() for a scenario setting. `apply_change` sets one end of `range` in each pool's
  /// scenario.
  void vary_setting(SensitivityInput input, std::pair<double, double> range, bool is_assumed,
                    const std::function<void(Scenario&, double)>& apply_change) {
    vary_input({input, {}, range, is_assumed}, [&](CandidateCost& candidate, bool use_high) {
      for (PoolDesign& pool : candidate.pools) {
        Scenario scenario = *pool.scenario;
        apply_change(scenario, use_high ? range.second : range.first);
        pool.scenario = std::make_shared<const Scenario>(std::move(scenario));
      }
    });
  }

  static std::string get_price_key(const economics::BillLine& line) {
    return line.price_group.empty() ? line.part_name : line.price_group;
  }

  static void pin_price(CandidateCost& candidate, const std::string& key, bool use_high) {
    for (PoolDesign& pool : candidate.pools) {
      for (economics::BillLine& line : pool.design.bill_of_materials.lines) {
        economics::PriceRange& price = line.unit_price;
        if (get_price_key(line) == key) price.low = price.high = use_high ? price.high : price.low;
      }
    }
  }

  void vary_prices() {
    std::map<std::string, economics::BillLine> lines_with_price_range;
    for (const CandidateCost& candidate : candidates_) {
      for (const economics::BillLine& line : candidate.collect_bill_lines()) {
        if (line.get_uncovered_quantity() > 0 && line.unit_price.low < line.unit_price.high)
          lines_with_price_range.emplace(get_price_key(line), line);
      }
    }
    for (const auto& entry : lines_with_price_range) {
      const economics::BillLine& ranged_line = entry.second;
      Sensitivity result{.input = SensitivityInput::PartPrice,
                         .item_name = entry.first,
                         .is_assumed = ranged_line.is_price_assumed || ranged_line.is_coverage_uncertain};
      if (ranged_line.price_group.empty())
        result.input_range = {ranged_line.unit_price.low.count(), ranged_line.unit_price.high.count()};
      vary_input(std::move(result), [&](CandidateCost& candidate, bool use_high) {
        pin_price(candidate, entry.first, use_high);
      });
    }
  }

  void vary_settings() {
    using enum SensitivityInput;
    const Scenario& base_scenario = *candidates_.front().pools.front().scenario;
    const CostSettings& cost = base_scenario.cost;
    const auto vary_cost = [&](SensitivityInput input, const char* key, double value,
                               const std::function<void(Scenario&, double)>& set_value) {
      vary_setting(input, {value * 0.5, value * 2}, !cost.origins.is_user_specified(key), set_value);
    };
    vary_cost(ServiceLife, "years", cost.years,
              [](Scenario& scenario, double years) { scenario.cost.years = years; });
    vary_cost(DiscountRate, "discount_rate", cost.discount_rate,
              [](Scenario& scenario, double rate) { scenario.cost.discount_rate = rate; });
    vary_cost(SupportRate, "support_share_per_year", cost.annual_support_fraction,
              [](Scenario& scenario, double rate) { scenario.cost.annual_support_fraction = rate; });
    vary_cost(EnergyPrice, "energy_per_kwh", cost.energy_price_per_kwh.count(),
              [](Scenario& scenario, double price) { scenario.cost.energy_price_per_kwh = Usd(price); });

    const Gpu& gpu = base_scenario.cluster.gpu;
    const economics::PriceRange gpu_hour_price =
        economics::get_gpu_hour_price_range(gpu, cost.ownership_model);
    vary_setting(GpuHourPrice, {gpu_hour_price.low.count(), gpu_hour_price.high.count()},
                 gpu.origins.has_provenance(
                     cost.ownership_model == OwnershipModel::Owned ? "hourly_cost" : "hourly_rent",
                     Provenance::Assumed),
                 [](Scenario& scenario, double price) {
                   Gpu& varied_gpu = scenario.cluster.gpu;
                   varied_gpu.hourly_rent = varied_gpu.hourly_cost = Usd(price);
                   varied_gpu.hourly_rent_high = varied_gpu.hourly_cost_high = std::nullopt;
                 });
    vary_setting(FailureRates, {0.5, 5}, false, [](Scenario& scenario, double factor) {
      ReliabilitySettings& rates = scenario.reliability;
      for (double* rate :
           {&rates.link_failures_per_year, &rates.nic_failures_per_year, &rates.switch_failures_per_year})
        *rate *= factor;
    });
    const bool effort_assumed = std::ranges::any_of(
        candidates_, [](const CandidateCost& c) { return c.compute_assumed_tuning_cost() > Usd(); });
    constexpr double kMaxEffortFactor = 3;
    vary_input({TuningEffort, {}, std::pair(0.0, kMaxEffortFactor), effort_assumed},
               [](CandidateCost& candidate, bool use_high) {
                 for (PoolDesign& pool : candidate.pools) {
                   economics::StaffingEffort& effort = pool.design.bill_of_materials.staffing_effort;
                   for (double* weeks : {&effort.tuning_weeks, &effort.learning_weeks})
                     *weeks *= use_high ? kMaxEffortFactor : 0;
                 }
               });
  }

  void vary_exposed_times() {
    for (auto current = candidates_.begin(); current != candidates_.end(); ++current) {
      const auto has_matching_parts = [&](const CandidateCost& other) {
        return has_same_parts(*current, other);
      };
      if (std::any_of(candidates_.begin(), current, has_matching_parts)) continue;
      const double factor = std::exp(kZScoreP95 * current->pools.front().fabric.model_error);
      vary_input({SensitivityInput::ExposedTime, current->name, std::pair(1 / factor, factor),
                  current->has_assumed_behaviour()},
                 [&](CandidateCost& candidate, bool use_high) {
                   if (has_matching_parts(candidate))
                     candidate.copy_scaled_times(candidate, use_high ? factor : 1 / factor);
                 });
    }
  }

  /// The eligible candidates in rank order, best first.
  std::vector<CandidateCost> candidates_;
  std::vector<bool> has_other_hardware_;
  std::vector<Sensitivity> results_;
};

}  // namespace

std::vector<Sensitivity> compute_sensitivities(std::span<const CandidateCost> candidates) {
  return SensitivityAnalyzer(candidates).analyze_inputs();
}

}  // namespace fabricast::compare
