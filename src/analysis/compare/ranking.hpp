// Ranks candidates by the cluster's cost or time for the same workload, using paired Monte Carlo samples.
//
// A sample fixes the hash seed, the placement, every price and the compute time error for all candidates, so
// common errors cancel. The error in exposed network time is sampled per hardware type and scaled by each
// fabric's model_error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "analysis/compare/candidate_cost.hpp"

namespace fabricast::compare {

/// Relative excess cost or time of a candidate over the best candidate.
struct MarginEstimate {
  const CandidateCost* candidate = nullptr;
  /// The margin at mean times and midpoint prices.
  double margin = 0;
  /// 5th and 95th percentiles of `margin` over the samples.
  double margin_p5 = 0;
  double margin_p95 = 0;
  /// 5th and 95th percentiles of the relative excess time over the samples.
  double slowdown_p5 = 0;
  double slowdown_p95 = 0;
  /// 5th and 95th percentiles of the excess annual workload cost over the samples.
  Usd extra_annual_cost_p5;
  Usd extra_annual_cost_p95;
};

struct Ranking {
  const CandidateCost* best = nullptr;
  /// Margins of the second-best distinct candidate and of the best candidate on other hardware, respectively.
  std::optional<MarginEstimate> runner_up;
  std::optional<MarginEstimate> best_other_hardware;
  /// One margin per eligible candidate, in rank order, including the best candidate.
  std::vector<MarginEstimate> margins;
  /// The next best candidate with the same hardware as `best`; null if there is none.
  const CandidateCost* next_best_configuration = nullptr;
  /// Fractions of the samples in which `best` ranks first, and in which any candidate with the hardware of
  /// `best` ranks first.
  double confidence = 1;
  double hardware_confidence = 1;
  /// Whether the price or speed advantage of `best` is only assumed. The confidences exclude such an
  /// advantage.
  bool relies_on_assumed_price = false;
  bool relies_on_assumed_speed = false;

  const std::optional<MarginEstimate>& get_reference_margin() const {
    return best_other_hardware ? best_other_hardware : runner_up;
  }
};

/// Returns `value` / `baseline` - 1, or 0 if `baseline` is not positive.
double compute_relative_margin(double value, double baseline);

/// True if the ranking is by cost, and the extra GPU-hours and the extra delay penalty of
/// `estimate.candidate` each account for less than a quarter of `estimate.margin`.
bool is_decided_by_price(const CandidateCost& best, const MarginEstimate& estimate);

/// Ranks the candidates that get_eligible_candidates() returns.
Ranking rank_candidates(std::span<const CandidateCost> candidates, std::uint64_t seed);

}  // namespace fabricast::compare
