#include "analysis/compare/ranking.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/compare/eligibility.hpp"
#include "base/random.hpp"
#include "base/statistics.hpp"

namespace fabricast::compare {
namespace {

constexpr int kMonteCarloSampleCount = 2000;
constexpr double kMinSampledSeconds = 1e-12;

/// One value per Monte Carlo sample.
using SampleVector = std::vector<double>;

SampleVector sample_gpu_hour_costs(const PoolDesign& pool, std::uint64_t seed) {
  SampleVector costs(kMonteCarloSampleCount);
  for (std::size_t sample = 0; sample < costs.size(); ++sample)
    costs[sample] =
        pool.compute_gpu_hour_cost(economics::PriceSample::make_random(hash_integers(seed, sample))).count();
  return costs;
}

/// Hashes the switch and NIC models, so that a fabric gets the same model error in every offer.
std::uint64_t hash_pool_hardware(const PoolDesign& pool) {
  std::uint64_t hash = 0;
  for (const PartKind kind : {PartKind::Switch, PartKind::Nic}) {
    const auto line =
        std::ranges::find(pool.design.bill_of_materials.lines, kind, &economics::BillLine::kind);
    if (line != pool.design.bill_of_materials.lines.end())
      hash = Random(hash, line->part_name).generate_uint64();
  }
  return hash;
}

/// Scales the deviation of `ratio` from 1 by `factor`, preserving its direction.
double scale_ratio_deviation(double ratio, double factor) {
  return ratio >= 1 ? 1 + (ratio - 1) * factor : 1 / (1 + (1 / ratio - 1) * factor);
}

/// Samples the GPU-hours of job `job_index` on `candidate`. `reference` is the candidate with the same parts
/// and the lowest model_error. Both use the error samples of `reference`; the error of `candidate` scales
/// only their time ratio, so sampling never reverses their order.
SampleVector sample_job_gpu_hours(const CandidateCost& candidate, const CandidateCost& reference,
                                  std::size_t job_index, std::uint64_t seed) {
  const PoolDesign& pool = candidate.get_job_pool(job_index);
  Random compute_error(seed, "compute error", job_index);
  Random network_error(seed, "network error", hash_pool_hardware(pool));
  Random configuration_error(seed, "set-up error", hash_pool_hardware(pool));
  Random failure_error(seed, "failure rates");
  const JobCost& job = candidate.jobs[job_index];
  const JobCost& reference_job = reference.jobs[job_index];
  const double non_fabric_seconds = to_seconds(reference_job.time - reference_job.exposed_fabric_time);
  // The non-fabric times of `job` and `reference_job` differ if their parallelism strategies differ.
  const bool has_same_non_fabric_time =
      job.time - job.exposed_fabric_time == reference_job.time - reference_job.exposed_fabric_time;
  const double hours_per_second = job.compute_gpu_hours(seconds(1));
  SampleVector hours(kMonteCarloSampleCount);
  for (std::size_t sample = 0; sample < hours.size(); ++sample) {
    const auto compute_excess_seconds = [&](const JobCost& sampled_job, double offset_seconds) {
      return std::max(
          to_seconds(sampled_job.seed_times[sample % sampled_job.seed_times.size()]) - offset_seconds,
          kMinSampledSeconds);
    };
    const double compute_seconds =
        non_fabric_seconds * std::exp(pool.scenario->goal.compute_error * compute_error.sample_normal());
    const double fabric_seconds =
        compute_excess_seconds(reference_job, non_fabric_seconds) *
        std::exp(reference.get_job_pool(job_index).fabric.model_error * network_error.sample_normal());
    const double offset_seconds = has_same_non_fabric_time ? non_fabric_seconds : 0;
    const double ratio = scale_ratio_deviation(
        compute_excess_seconds(job, offset_seconds) / compute_excess_seconds(reference_job, offset_seconds),
        std::exp(pool.fabric.model_error * configuration_error.sample_normal()));
    const double failure_factor =
        1 + job.goodput.get_network_loss_fraction() *
                std::expm1(pool.scenario->reliability.failure_rate_error * failure_error.sample_normal());
    hours[sample] = hours_per_second * failure_factor *
                    (has_same_non_fabric_time ? compute_seconds + fabric_seconds * ratio
                                              : (compute_seconds + fabric_seconds) * ratio);
  }
  return hours;
}

const CandidateCost& find_reference_configuration(std::span<const CandidateCost> candidates,
                                                  const CandidateCost& candidate, std::size_t job) {
  const auto get_uncertainty_key = [&](const CandidateCost& other) {
    return std::pair(other.is_ideal() || !has_same_parts(other, candidate) || misses_latency_target(other),
                     other.get_job_pool(job).fabric.model_error);
  };
  return misses_latency_target(candidate) ? candidate
                                          : *std::ranges::min_element(candidates, {}, get_uncertainty_key);
}

struct CandidateSamples {
  const CandidateCost* candidate;
  /// Hourly cluster cost and workload GPU-hours, at midpoint prices and mean times.
  double hourly_cost_usd;
  double gpu_hours;
  /// Sampled GPU-hour costs indexed by pool, and sampled GPU-hours indexed by job.
  std::vector<SampleVector> gpu_hour_cost_samples;
  std::vector<SampleVector> gpu_hour_samples;
  /// Sampled completion time and deadline of the goal run, in days; empty without a goal run.
  SampleVector completion_day_samples;
  SampleVector deadline_samples;

