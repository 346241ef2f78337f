// Evaluates configurations on suites in parallel, caches the results and tracks the spent budget.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "analysis/tune/evaluation_suite.hpp"
#include "analysis/tune/search_space.hpp"

namespace fabricast::tune {

/// Result of one configuration on all cases of a suite, with one seed.
struct SuiteResult {
  /// One time per measurement of the suite.
  std::vector<Duration> times;
  /// Weighted mean of the logs of `times`; infinity if a case stalled.
  double score = 0;
  /// The stall error message; unset if all cases finished.
  std::optional<std::string> stall_reason;
  engine::LinkCounters counters;
  Duration latency_p99;
};

/// `seed_count` consecutive seeds starting at `first_seed`.
struct SeedRange {
  std::uint64_t first_seed = 1;
  int seed_count = 1;

  std::uint64_t operator[](int index) const { return first_seed + index; }
};

/// Runs and caches the evaluations of configurations. In all methods, an empty configuration denotes the
/// original fabric.
class ConfigurationEvaluator {
 public:
  /// `budget` is a packet count that only scales the reported progress; the evaluator does not enforce it.
  ConfigurationEvaluator(const SearchSpace& space, double budget, sim::StudyOptions options);

  /// Runs `suite` for each uncached configuration and seed. With `enforce_timeout`, a run fails after
  /// kTimeoutRunMultiple times the tick count of the longest run without a timeout.
  void evaluate_configurations(const EvaluationSuite& suite, std::span<const Configuration> configurations,
                               SeedRange seeds, bool enforce_timeout);
  /// Returns the cached result. Like compute_mean_score(), requires a prior evaluate_configurations() call
  /// that included `suite`, `configuration` and the seed.
  const SuiteResult& get_result(const EvaluationSuite& suite, const Configuration& configuration,
                                std::uint64_t seed) const;
  double compute_mean_score(const EvaluationSuite& suite, const Configuration& configuration,
                            SeedRange seeds) const;
  bool has_result(const EvaluationSuite& suite, const Configuration& configuration, std::uint64_t seed) const;

  /// Mean cost of the suite's completed runs, or the suite's estimate if there are none.
  double estimate_run_cost(const EvaluationSuite& suite) const;
  double get_spent_budget() const { return spent_budget_; }
  double get_remaining_budget() const { return packet_budget_ - spent_budget_; }
  int get_simulation_count() const { return simulation_count_; }
  bool has_evaluated_mode(LoadBalancing mode) const;
  int count_configurations() const { return static_cast<int>(fabrics_.size()) - 1; }

 private:
  struct SuiteStats {
    int run_count = 0;
    double total_cost = 0;
    /// Maximum tick count over the cases that ran without a timeout.
    std::int64_t max_tick_count = 0;
  };

  const Fabric& get_fabric(const Configuration& configuration);
  int compute_thread_count(const EvaluationSuite& suite) const;

  const SearchSpace& search_space_;
  double packet_budget_;
  sim::StudyOptions options_;
  std::map<Configuration, Fabric> fabrics_;
  std::map<std::tuple<const EvaluationSuite*, Configuration, std::uint64_t>, SuiteResult> results_;
  std::map<const EvaluationSuite*, SuiteStats> suite_stats_;
  double spent_budget_ = 0;
  double reported_progress_ = 0;
  int simulation_count_ = 0;
};

}  // namespace fabricast::tune
