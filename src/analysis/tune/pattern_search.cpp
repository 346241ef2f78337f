#include "analysis/tune/pattern_search.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.hpp"

namespace fabricast::tune {
namespace {

/// Minimum fraction of the time that a move must save; smaller gains are treated as noise.
constexpr double kMinSearchStepGain = 0.002;
constexpr std::size_t kShortlistedMoveCount = 2;
/// Number of pruning rounds for which budget is reserved; fractional because later rounds evaluate fewer
/// configurations.
constexpr double kReservedPruningRounds = 1.5;
constexpr int kRandomMovesPerBatch = 12;
constexpr int kMaxBatchesWithoutGain = 4;

class PatternSearch {
 public:
  PatternSearch(const SearchSpace& space, const EvaluationPlan& suites, const SearchLimits& limits,
                ConfigurationEvaluator& evaluator)
      : search_space_(space),
        parameters_(space.get_parameters()),
        evaluation_plan_(suites),
        limits_(limits),
        evaluator_(evaluator),
        random_(limits.seeds.first_seed, "tuning"),
        best_configuration_(space.get_initial_configuration()) {}

  SearchResult find_best_configuration() {
    evaluator_.evaluate_configurations(evaluation_plan_.search_suite, {&best_configuration_, 1},
                                       limits_.seeds, false);
    evaluate_on_all_seeds({best_configuration_});
    try_moves(make_published_moves());
    run_coordinate_descent(2);
    run_coordinate_descent(1);
    for (int failed_batch_count = 0;
         failed_batch_count < kMaxBatchesWithoutGain && stop_reason_ == SearchStopReason::Converged;
         ++failed_batch_count) {
      if (!try_moves(make_random_moves())) continue;
      run_coordinate_descent(1);
      failed_batch_count = 0;
    }
    throw_if_stalled();
    while (prune_ineffective_changes()) {
    }
    SearchResult result{best_configuration_, std::vector<std::optional<double>>(parameters_.size()),
                        compute_mode_slowdowns(), stop_reason_};
    for (const std::size_t parameter_index : list_changed_parameters(best_configuration_)) {
      const Configuration reverted = revert_parameter(best_configuration_, parameter_index);
      if (search_space_.make_fabric(reverted))
        result.revert_slowdowns[parameter_index] =
            std::expm1(compute_full_score(reverted) - compute_full_score(best_configuration_));
    }
    return result;
  }

 private:
  SeedRange get_probe_seed() const { return {limits_.seeds.first_seed, 1}; }

  std::vector<std::size_t> list_changed_parameters(const Configuration& configuration) const {
    std::vector<std::size_t> parameter_indices;
    for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
      if (configuration[parameter_index] != parameters_[parameter_index].initial_index)
        parameter_indices.push_back(parameter_index);
    }
    return parameter_indices;
  }

  Configuration revert_parameter(Configuration configuration, std::size_t parameter_index) const {
    configuration[parameter_index] = parameters_[parameter_index].initial_index;
    return search_space_.reset_inactive_parameters(std::move(configuration));
  }

  double compute_change_penalty(const Configuration& configuration) const {
    double sum = 0;
    for (const std::size_t parameter_index : list_changed_parameters(configuration))
      sum += parameters_[parameter_index].min_gain;
    return sum;
  }

  void evaluate_on_all_seeds(const std::vector<Configuration>& configurations) {
    fully_evaluated_.insert(configurations.begin(), configurations.end());
    evaluator_.evaluate_configurations(evaluation_plan_.search_suite, configurations, limits_.seeds, true);
    if (evaluation_plan_.probe_suite)
      evaluator_.evaluate_configurations(*evaluation_plan_.probe_suite, configurations, get_probe_seed(),
                                         false);
  }

  double compute_full_score(const Configuration& configuration) const {
    const double score =
        evaluator_.compute_mean_score(evaluation_plan_.search_suite, configuration, limits_.seeds);
    return evaluation_plan_.probe_suite
               ? (score + evaluator_.compute_mean_score(*evaluation_plan_.probe_suite, configuration,
                                                        get_probe_seed())) /
                     2
               : score;
  }

  double compute_objective(const Configuration& configuration) const {
    return compute_full_score(configuration) + compute_change_penalty(configuration);
  }

