#include "analysis/compare/reasons.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "analysis/compare/break_even.hpp"
#include "analysis/compare/eligibility.hpp"

namespace fabricast::compare {
namespace {

/// Minimum fraction of a job's time that is reported.
constexpr double kMinReportedTimeFraction = 5e-5;

double compute_fraction_or_zero(double part, double total) { return total > 0 ? part / total : 0; }

template <class Item>
std::optional<Reason> keep_if_nonempty(Item item) {
  if (item.entries.empty()) return std::nullopt;
  return item;
}

TimeDifference compute_time_difference(const CandidateCost& candidate, const CandidateCost& baseline) {
  // Minimum significant relative time change for serving: twice the jitter of a serving job's maximum request
  // rate (docs/models/serving.md).
  constexpr double kServingTimeNoiseFraction = 0.003;
  const auto compute_failure_free_hours = [](const CandidateCost& measured) {
    double hours = 0;
    for (const JobCost& job : measured.jobs) hours += job.compute_gpu_hours(job.time) * job.goodput.fraction;
    return hours;
  };
  const double baseline_hours = compute_failure_free_hours(baseline);
  const double change =
      compute_fraction_or_zero(compute_failure_free_hours(candidate) - baseline_hours, baseline_hours);
  return {candidate.name, baseline.name, change,
          std::abs(change) >=
              (candidate.has_serving_job() ? kServingTimeNoiseFraction : kMinReportedTimeFraction)};
}

std::optional<Reason> find_latency_target_misses(std::span<const CandidateCost> candidates) {
  reason::LatencyTargetMissed item;
  for (const CandidateCost& candidate : candidates) {
    if (misses_latency_target(candidate)) item.candidate_names.push_back(candidate.name);
  }
  if (item.candidate_names.empty()) return std::nullopt;
  return item;
}

Reason make_exposed_time_reason(const Ranking& ranking) {
  reason::ExposedTime item{ranking.best->compute_exposed_fraction()};
  if (const auto& estimate = ranking.get_reference_margin())
    item.reference_time_difference = compute_time_difference(*estimate->candidate, *ranking.best);
  return item;
}

std::vector<NamedFraction> to_sorted_fractions(const std::map<std::string, double>& hours_by_name,
                                               double total_hours) {
  std::vector<NamedFraction> fractions;
  for (const auto& [name, hours] : hours_by_name) {
    if (const double fraction = compute_fraction_or_zero(hours, total_hours);
        fraction >= kMinReportedTimeFraction)
      fractions.push_back({name, fraction});
  }
  std::ranges::stable_sort(fractions, std::greater(), &NamedFraction::fraction);
  return fractions;
}

std::optional<Reason> find_exposed_time_components(std::span<const CandidateCost> candidates,
                                                   const CandidateCost& best) {
  const auto pair = find_break_even_pair(candidates).value_or(std::pair(&best, &best));
  reason::ExposedTimeComponents item;
  for (const CandidateCost& candidate : candidates) {
    if (&candidate != pair.first && &candidate != pair.second) continue;
    const double hours = candidate.compute_gpu_hours();
    auto causes = to_sorted_fractions(candidate.compute_exposed_hours_by_cause(), hours);
    if (causes.empty()) continue;
    item.entries.push_back({candidate.name,
                            to_sorted_fractions(candidate.compute_exposed_hours_by_dimension(), hours),
                            std::move(causes)});
  }
  return keep_if_nonempty(std::move(item));
}

std::optional<Reason> find_network_cost_difference(const Ranking& ranking) {
  if (!ranking.best_other_hardware) return std::nullopt;
  const CandidateCost& other = *ranking.best_other_hardware->candidate;
  return reason::NetworkCost{other.name,
                             other.compute_hourly_cost() / ranking.best->compute_hourly_cost() - 1};
}

Reason compute_job_contributions(const CandidateCost& best, const MarginEstimate& estimate) {
  using enum reason::JobContributions::DecidingFactor;
  const CandidateCost& other = *estimate.candidate;
  reason::JobContributions item{other.name, estimate.margin};
  for (const std::size_t job : sort_jobs_by_saving(best, other)) {
    item.job_fractions.push_back(
        {best.jobs[job].label,
         (other.compute_work_cost(job) - best.compute_work_cost(job)) / best.compute_work_cost()});
  }
  if (is_decided_by_price(best, estimate)) {
    item.deciding_factor = Price;
  } else if (item.job_fractions.front().fraction > estimate.margin / 2) {
    item.deciding_factor = FirstJob;
  }
  return item;
}

/// Lists each job whose cost on another candidate is more than kMinRelativeSaving below its cost on `best`.
/// Skips multi-pool offers, because a pool's price is valid only within its offer.
Reason find_cheaper_candidates_per_job(std::span<const CandidateCost> candidates, const CandidateCost& best) {
  constexpr double kMinRelativeSaving = 1e-3;
  reason::CheaperPerJob item;
  for (std::size_t job = 0; job < best.jobs.size(); ++job) {
    const CandidateCost* cheapest = &best;
    for (const CandidateCost& other : candidates) {
      if (!other.is_ideal() && other.pools.size() == 1 && !other.is_disqualified() &&
          !misses_latency_target(other) && other.compute_work_cost(job) < cheapest->compute_work_cost(job))
        cheapest = &other;
    }
    if (cheapest->compute_work_cost(job) < best.compute_work_cost(job) * (1 - kMinRelativeSaving)) {
      item.entries.push_back({best.jobs[job].label, cheapest->name,
                              1 - cheapest->compute_work_cost(job) / best.compute_work_cost(job)});
    }
  }
  return item;
}

std::optional<Reason> find_fault_recovery_times(std::span<const CandidateCost> candidates) {
  reason::FaultRecovery item;
  for (const CandidateCost& candidate : candidates) {
    if (const auto time = candidate.find_max_recovery_time(); time && !candidate.is_ideal())
      item.entries.push_back({candidate.name, *time});
  }
  return keep_if_nonempty(std::move(item));
}

std::optional<Reason> find_path_collisions(const Scenario& scenario,
                                           std::span<const CandidateCost> candidates) {
  const auto compute_collision_hours = [](const JobCost& job) {
    return job.compute_gpu_hours(job.collision_time);
  };
  reason::PathCollisions item;
  for (const CandidateCost& candidate : candidates) {
    const double fraction = compute_fraction_or_zero(candidate.compute_gpu_hours(&JobCost::collision_time),
                                                     candidate.compute_gpu_hours());
    if (fraction < kMinReportedTimeFraction || misses_latency_target(candidate)) continue;
    const Fabric& fabric =
        candidate.pools[std::ranges::max_element(candidate.jobs, {}, compute_collision_hours)->pool_index]
            .fabric;
    item.entries.push_back({candidate.name, fraction, fabric.load_balancing});
    if (fabric.uses_path_hashing())
      item.entries.back().qp_count = scenario.nccl.ib_qps_per_connection.value_or(fabric.qps);
  }
  return keep_if_nonempty(std::move(item));
}

std::optional<Reason> find_spine_traffic_difference(const Ranking& ranking) {
  constexpr double kMinSpineFractionDifference = 0.1;
  if (!ranking.best_other_hardware) return std::nullopt;
  const CandidateCost* other = ranking.best_other_hardware->candidate;
  const auto compute_spine_fraction = [](const CandidateCost* candidate) {
    return compute_fraction_or_zero(candidate->network_totals.spine_bytes,
                                    candidate->network_totals.payload_bytes);
  };
  if (other->pools.size() > 1 || ranking.best->pools.size() > 1 ||
      std::abs(compute_spine_fraction(other) - compute_spine_fraction(ranking.best)) <=
          kMinSpineFractionDifference)
    return std::nullopt;
  reason::SpineTraffic item;
  for (const CandidateCost* candidate : {ranking.best, other}) {
    item.entries.push_back({candidate->name, compute_spine_fraction(candidate),
                            candidate->pools.front().design.network.tiers.front().max_down_ports});
  }
  return item;
}

std::optional<Reason> check_packed_placement(const Scenario& scenario,
                                             std::span<const CandidateCost> candidates) {
  // Placement affects the traffic only if a candidate has more than one leaf per rail.
  const auto has_multiple_stripes = [](const CandidateCost& candidate) {
    return candidate.pools.front().design.network.has_multiple_leaves_per_rail();
  };
  const auto uses_default_placement = [](const JobSpec& job) {
    return job.kind != JobKind::Traffic && !job.placement && job.hosts.empty();
  };
  if (scenario.network.placement != PlacementKind::Packed ||
      std::ranges::none_of(scenario.jobs, uses_default_placement) ||
      std::ranges::none_of(candidates, has_multiple_stripes))
    return std::nullopt;
  return reason::PackedPlacement{};
}

std::optional<Reason> find_same_hardware_differences(std::span<const CandidateCost> candidates) {
  reason::SameHardware item;
  for (const CandidateCost& candidate : candidates) {
    const auto first = std::ranges::find_if(
        candidates, [&](const CandidateCost& other) { return has_same_hardware(other, candidate); });
    if (&*first != &candidate && !candidate.is_ideal() && !misses_latency_target(candidate) &&
        !misses_latency_target(*first))
      item.time_differences.push_back(compute_time_difference(candidate, *first));
  }
  if (item.time_differences.empty()) return std::nullopt;
  return item;
}

std::optional<Reason> find_network_failure_difference(const Ranking& ranking) {
  if (!ranking.best_other_hardware) return std::nullopt;
  const auto compute_lost_fraction = [](const CandidateCost& candidate) {
    double hours = 0;
    for (const JobCost& job : candidate.jobs)
      hours += job.compute_gpu_hours(job.time) * job.goodput.get_network_loss_fraction();
    return NamedFraction{candidate.name, compute_fraction_or_zero(hours, candidate.compute_gpu_hours())};
  };
  reason::NetworkFailures item{compute_lost_fraction(*ranking.best),
                               compute_lost_fraction(*ranking.best_other_hardware->candidate)};
  if (std::abs(item.alternative_loss_fraction.fraction - item.choice_loss_fraction.fraction) <
      2 * kMinReportedTimeFraction)
    return std::nullopt;
  return item;
}

}  // namespace

std::vector<std::size_t> sort_jobs_by_saving(const CandidateCost& best, const CandidateCost& other) {
  std::vector<std::size_t> jobs(best.jobs.size());
  std::ranges::iota(jobs, 0UZ);
  std::ranges::stable_sort(
      jobs, {}, [&](std::size_t job) { return best.compute_work_cost(job) - other.compute_work_cost(job); });
  return jobs;
}

std::vector<Reason> find_reasons(const Scenario& scenario, std::span<const CandidateCost> candidates,
                                 const Ranking& ranking) {
  const CandidateCost& best = *ranking.best;
  std::vector<Reason> reasons;
  const auto add_reason = [&](std::optional<Reason> item) {
    if (item) reasons.push_back(std::move(*item));
  };
  add_reason(find_latency_target_misses(candidates));
  if (misses_latency_target(best)) return reasons;
  if (!best.uses_fabric()) {
    add_reason(reason::ScaleUpOnly{});
    add_reason(find_network_cost_difference(ranking));
    return reasons;
  }
  add_reason(make_exposed_time_reason(ranking));
  add_reason(find_exposed_time_components(candidates, best));
  add_reason(find_network_cost_difference(ranking));
  if (best.jobs.size() > 1 && ranking.get_reference_margin() && best.get_goal().rank_by == RankBy::Cost &&
      !best.get_goal().late_penalty_per_day) {
    add_reason(compute_job_contributions(best, *ranking.get_reference_margin()));
    add_reason(find_cheaper_candidates_per_job(candidates, best));
  }
  add_reason(find_fault_recovery_times(candidates));
  add_reason(find_path_collisions(scenario, candidates));
  add_reason(find_spine_traffic_difference(ranking));
  add_reason(check_packed_placement(scenario, candidates));
  add_reason(find_same_hardware_differences(candidates));
  add_reason(find_network_failure_difference(ranking));
  return reasons;
}

}  // namespace fabricast::compare
