// Break-even analysis: the payback of a more expensive network, and the capex and exposed time fraction at
// which it breaks even.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/compare/candidate_cost.hpp"

namespace fabricast::compare {

/// Capex at which `candidate` has the same annual cost as `other`. nullopt if there is no such price or the
/// network is rented.
std::optional<Usd> compute_break_even_price(const CandidateCost& candidate, const CandidateCost& other);

/// Additional discount on the quote or rent at which `candidate` has the same annual cost as `other`; parts
/// outside the quote keep their prices. Negative if `candidate` is cheaper. nullopt without a quote or if no
/// discount suffices.
std::optional<double> compute_break_even_discount(const CandidateCost& candidate, const CandidateCost& other);

/// Annual workload cost of the costlier candidate minus that of the baseline, at the capex or exposed time
/// fraction `input_value`.
struct BreakEvenCurvePoint {
  double input_value = 0;
  Usd extra_annual_cost;
};

struct BreakEvenAnalysis {
  std::string costlier_name;
  /// Name of the candidate with the lower capex. One of the two candidates is the best ranked.
  std::string baseline_name;
  /// Upfront cost of the costlier candidate minus that of the baseline, including tuning and learning costs.
  Usd extra_upfront_cost;
  /// Annual saving in GPU-hours, operating costs and delay penalties. May be negative.
  Usd annual_return;
  /// Discounted payback period; nullopt if the extra cost is never recovered.
  std::optional<double> payback_years;
  std::optional<Usd> break_even_price;
  /// Exposed network time as a fraction of the baseline's time: as simulated, and at break-even when the
  /// exposed times of both candidates are scaled proportionally.
  double exposed_fraction = 0;
  std::optional<double> break_even_fraction;
  /// Extra annual cost against the costlier candidate's capex in USD, and against the exposed time fraction.
  std::vector<BreakEvenCurvePoint> price_curve;
  std::vector<BreakEvenCurvePoint> exposed_fraction_curve;
};

/// Returns (costlier, baseline). Let `best` be the top-ranked candidate and `other` the top-ranked one on
/// other hardware. If `other` has the lower capex, returns (`best`, `other`). Otherwise `best` is the
/// baseline, and the costlier one is the top-ranked faster candidate with a higher capex, or else `other`.
/// Returns nullopt if all `candidates` have the same hardware.
std::optional<std::pair<const CandidateCost*, const CandidateCost*>> find_break_even_pair(
    std::span<const CandidateCost> candidates);

BreakEvenAnalysis analyze_break_even(const CandidateCost& costlier, const CandidateCost& baseline);

}  // namespace fabricast::compare
