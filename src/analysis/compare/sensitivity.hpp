// One-at-a-time sensitivity of the best candidate's margin to each uncertain input, without new simulations.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/compare/candidate_cost.hpp"
#include "base/enum_names.hpp"

namespace fabricast::compare {

enum class SensitivityInput {
  PartPrice,
  ServiceLife,
  DiscountRate,
  SupportRate,
  EnergyPrice,
  GpuHourPrice,
  FailureRates,
  TuningEffort,
  ExposedTime
};
constexpr auto get_enum_names(SensitivityInput /*unused*/) {
  using enum SensitivityInput;
  return make_enum_names<SensitivityInput>({{PartPrice, "part-price"},
                                            {ServiceLife, "service-life"},
                                            {DiscountRate, "discount-rate"},
                                            {SupportRate, "support-rate"},
                                            {EnergyPrice, "energy-price"},
                                            {GpuHourPrice, "gpu-hour-price"},
                                            {FailureRates, "failure-rates"},
                                            {TuningEffort, "tuning-effort"},
                                            {ExposedTime, "exposed-time"}});
}

struct Sensitivity {
  SensitivityInput input = SensitivityInput::PartPrice;
  /// The part or price group for PartPrice, and the candidate for ExposedTime; otherwise empty.
  std::string item_name;
  /// Low and high end, in USD, years or as a fraction; factors for FailureRates, TuningEffort and
  /// ExposedTime. nullopt for a price group, in which each part has its own range.
  std::optional<std::pair<double, double>> input_range;
  /// True if no source or quote supports the value.
  bool is_assumed = false;
  /// Margin over the best candidate on other hardware at each end of the range, with all other inputs at
  /// their midpoints.
  double margin_at_low = 0;
  double margin_at_high = 0;
  /// Name of the best candidate at the end of `input_range` with the lower margin; empty if the best hardware
  /// does not change.
  std::string new_best_candidate;

  double get_min_margin() const { return std::min(margin_at_low, margin_at_high); }
};

/// Returns the sensitivities in ascending order of get_min_margin(), omitting inputs that change the margin
/// by less than kMinMarginChange. Empty if all `candidates` have the same hardware.
std::vector<Sensitivity> compute_sensitivities(std::span<const CandidateCost> candidates);

}  // namespace fabricast::compare