  /// Returns the number of search suite runs that the remaining budget covers, after subtracting
  /// `limits_.reserved_budget`, one shortlist evaluation and kReservedPruningRounds pruning rounds.
  double count_available_runs() const {
    const double run_cost = evaluator_.estimate_run_cost(evaluation_plan_.search_suite);
    const double full_evaluation_cost =
        (run_cost * limits_.seeds.seed_count) +
        (evaluation_plan_.probe_suite ? evaluator_.estimate_run_cost(*evaluation_plan_.probe_suite) : 0);
    const double pruning_cost = kReservedPruningRounds *
                                static_cast<double>(list_changed_parameters(best_configuration_).size() + 1) *
                                full_evaluation_cost;
    const double shortlist_cost = run_cost + ((full_evaluation_cost - run_cost) * kShortlistedMoveCount);
    return (evaluator_.get_remaining_budget() - limits_.reserved_budget - pruning_cost - shortlist_cost) /
           run_cost;
  }

  /// Returns the valid and distinct `moves` that fit in the remaining budget.
  std::vector<Configuration> select_runnable_moves(const std::vector<Configuration>& moves,
                                                   std::uint64_t seed) {
    if (stop_reason_ == SearchStopReason::Converged && limits_.is_timed_out())
      stop_reason_ = SearchStopReason::Timeout;
    std::vector<Configuration> selected;
    double available_runs = count_available_runs();
    for (const Configuration& move : moves) {
      Configuration configuration = search_space_.reset_inactive_parameters(move);
      if (stop_reason_ != SearchStopReason::Converged) break;
      if (configuration == best_configuration_ || std::ranges::count(selected, configuration) > 0 ||
          !search_space_.make_fabric(configuration))
        continue;
      if (!evaluator_.has_result(evaluation_plan_.search_suite, configuration, seed)) --available_runs;
      if (available_runs < 0) stop_reason_ = SearchStopReason::BudgetExhausted;
      if (available_runs >= 0) selected.push_back(std::move(configuration));
    }
    return selected;
  }

  /// Applies all `moves` to the best configuration. If two moves change the same parameter, the earlier one
  /// takes precedence.
  Configuration combine_moves(const std::vector<Configuration>& moves) const {
    Configuration combined = best_configuration_;
    for (const Configuration& move : moves) {
      for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
        if (combined[parameter_index] == best_configuration_[parameter_index])
          combined[parameter_index] = move[parameter_index];
      }
    }
    return search_space_.reset_inactive_parameters(std::move(combined));
  }

  /// Screens `proposed` on one seed and evaluates the best kShortlistedMoveCount moves on all seeds. Returns
  /// true if one replaces `best_configuration_`.
  bool try_moves(const std::vector<Configuration>& proposed) {
    // Rotate the screening seed, so that a favourable result of `best_configuration_` on one seed does not
    // end the search.
    const SeedRange seed{limits_.seeds[step_count_++ % limits_.seeds.seed_count], 1};
    const auto compute_screening_score = [&](const Configuration& configuration) {
      return evaluator_.compute_mean_score(evaluation_plan_.search_suite, configuration, seed) +
             compute_change_penalty(configuration);
    };
    std::vector<Configuration> moves = select_runnable_moves(proposed, seed.first_seed);
    evaluator_.evaluate_configurations(evaluation_plan_.search_suite, moves, seed, true);
    std::erase_if(moves, [&](const Configuration& move) {
      return compute_screening_score(move) >=
             compute_screening_score(best_configuration_) - kMinSearchStepGain;
    });
    std::ranges::stable_sort(moves, {}, compute_screening_score);
    if (const Configuration combined = combine_moves(moves);
        moves.size() > 1 && std::ranges::count(moves, combined) == 0 && search_space_.make_fabric(combined)) {
      evaluator_.evaluate_configurations(evaluation_plan_.search_suite, {&combined, 1}, seed, true);
      moves.push_back(combined);
      std::ranges::stable_sort(moves, {}, compute_screening_score);
    }
    moves.resize(std::min(moves.size(), kShortlistedMoveCount));
    return accept_best_move(moves, kMinSearchStepGain);
  }

  bool accept_best_move(const std::vector<Configuration>& shortlist, double margin) {
    evaluate_on_all_seeds(shortlist);
    const auto best_move = std::ranges::min_element(
        shortlist, {}, [&](const Configuration& configuration) { return compute_objective(configuration); });
    if (best_move == shortlist.end() ||
        compute_objective(*best_move) >= compute_objective(best_configuration_) - margin)
      return false;
    best_configuration_ = *best_move;
    return true;
  }

