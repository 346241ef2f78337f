#include "analysis/tune/tune.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "sim/warnings.hpp"

namespace fabricast::tune {
namespace {

constexpr double kRunsPerSearchSeed = 50;
constexpr int kMaxSearchSeedCount = 6;
/// Offset from StudyOptions::seed to the first validation seed.
constexpr std::uint64_t kValidationSeedOffset = 100;
/// Fraction of the budget for each validation suite.
constexpr double kValidationBudgetFraction = 0.15;
constexpr int kMinValidationSeedCount = 3;
constexpr Duration kMinBudgetForProgressMessage = seconds(10);
/// Minimum mean PFC pause count per run for a warning about increased pauses; lower counts cause no
/// significant delay.
constexpr double kPauseCountWarningThreshold = 100;

std::string format_budget_option(double packet_count) {
  const double budget_seconds = packet_count / kTuningPacketsPerSecond;
  return std::format("{} {}s", refer_to_option("budget"),
                     budget_seconds < 1 ? std::ceil(budget_seconds * 10) / 10 : std::ceil(budget_seconds));
}

void validate_tunable_fabric(const Fabric& fabric) {
  const auto reject_if = [&](bool condition, const std::string& reason, const std::string& fix) {
    if (condition)
      throw InputError({refer_to_option("fabric")}, std::format("{} {}", fabric.name, reason), fix);
  };
  const std::string alternative_hint = "name another, such as roce, infiniband or uec";
  reject_if(fabric.is_instant, "takes no time, so it has nothing to tune", alternative_hint);
  reject_if(fabric.cube_side.has_value(), "has no packet model, which tuning needs", alternative_hint);
  reject_if(!fabric.fallback.triggering_nic.empty(),
            std::format("runs with the settings of {} on these NICs", fabric.fallback.fallback_fabric_name),
            std::format("tune {}", fabric.fallback.fallback_fabric_name));
}

/// Moves nccl.ib_qps_per_connection from `scenario` to `fabric.qps`, because it would override every searched
/// `qps` value.
void move_queue_pairs_to_fabric(Scenario& scenario, Fabric& fabric) {
  const auto qp_count = std::exchange(scenario.nccl.ib_qps_per_connection, std::nullopt);
  const auto uses_nccl = [](const JobSpec& job) { return job.kind != JobKind::Traffic; };
  if (qp_count && std::ranges::any_of(scenario.jobs, uses_nccl)) fabric.qps = *qp_count;
}

/// The evaluation suites and seeds that validate a configuration.
class ConfigurationValidator {
 public:
  ConfigurationValidator(const EvaluationPlan& suites, double budget, std::uint64_t seed) {
    if (!suites.full_scale_suite || suites.full_scale_suite->engine != sim::EngineKind::Packet)
      suites_.emplace_back(&suites.search_suite, SeedRange());
    if (suites.full_scale_suite) suites_.emplace_back(&*suites.full_scale_suite, SeedRange());
    for (auto& [suite, seeds] : suites_) {
      const double affordable_seed_count = budget * kValidationBudgetFraction / suite->estimate_cost() / 2;
      const int max_seed_count =
          suite->engine == sim::EngineKind::Flow && suites_.size() > 1 ? 4 : kMaxValidationSeedCount;
      seeds = {seed + kValidationSeedOffset,
               static_cast<int>(
                   std::clamp<double>(affordable_seed_count, kMinValidationSeedCount, max_seed_count))};
    }
  }

  /// Returns the packet cost of validating three configurations: the original, the best, and the initial one,
  /// which is used if the best is rejected.
  double estimate_cost() const {
    double sum = 0;
    for (const auto& [suite, seeds] : suites_) sum += 3 * suite->estimate_cost() * seeds.seed_count;
    return sum;
  }

  std::vector<TuningValidation> validate_change(const Configuration& before, const Configuration& after,
                                                ConfigurationEvaluator& evaluator) const {
    std::vector<TuningValidation> validations;
    validations.reserve(suites_.size());
    for (const auto& [suite, seeds] : suites_)
      validations.push_back(validate_configuration(*suite, before, after, seeds, evaluator));
    return validations;
  }