  double compute_time_metric(int sample) const {
    if (candidate->goal_run) return completion_day_samples[sample];
    double sum = 0;
    for (const SampleVector& hours : gpu_hour_samples) sum += hours[sample];
    return sum;
  }

  /// Returns the completion time in days from the delivery time of `candidate` and the run time of
  /// `speed_source`.
  double compute_completion_days(int sample, const CandidateSamples& speed_source) const {
    return speed_source.completion_day_samples[sample] - speed_source.candidate->delivery_days +
           candidate->delivery_days;
  }

  /// Returns the annual cost from the prices of `candidate` and the GPU-hours of `speed_source`.
  double compute_annual_cost(int sample, const CandidateSamples& speed_source) const {
    double sum = 0;
    for (std::size_t job = 0; job < gpu_hour_samples.size(); ++job)
      sum += gpu_hour_cost_samples[candidate->jobs[job].pool_index][sample] *
             speed_source.gpu_hour_samples[job][sample];
    const double days_late =
        candidate->goal_run ? compute_completion_days(sample, speed_source) - deadline_samples[sample] : 0;
    return sum * economics::kHoursPerYear +
           (days_late > 0 ? candidate->compute_annual_delay_penalty(days_late).count() : 0);
  }

  double compute_objective(int sample, const CandidateSamples& speed_source) const {
    if (candidate->get_goal().rank_by == RankBy::Cost) return compute_annual_cost(sample, speed_source);
    return candidate->goal_run ? compute_completion_days(sample, speed_source)
                               : speed_source.compute_time_metric(sample);
  }
  double compute_objective(int sample) const { return compute_objective(sample, *this); }
};

CandidateSamples sample_candidate(const CandidateCost& candidate, std::span<const CandidateCost> candidates,
                                  std::uint64_t seed) {
  CandidateSamples samples{&candidate, candidate.compute_hourly_cost().count(),
                           candidate.compute_gpu_hours()};
  for (const PoolDesign& pool : candidate.pools)
    samples.gpu_hour_cost_samples.push_back(sample_gpu_hour_costs(pool, seed));
  for (std::size_t job = 0; job < candidate.jobs.size(); ++job)
    samples.gpu_hour_samples.push_back(
        sample_job_gpu_hours(candidate, find_reference_configuration(candidates, candidate, job), job, seed));
  if (!candidate.goal_run) return samples;
  const JobCost& job = candidate.jobs[candidate.goal_run->job_index];
  for (const double hours : samples.gpu_hour_samples[candidate.goal_run->job_index])
    samples.completion_day_samples.push_back(
        candidate.compute_completion_days(hours / job.compute_gpu_hours(job.time)));
  return samples;
}

void sample_deadlines(std::span<CandidateSamples> all_samples) {
  SampleVector deadlines(kMonteCarloSampleCount);
  for (std::size_t sample = 0; sample < deadlines.size(); ++sample) {
    const auto get_completion_days = [sample](const CandidateSamples& samples) {
      return samples.completion_day_samples[sample];
    };
    deadlines[sample] = all_samples.front().candidate->get_goal().deadline_days.value_or(
        get_completion_days(*std::ranges::min_element(all_samples, {}, get_completion_days)));
  }
  for (CandidateSamples& samples : all_samples) samples.deadline_samples = deadlines;
}

/// Compares a candidate, evaluated with the hourly cost of `price_source` and the time of `speed_source`,
/// with `alternative`.
struct PairwiseComparison {
  const CandidateSamples* price_source;
  const CandidateSamples* speed_source;
  const CandidateSamples* alternative;
  /// Cost added to the objective to cancel an assumed saving in tuning cost, in USD per year.
  double cost_penalty = 0;

