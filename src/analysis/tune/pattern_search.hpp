// Pattern search with random restarts for the fastest configuration.
//
// DCQCN performance has discontinuities and plateaus, so gradients are unusable. The search tries published
// configurations first, then moves each parameter of one group up and down by two values and later by one,
// and finally makes random moves. Moves are screened on one seed; the best two, which may include the
// combination of all improving moves, are evaluated on all search seeds and on the probe suite. Each changed
// parameter adds its min_gain as a penalty, so one objective both accepts moves and prunes ineffective
// changes.
#pragma once

#include <functional>

#include "analysis/tune/configuration_evaluator.hpp"
#include "base/enum_names.hpp"

namespace fabricast::tune {

enum class SearchStopReason { Converged, BudgetExhausted, Timeout };
constexpr auto get_enum_names(SearchStopReason /*unused*/) {
  using enum SearchStopReason;
  return make_enum_names<SearchStopReason>(
      {{Converged, "converged"}, {BudgetExhausted, "budget"}, {Timeout, "clock"}});
}

struct SearchLimits {
  SeedRange seeds;
  /// Budget in packets that the search must not spend.
  double reserved_budget = 0;
  /// Returns true once the wall-clock limit has passed. Polled between batches of runs.
  std::function<bool()> is_timed_out;
};

struct SearchResult {
  Configuration best_configuration;
  /// Per changed parameter: the relative slowdown if only it is reverted; nullopt if that configuration is
  /// invalid.
  std::vector<std::optional<double>> revert_slowdowns;
  /// Per other load balancing mode that was fully evaluated: the relative slowdown of its best configuration.
  std::map<LoadBalancing, double> mode_slowdowns;
  SearchStopReason stop_reason = SearchStopReason::Converged;
};

/// Throws StallError if no evaluated configuration finishes.
SearchResult search_configurations(const SearchSpace& space, const EvaluationPlan& suites,
                                   const SearchLimits& limits, ConfigurationEvaluator& evaluator);

}  // namespace fabricast::tune