  /// Applies the published values to every non-empty subset of the groups, starting with all groups.
  std::vector<Configuration> make_published_moves() const {
    std::vector<Configuration> moves;
    for (unsigned group_mask = (1U << kParameterGroupCount) - 1; group_mask > 0; --group_mask) {
      Configuration& configuration = moves.emplace_back(best_configuration_);
      for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
        if (((group_mask >> static_cast<unsigned>(parameters_[parameter_index].group)) & 1U) != 0)
          configuration[parameter_index] =
              parameters_[parameter_index].published_index.value_or(configuration[parameter_index]);
      }
    }
    return moves;
  }

  std::vector<Configuration> make_neighbour_moves(ParameterGroup group, int stride) const {
    std::vector<Configuration> moves;
    for (std::size_t parameter_index = 0; parameter_index < parameters_.size(); ++parameter_index) {
      if (parameters_[parameter_index].group != group) continue;
      const int last_index = static_cast<int>(parameters_[parameter_index].values.size()) - 1;
      for (int value_index = last_index; value_index >= 0; --value_index) {
        if (!parameters_[parameter_index].is_ordered ||
            value_index == std::min(last_index, best_configuration_[parameter_index] + stride) ||
            value_index == std::max(0, best_configuration_[parameter_index] - stride))
          moves.emplace_back(best_configuration_)[parameter_index] = value_index;
      }
    }
    return moves;
  }

  /// Cycles through the parameter groups until none improves on `best_configuration_`.
  void run_coordinate_descent(int stride) {
    for (int group = 0, failed_group_count = 0;
         failed_group_count < kParameterGroupCount && stop_reason_ == SearchStopReason::Converged; ++group)
      failed_group_count =
          try_moves(make_neighbour_moves(static_cast<ParameterGroup>(group % kParameterGroupCount), stride))
              ? 0
              : failed_group_count + 1;
  }

  /// Returns a batch of moves, each of which resamples two to four parameters.
  std::vector<Configuration> make_random_moves() {
    std::vector<Configuration> moves(kRandomMovesPerBatch, best_configuration_);
    for (Configuration& configuration : moves) {
      for (int remaining_count = parameters_.empty() ? 0 : 2 + random_.sample_index(3); remaining_count > 0;
           --remaining_count) {
        const int parameter_index = random_.sample_index(static_cast<int>(parameters_.size()));
        configuration[parameter_index] =
            random_.sample_index(static_cast<int>(parameters_[parameter_index].values.size()));
      }
    }
    return moves;
  }

  /// Reverts changes that do not improve the objective, and returns true if any was reverted. The combined
  /// revert is also evaluated, because two changes may each be redundant only given the other.
  bool prune_ineffective_changes() {
    std::vector<Configuration> pruned;
    for (const std::size_t parameter_index : list_changed_parameters(best_configuration_)) {
      if (Configuration reverted = revert_parameter(best_configuration_, parameter_index);
          search_space_.make_fabric(reverted))
        pruned.push_back(std::move(reverted));
    }
    evaluate_on_all_seeds(pruned);
    std::erase_if(pruned, [&](const Configuration& reverted) {
      return compute_objective(reverted) >= compute_objective(best_configuration_);
    });
    if (Configuration combined = combine_moves(pruned);
        pruned.size() > 1 && search_space_.make_fabric(combined))
      pruned.push_back(std::move(combined));
    return accept_best_move(pruned, 0);
  }

  std::map<LoadBalancing, double> compute_mode_slowdowns() const {
    std::map<LoadBalancing, double> modes;
    for (const Configuration& configuration : fully_evaluated_) {
      const double slowdown =
          std::expm1(compute_full_score(configuration) - compute_full_score(best_configuration_));
      if (!std::isfinite(slowdown)) continue;
      double& min_slowdown =
          modes.try_emplace(search_space_.make_fabric(configuration)->load_balancing, slowdown).first->second;
      min_slowdown = std::min(min_slowdown, slowdown);
    }
    modes.erase(search_space_.make_fabric(best_configuration_)->load_balancing);
    return modes;
  }

  void throw_if_stalled() const {
    for (int seed = 0; seed < limits_.seeds.seed_count; ++seed) {
      const std::optional<std::string> stall_reason =
          evaluator_.get_result(evaluation_plan_.search_suite, best_configuration_, limits_.seeds[seed])
              .stall_reason;
      if (stall_reason) throw StallError("no evaluated configuration lets the job finish: " + *stall_reason);
    }
  }

  const SearchSpace& search_space_;
  const std::vector<TunableParameter>& parameters_;
  const EvaluationPlan& evaluation_plan_;
  const SearchLimits& limits_;
  ConfigurationEvaluator& evaluator_;
  Random random_;
  Configuration best_configuration_;
  std::set<Configuration> fully_evaluated_;
  int step_count_ = 0;
  SearchStopReason stop_reason_ = SearchStopReason::Converged;
};

}  // namespace

SearchResult search_configurations(const SearchSpace& space, const EvaluationPlan& suites,
                                   const SearchLimits& limits, ConfigurationEvaluator& evaluator) {
  return PatternSearch(space, suites, limits, evaluator).find_best_configuration();
}

}  // namespace fabricast::tune