  /// Returns 1 if the candidate's objective in `sample` is below that of `alternative`, 0.5 if they are
  /// equal, and 0 otherwise.
  double compute_win_score(int sample) const {
    const double objective = price_source->compute_objective(sample, *speed_source) + cost_penalty;
    const double alternative_objective = alternative->compute_objective(sample);
    return objective == alternative_objective ? 0.5 : static_cast<double>(objective < alternative_objective);
  }
};

/// Returns the entry with the lowest `metric` among those that satisfy `predicate`, or `fallback` if none
/// does.
const CandidateSamples& find_min_candidate(std::span<const CandidateSamples> all_samples, auto predicate,
                                           auto metric, const CandidateSamples& fallback) {
  const CandidateSamples* best = nullptr;
  for (const CandidateSamples& samples : all_samples) {
    if (predicate(*samples.candidate) && (best == nullptr || metric(samples) < metric(*best)))
      best = &samples;
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers pass an element of the sample list
  return best != nullptr ? *best : fallback;
}

/// Builds the comparison of `samples` with `alternative`, excluding assumed advantages. If the candidate has
/// an unpriced part, its cost is bounded below by the cheapest fully priced entry of `all_samples`. If it has
/// assumed behaviour, its time is bounded below by the fastest validated entry. `alternative` is the bound if
/// no such entry exists. `cost_penalty` cancels an assumed saving in tuning cost.
PairwiseComparison make_pairwise_comparison(const CandidateSamples& samples,
                                            const CandidateSamples& alternative,
                                            std::span<const CandidateSamples> all_samples) {
  const CandidateCost& candidate = *samples.candidate;
  const CandidateSamples& cheapest = find_min_candidate(
      all_samples, [](const CandidateCost& c) { return find_unpriced_parts(c).empty(); },
      [](const CandidateSamples& entry) { return entry.hourly_cost_usd; }, alternative);
  const CandidateSamples& fastest = find_min_candidate(
      all_samples, [](const CandidateCost& c) { return !c.has_assumed_behaviour(); },
      [](const CandidateSamples& entry) { return entry.gpu_hours; }, alternative);
  const bool relies_on_assumed_price =
      std::ranges::any_of(find_unpriced_parts(candidate), [&](const std::string& part) {
        return std::ranges::count(alternative.candidate->collect_bill_lines(), part,
                                  &economics::BillLine::part_name) == 0;
      });
  const bool ranks_by_cost = candidate.get_goal().rank_by == RankBy::Cost;
  const CandidateSamples& price_source =
      ranks_by_cost && relies_on_assumed_price && samples.hourly_cost_usd < cheapest.hourly_cost_usd
          ? cheapest
          : samples;
  const CostSettings& cost = candidate.pools.front().scenario->cost;
  // `assumed_saving` excludes user-specified tuning costs, which count in full for both candidates.
  const Usd assumed_saving = candidate.compute_assumed_tuning_cost() > Usd() && ranks_by_cost
                                 ? alternative.candidate->compute_assumed_tuning_cost() -
                                       price_source.candidate->compute_assumed_tuning_cost()
                                 : Usd();
  return {&price_source,
          candidate.has_assumed_behaviour() && samples.gpu_hours < fastest.gpu_hours ? &fastest : &samples,
          &alternative,
          std::max(0.0, assumed_saving.count()) /
              economics::compute_annuity_factor(cost.years, cost.discount_rate)};
}

/// Returns the fraction of samples in which some candidate in `comparisons_by_candidate` has the lower
/// objective in all of its comparisons. A tie counts as 0.5.
double compute_win_probability(std::span<const std::vector<PairwiseComparison>> comparisons_by_candidate) {
  double total_score = 0;
  for (int sample = 0; sample < kMonteCarloSampleCount; ++sample) {
    double max_score = 0;
    for (const std::vector<PairwiseComparison>& comparisons : comparisons_by_candidate) {
      double min_score = 1;
      for (const PairwiseComparison& comparison : comparisons)
        min_score = std::min(min_score, comparison.compute_win_score(sample));
      max_score = std::max(max_score, min_score);
    }
    total_score += max_score;
  }
  return total_score / kMonteCarloSampleCount;
}

MarginEstimate estimate_margin(const CandidateSamples& best, const CandidateSamples& other) {
  SampleVector margins(kMonteCarloSampleCount);
  SampleVector slowdowns(kMonteCarloSampleCount);
  SampleVector extra_costs(kMonteCarloSampleCount);
  for (int sample = 0; sample < kMonteCarloSampleCount; ++sample) {
    margins[sample] =
        compute_relative_margin(other.compute_objective(sample), best.compute_objective(sample));
    slowdowns[sample] =
        compute_relative_margin(other.compute_time_metric(sample), best.compute_time_metric(sample));
    extra_costs[sample] = other.compute_annual_cost(sample, other) - best.compute_annual_cost(sample, best);
  }
  return {other.candidate,
          compute_relative_margin(other.candidate->compute_objective(), best.candidate->compute_objective()),
          compute_quantile(margins, 0.05),
          compute_quantile(margins, 0.95),
          compute_quantile(slowdowns, 0.05),
          compute_quantile(slowdowns, 0.95),
          Usd(compute_quantile(extra_costs, 0.05)),
          Usd(compute_quantile(extra_costs, 0.95))};
}

}  // namespace

double compute_relative_margin(double value, double baseline) {
  return baseline > 0 ? value / baseline - 1 : 0;
}

bool is_decided_by_price(const CandidateCost& best, const MarginEstimate& estimate) {
  const bool is_delay_significant =
      estimate.candidate->compute_annual_delay_penalty() - best.compute_annual_delay_penalty() >
      best.compute_annual_cost() * (estimate.margin / 4);
  return best.get_goal().rank_by == RankBy::Cost && !is_delay_significant &&
         estimate.candidate->compute_gpu_hours() < best.compute_gpu_hours() * (1 + estimate.margin / 4);
}

Ranking rank_candidates(std::span<const CandidateCost> candidates, std::uint64_t seed) {
  const std::vector<const CandidateCost*> eligible = get_eligible_candidates(candidates);
  std::vector<CandidateSamples> all_samples;
  all_samples.reserve(eligible.size());
  for (const CandidateCost* candidate : eligible)
    all_samples.push_back(sample_candidate(*candidate, candidates, seed));
  if (eligible.front()->goal_run) sample_deadlines(all_samples);

  const CandidateSamples& best = all_samples.front();
  const auto has_best_hardware = [&](const CandidateSamples& other) {
    return has_same_hardware(*best.candidate, *other.candidate);
  };
  Ranking ranking{best.candidate};
  for (const CandidateSamples& samples : all_samples) {
    const MarginEstimate& margin = ranking.margins.emplace_back(estimate_margin(best, samples));
    if (!ranking.runner_up && &samples != &best) ranking.runner_up = margin;
    if (!ranking.best_other_hardware && !has_best_hardware(samples)) ranking.best_other_hardware = margin;
  }
  if (const auto other = std::find_if(all_samples.begin() + 1, all_samples.end(), has_best_hardware);
      other != all_samples.end()) {
    ranking.next_best_configuration = other->candidate;
  }
  std::vector<PairwiseComparison> best_comparisons;
  for (const CandidateSamples& other : std::span(all_samples).subspan(1)) {
    const PairwiseComparison& comparison =
        best_comparisons.emplace_back(make_pairwise_comparison(best, other, all_samples));
    ranking.relies_on_assumed_price = ranking.relies_on_assumed_price || comparison.price_source != &best;
    ranking.relies_on_assumed_speed = ranking.relies_on_assumed_speed || comparison.speed_source != &best;
  }
  std::vector<std::vector<PairwiseComparison>> hardware_comparisons;
  for (const CandidateSamples& samples : all_samples) {
    if (!has_best_hardware(samples)) continue;
    hardware_comparisons.emplace_back();
    for (const CandidateSamples& other : all_samples) {
      if (!has_best_hardware(other))
        hardware_comparisons.back().push_back(make_pairwise_comparison(samples, other, all_samples));
    }
  }
  ranking.confidence = compute_win_probability({&best_comparisons, 1});
  ranking.hardware_confidence = compute_win_probability(hardware_comparisons);
  return ranking;
}

}  // namespace fabricast::compare
