#include "analysis/tune/tuning_validation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numerics.hpp"

namespace fabricast::tune {
namespace {

constexpr double kMinSignificantGain = 0.005;

void average_suite_results(std::span<const SuiteResult* const> results, ValidationSample& sample) {
  if (results.empty()) return;
  const auto count = static_cast<double>(results.size());
  for (std::size_t measurement_index = 0; measurement_index < results.front()->times.size();
       ++measurement_index) {
    double sum = 0;
    for (const SuiteResult* result : results) sum += std::log(result->times[measurement_index].to_double());
    sample.times.push_back(Duration::from_double(std::exp(sum / count)));
  }
  for (const SuiteResult* result : results) {
    sample.mean_pause_count += static_cast<double>(result->counters.pause_count) / count;
    sample.mean_drop_count += static_cast<double>(result->counters.drop_count) / count;
    sample.mean_ecn_mark_count += static_cast<double>(result->counters.ecn_mark_count) / count;
    sample.latency_p99 += result->latency_p99 / count;
  }
}

}  // namespace

bool PairedGain::is_significant_gain() const { return lower_bound > 0 && mean_gain >= kMinSignificantGain; }
bool PairedGain::is_significant_loss() const { return upper_bound < 0 && mean_gain <= -kMinSignificantGain; }

PairedGain compute_paired_gain(std::span<const double> log_ratios) {
  const auto count = static_cast<double>(log_ratios.size());
  const double mean = std::accumulate(log_ratios.begin(), log_ratios.end(), 0.0) / count;
  double squared_deviation_sum = 0;
  for (const double ratio : log_ratios) squared_deviation_sum += (ratio - mean) * (ratio - mean);
  // Round the quantile to three decimals, as in printed tables, so that results do not depend on the math
  // library's rounding error.
  const double t_quantile =
      std::round(compute_student_t_quantile(static_cast<int>(log_ratios.size()) - 1, 0.975) * 1000) / 1000;
  const double half_width = t_quantile * std::sqrt(squared_deviation_sum / (count - 1) / count);
  return {1 - std::exp(mean), 1 - std::exp(mean + half_width), 1 - std::exp(mean - half_width)};
}

TuningValidation validate_configuration(const EvaluationSuite& suite, const Configuration& before,
                                        const Configuration& after, SeedRange seeds,
                                        ConfigurationEvaluator& evaluator) {
  evaluator.evaluate_configurations(suite, std::array{before, after}, seeds, false);
  TuningValidation validation{suite.engine, suite.is_full_scale, suite.collect_measurements(), seeds};
  std::vector<const SuiteResult*> before_results;
  std::vector<const SuiteResult*> after_results;
  std::vector<double> log_ratios;
  for (int seed_index = 0; seed_index < seeds.seed_count; ++seed_index) {
    const SuiteResult& before_result = evaluator.get_result(suite, before, seeds[seed_index]);
    const SuiteResult& after_result = evaluator.get_result(suite, after, seeds[seed_index]);
    validation.sample_before.stall_count += before_result.stall_reason ? 1 : 0;
    validation.sample_after.stall_count += after_result.stall_reason ? 1 : 0;
    if (before_result.stall_reason || after_result.stall_reason) continue;
    before_results.push_back(&before_result);
    after_results.push_back(&after_result);
    log_ratios.push_back(after_result.score - before_result.score);
  }
  average_suite_results(before_results, validation.sample_before);
  average_suite_results(after_results, validation.sample_after);
  if (log_ratios.size() > 1) validation.gain = compute_paired_gain(log_ratios);
  return validation;
}

bool is_gain_confirmed(std::span<const TuningValidation> validations) {
  return std::ranges::any_of(validations, &TuningValidation::has_gain) &&
         std::ranges::none_of(validations, &TuningValidation::has_regression);
}

}  // namespace fabricast::tune
