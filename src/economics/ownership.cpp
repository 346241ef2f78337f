#include "economics/ownership.hpp"

#include <algorithm>
#include <cmath>

#include "base/strings.hpp"

namespace fabricast::economics {
namespace {

constexpr double kWeeksPerYear = 52;
/// Network size, in NICs, for which `reference_engineers` and the catalog's `tuning_weeks` are defined.
constexpr double kReferenceNicCount = 1024;

}  // namespace

double compute_annuity_factor(double years, double discount_rate) {
  const double rate = std::log1p(discount_rate);
  return rate > 0 ? -std::expm1(-rate * years) / rate : years;
}

std::optional<double> compute_annuity_years(double present_value, double discount_rate) {
  const double rate = std::log1p(discount_rate);
  if (present_value * rate >= 1) return std::nullopt;
  return rate > 0 ? -std::log1p(-present_value * rate) / rate : present_value;
}

std::vector<std::string> find_missing_skills(const OperationalProfile& profile,
                                             const CostSettings& settings) {
  if (!settings.skills) return {};
  std::vector<std::string> missing = profile.required_skills;
  std::erase_if(missing, [&](const std::string& required) {
    return std::ranges::any_of(
        *settings.skills, [&](const std::string& available) { return is_same_name(available, required); });
  });
  return missing;
}

StaffingEffort estimate_staffing_effort(const Fabric& fabric, std::int64_t nic_count,
                                        const CostSettings& settings) {
  const auto missing_count =
      static_cast<double>(find_missing_skills(fabric.operational_profile, settings).size());
  // Computes (`nic_count` / kReferenceNicCount)^`effort_exponent` through std::sqrt, which is correctly
  // rounded, so the default exponent of 0.5 gives the same result with every libm.
  const double size_factor =
      std::pow(std::sqrt(static_cast<double>(nic_count) / kReferenceNicCount), 2 * settings.effort_exponent);
  const double scale = fabric.origins.is_user_specified("tuning_weeks")
                           ? 1
                           : size_factor * (missing_count > 0 ? settings.unskilled_tuning_factor : 1);
  return {settings.engineer_count.value_or(settings.reference_engineers * size_factor),
          fabric.operational_profile.tuning_weeks * scale, missing_count * settings.learning_weeks};
}

TotalCostOfOwnership compute_cost_of_ownership(const BillOfMaterials& bill, const CostSettings& settings,
                                               const PriceSample& sample) {
  const double discounted_years = compute_annuity_factor(settings.years, settings.discount_rate);
  const double discounted_hours = discounted_years * kHoursPerYear;
  if (bill.rent_per_gpu_hour) return {.discounted_hours = discounted_hours};
  const Usd weekly_engineer_cost = settings.engineer_cost_per_year / kWeeksPerYear;
  return {.capital_cost = bill.compute_price(sample),
          .support_cost = bill.compute_capex_without_support(sample) *
                          (settings.annual_support_fraction * discounted_years),
          .energy_cost = settings.energy_price_per_kwh *
                         (bill.compute_power().count() / 1000 * settings.pue * discounted_hours),
          .discounted_hours = discounted_hours,
          .licence_cost = bill.compute_yearly_fees(sample) * discounted_years,
          .staff_cost =
              settings.engineer_cost_per_year * (bill.staffing_effort.engineer_count * discounted_years),
          .tuning_cost = weekly_engineer_cost * bill.staffing_effort.tuning_weeks,
          .staff_training_cost = weekly_engineer_cost * bill.staffing_effort.learning_weeks};
}

PriceRange get_gpu_hour_price_range(const Gpu& gpu, OwnershipModel ownership_model) {
  if (ownership_model == OwnershipModel::Owned)
    return {gpu.hourly_cost, gpu.hourly_cost_high.value_or(gpu.hourly_cost)};
  ensure(gpu.hourly_rent.has_value(), "a rented GPU has a rent");
  return {*gpu.hourly_rent, gpu.hourly_rent_high.value_or(*gpu.hourly_rent)};
}

Usd compute_cost_per_gpu_hour(const Cluster& cluster, const BillOfMaterials& bill,
                              const CostSettings& settings, const PriceSample& sample) {
  if (bill.rent_per_gpu_hour) return *bill.rent_per_gpu_hour;
  return sample.get_price("gpu." + cluster.gpu.name,
                          get_gpu_hour_price_range(cluster.gpu, settings.ownership_model)) +
         compute_cost_of_ownership(bill, settings, sample).get_hourly_cost() / cluster.gpus;
}

}  // namespace fabricast::economics