 private:
  std::vector<std::pair<const EvaluationSuite*, SeedRange>> suites_;
};

std::vector<TunedChange> collect_tuned_changes(const SearchSpace& space, const Configuration& configuration,
                                               const SearchResult& search) {
  std::vector<TunedChange> changes;
  for (KeyChange& key_change : space.list_changes(configuration)) {
    TunedChange& change = changes.emplace_back(TunedChange{std::move(key_change)});
    const auto parameter = std::ranges::find(space.get_parameters(), change.key, &TunableParameter::key);
    const auto index = parameter - space.get_parameters().begin();
    if (parameter == space.get_parameters().end() || configuration[index] == parameter->initial_index)
      continue;
    change.revert_slowdown = search.revert_slowdowns[index];
    if (change.requirement) change.revert_value = parameter->values[parameter->initial_index];
  }
  return changes;
}

void warn_about_coverage_gaps(const Scenario& scenario, const EvaluationPlan& suites, Warnings& warnings) {
  if (suites.is_undersized)
    warnings.add("the scaled-down scenario may be too small to represent the whole job; raise " +
                 refer_to_option("budget"));
  if (suites.required_full_scale_budget) {
    warnings.add(std::format("the gain is the slice's alone: simulating the whole job too needs {}",
                             format_budget_option(*suites.required_full_scale_budget)));
  }
  if (!suites.search_suite.is_full_scale && (!scenario.faults.empty() || scenario.jobs.size() > 1))
    warnings.add("a slice runs each operation alone on a healthy network, without other jobs or faults");
  if (scenario.storage.enabled) warnings.add("storage traffic is not included in the tuning");
}

void warn_about_side_effects(const Scenario& scenario, const TuneResult& result, Warnings& warnings) {
  if (result.stop_reason == SearchStopReason::Timeout) {
    warnings.add({refer_to_option("stop_after")},
                 "the timeout ended the search before its budget was spent, so another run may differ");
  }
  if (result.has_significant_gain && result.tuned_fabric.is_behaviour_assumed) {
    warnings.add(std::format(
        "no benchmark checks the model of {}, so try these values before you rely on them", result.fabric));
  }
  if (const auto qp_count = scenario.nccl.ib_qps_per_connection;
      qp_count && *qp_count != result.tuned_fabric.qps) {
    warnings.add(scenario.nccl.origins.get_location("ib_qps_per_connection"),
                 "this overrides the tuned fabric's qps; remove it when you add the fragment");
  }
  const TuningValidation& validation = result.validations.front();
  if (validation.sample_after.mean_pause_count >
          std::max(2 * validation.sample_before.mean_pause_count, kPauseCountWarningThreshold) &&
      scenario.jobs.size() == 1) {
    warnings.add(std::format(
        "the tuned fabric pauses more: {} times in a run against {}. Pauses also stop other jobs' traffic, "
        "which "
        "counts only if those jobs are in the scenario",
        format_integer(std::llround(validation.sample_after.mean_pause_count)),
        format_integer(std::llround(validation.sample_before.mean_pause_count))));
  }
}

void report_search_start(const EvaluationPlan& suites, std::size_t parameter_count, Duration budget,
                         const sim::StudyOptions& options) {
  if (!options.on_notice || budget < kMinBudgetForProgressMessage) return;
  options.on_notice(std::format("searching {} on {}, which takes two cores up to about {}",
                                format_count(static_cast<std::int64_t>(parameter_count), "setting"),
                                suites.search_suite.is_full_scale
                                    ? "the whole job"
                                    : (suites.probe_suite ? "a slice and probes" : "a slice"),
                                format_quantity(budget)));
}

}  // namespace

TuneResult tune_fabric(const Scenario& scenario, const Fabric& fabric, const TuneRequest& request,
                       const sim::StudyOptions& options, Warnings& warnings) {
  const auto start_time = std::chrono::steady_clock::now();
  validate_tunable_fabric(fabric);
  sim::warn_unused_settings(scenario, std::array{&fabric}, std::nullopt, warnings);
  Scenario search_scenario = scenario;
  Fabric original_fabric = fabric;
  move_queue_pairs_to_fabric(search_scenario, original_fabric);
  TuneResult result{fabric.name, design::design_network(search_scenario, original_fabric, warnings)};
  const SearchSpace space(search_scenario, original_fabric, result.network, request.fixed_keys);

  const double budget = to_seconds(request.budget) * kTuningPacketsPerSecond;
  const EvaluationPlan suites =
      build_evaluation_plan(search_scenario, original_fabric, budget, options, warnings);
  const double affordable_run_count = budget / suites.search_suite.estimate_cost();
  if (affordable_run_count < kMinSearchRunCount) {
    throw InputError(
        {refer_to_option("budget")},
        std::format("{} is too little for a search of this job", format_quantity(request.budget)),
        "give at least " + format_budget_option(suites.search_suite.estimate_cost() * kMinSearchRunCount));
  }
  warn_about_coverage_gaps(scenario, suites, warnings);
  report_search_start(suites, space.get_parameters().size(), request.budget, options);

  ConfigurationEvaluator evaluator(space, budget, options);
  const ConfigurationValidator validator(suites, budget, options.seed);
  result.search_seeds = {options.seed,
                         static_cast<int>(std::clamp<double>(affordable_run_count / kRunsPerSearchSeed, 1,
                                                             kMaxSearchSeedCount))};
  const auto is_timed_out = [&] {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time;
    return request.stop_after && seconds(elapsed.count()) > *request.stop_after;
  };
  const SearchResult search = search_configurations(
      space, suites, {result.search_seeds, validator.estimate_cost(), is_timed_out}, evaluator);

  // Keep `selected` if it improves on the original fabric or, because the required fixes may increase the
  // time, on the initial configuration. Otherwise revert to the initial configuration.
  Configuration selected = search.best_configuration;
  result.validations = validator.validate_change({}, selected, evaluator);
  if (!is_gain_confirmed(result.validations) && selected != space.get_initial_configuration() &&
      !is_gain_confirmed(validator.validate_change(space.get_initial_configuration(), selected, evaluator))) {
    const auto regression = std::ranges::find_if(result.validations, &TuningValidation::has_regression);
    result.rejected_validation =
        regression != result.validations.end() ? *regression : result.validations.front();
    selected = space.get_initial_configuration();
    result.validations = validator.validate_change({}, selected, evaluator);
  }
  result.has_significant_gain = is_gain_confirmed(result.validations) && result.validations.back().has_gain();
  result.changes = collect_tuned_changes(space, selected, search);
  result.tuned_fabric = *space.make_fabric(selected);
  if (supports_roce_plan(result.tuned_fabric))
    result.roce_plan = build_roce_plan(search_scenario, result.tuned_fabric, warnings);

  std::ranges::transform(space.get_parameters(), std::back_inserter(result.searched_keys),
                         &TunableParameter::key);
  result.balancing_options = space.get_balancing_options();
  for (BalancingOption& option : result.balancing_options) {
    if (!option.exclusion_reason && !evaluator.has_evaluated_mode(option.mode))
      option.exclusion_reason = BalancingExclusion::SearchEnded;
  }
  if (selected == search.best_configuration) result.mode_slowdowns = search.mode_slowdowns;
  result.engine = suites.search_suite.engine;
  if (!suites.search_suite.is_full_scale)
    result.scaled_measurements = suites.search_suite.collect_measurements();
  if (suites.probe_suite) result.probe_measurements = suites.probe_suite->collect_measurements();
  result.configuration_count = evaluator.count_configurations();
  result.simulation_count = evaluator.get_simulation_count();
  result.budget = request.budget;
  result.total_packet_cost = evaluator.get_spent_budget();
  result.stop_reason = search.stop_reason;
  warn_about_side_effects(scenario, result, warnings);
  return result;
}

}  // namespace fabricast::tune
