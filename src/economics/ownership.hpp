// Total cost of ownership of a network and its cluster. Future payments are discounted to the purchase date.
#pragma once

#include "economics/bill_of_materials.hpp"
#include "scenario/cluster.hpp"
#include "scenario/cost.hpp"

namespace fabricast::economics {

constexpr double kHoursPerYear = 365 * 24;

/// Returns the present value of one dollar per year, paid continuously for `years`.
double compute_annuity_factor(double years, double discount_rate);
/// Inverse of compute_annuity_factor(). Returns nullopt if no duration reaches `present_value`.
std::optional<double> compute_annuity_years(double present_value, double discount_rate);

/// Returns the skills in `profile` that are not in `settings.skills`.
std::vector<std::string> find_missing_skills(const OperationalProfile& profile, const CostSettings& settings);
StaffingEffort estimate_staffing_effort(const Fabric& fabric, std::int64_t nic_count,
                                        const CostSettings& settings);

/// Cost breakdown of the network over CostSettings::years.
struct TotalCostOfOwnership {
  Usd capital_cost;
  Usd support_cost;
  Usd energy_cost;
  /// Operating hours, discounted at the same rate as the costs so that get_hourly_cost() is the levelized
  /// cost.
  double discounted_hours = 0;
  /// Present value of the licences and all other yearly fees.
  Usd licence_cost;
  Usd staff_cost;
  Usd tuning_cost;
  Usd staff_training_cost;

  Usd get_up_front_cost() const { return capital_cost + tuning_cost + staff_training_cost; }
  Usd get_total_cost() const {
    return get_up_front_cost() + support_cost + licence_cost + energy_cost + staff_cost;
  }
  Usd get_hourly_cost() const { return get_total_cost() / discounted_hours; }
};

TotalCostOfOwnership compute_cost_of_ownership(const BillOfMaterials& bill, const CostSettings& settings,
                                               const PriceSample& sample);

/// Returns the hourly price range of an owned or rented GPU, including its portion of the server.
PriceRange get_gpu_hour_price_range(const Gpu& gpu, OwnershipModel ownership_model);

/// Returns the hourly cost of one GPU, including its portion of the network.
Usd compute_cost_per_gpu_hour(const Cluster& cluster, const BillOfMaterials& bill,
                              const CostSettings& settings, const PriceSample& sample);

}  // namespace fabricast::economics
