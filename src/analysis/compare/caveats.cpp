#include "analysis/compare/caveats.hpp"

#include <algorithm>
#include <optional>

#include "analysis/compare/eligibility.hpp"
#include "economics/quoted_bill.hpp"
#include "workload/replay/validity_checks.hpp"

namespace fabricast::compare {
namespace {

std::optional<Blocker> check_replay_validity(std::span<const CandidateCost> candidates,
                                             const CandidateCost& best) {
  for (const JobCost& job : best.jobs) {
    if (job.find_replay() != nullptr && !job.find_replay()->validity_warning.empty())
      return blocker::UnreliableReplay{job.find_replay()->validity_warning};
  }
  const JobCost& job = best.jobs.front();
  if (job.find_replay() == nullptr || best.jobs.size() > 1 || !best.fault_descriptions.empty())
    return std::nullopt;
  Duration min_time = job.time;
  Duration max_time = job.time;
  for (const CandidateCost& candidate : candidates) {
    if (candidate.is_ideal()) continue;
    min_time = std::min(min_time, candidate.jobs.front().time);
    max_time = std::max(max_time, candidate.jobs.front().time);
  }
  std::string warning = workload::check_simulated_step_time(*job.find_replay(), min_time, max_time);
  if (warning.empty()) return std::nullopt;
  return blocker::UnreliableReplay{std::move(warning)};
}

double compute_objective_with_coverage(CandidateCost candidate, bool is_covered) {
  for (PoolDesign& pool : candidate.pools)
    economics::resolve_uncertain_coverage(pool.design.bill_of_materials, is_covered);
  return candidate.compute_objective();
}

std::optional<Blocker> check_unclassified_quote_lines(const Ranking& ranking) {
  const auto has_unclassified_lines = [](const PoolDesign& pool) {
    return pool.design.bill_of_materials.unclassified_amount > Usd();
  };
  for (const MarginEstimate& estimate : ranking.margins) {
    const CandidateCost& other = *estimate.candidate;
    if (&other != ranking.best && std::ranges::any_of(other.pools, has_unclassified_lines) &&
        compute_objective_with_coverage(other, true) < ranking.best->compute_objective())
      return blocker::UnclassifiedQuoteLines{other.name};
  }
  return std::nullopt;
}

std::optional<Blocker> check_quote_coverage(const Ranking& ranking) {
  if (!ranking.best_other_hardware) return std::nullopt;
  const CandidateCost& other = *ranking.best_other_hardware->candidate;
  if (compute_objective_with_coverage(*ranking.best, false) <= other.compute_objective()) return std::nullopt;
  return blocker::UncertainQuoteCoverage{other.name};
}

/// Returns UnpricedDelay if a candidate with earlier delivery would rank first when each day of delay is
/// priced at 24 hours of `ranking.best`'s hourly cost.
std::optional<Blocker> check_unpriced_delay(const Ranking& ranking) {
  const CandidateCost& best = *ranking.best;
  if (best.get_goal().rank_by != RankBy::Cost || best.get_goal().late_penalty_per_day) return std::nullopt;
  const CostSettings& cost = best.pools.front().scenario->cost;
  for (const MarginEstimate& estimate : ranking.margins) {
    const double delay_days = best.delivery_days - estimate.candidate->delivery_days;
    if (delay_days <= 0) continue;
    const Usd break_even_daily_value =
        (estimate.candidate->compute_annual_cost() - best.compute_annual_cost()) *
        (economics::compute_annuity_factor(cost.years, cost.discount_rate) / delay_days);
    if (break_even_daily_value < best.compute_hourly_cost() * 24)
      return blocker::UnpricedDelay{estimate.candidate->name, delay_days, break_even_daily_value};
  }
  return std::nullopt;
}

std::optional<Blocker> check_equal_time(const Ranking& ranking) {
  const MarginEstimate& estimate = *ranking.get_reference_margin();
  if (ranking.best->get_goal().rank_by != RankBy::Completion || estimate.margin >= kEqualTimeTolerance)
    return std::nullopt;
  return blocker::EqualTime{estimate.candidate->name};
}

std::optional<Blocker> check_plane_count_advantage(const Ranking& ranking) {
  if (!ranking.best_other_hardware) return std::nullopt;
  const design::NetworkDesign& best_network = ranking.best->pools.front().design.network;
  const design::NetworkDesign& other_network =
      ranking.best_other_hardware->candidate->pools.front().design.network;
  if (best_network.plane_count <= other_network.plane_count ||
      best_network.tiers.size() >= other_network.tiers.size() ||
      !is_decided_by_price(*ranking.best, *ranking.best_other_hardware))
    return std::nullopt;
  return blocker::PlaneCountAdvantage{best_network.plane_count};
}

std::optional<Blocker> check_pool_count_advantage(std::span<const CandidateCost> candidates,
                                                  const Ranking& ranking) {
  const std::size_t pool_count = ranking.best->pools.size();
  if (!ranking.best_other_hardware || ranking.best_other_hardware->candidate->pools.size() >= pool_count)
    return std::nullopt;
  const std::string& fabric = ranking.best_other_hardware->candidate->pools.front().fabric.name;
  const auto is_equally_partitioned = [&](const CandidateCost& other) {
    return other.pools.size() == pool_count && std::ranges::all_of(other.pools, [&](const PoolDesign& pool) {
             return pool.fabric.name == fabric;
           });
  };
  if (std::ranges::any_of(candidates, is_equally_partitioned)) return std::nullopt;
  return blocker::PoolCountAdvantage{fabric};
}

}  // namespace

std::vector<Blocker> find_blockers(std::span<const CandidateCost> candidates, const Ranking& ranking) {
  const CandidateCost& best = *ranking.best;
  std::vector<Blocker> blockers;
  if (best.is_disqualified()) blockers.emplace_back(blocker::RequirementsUnmet{});
  if (misses_latency_target(best)) blockers.emplace_back(blocker::LatencyTargetUnmet{});
  if (!best.uses_fabric()) blockers.emplace_back(blocker::NoFabricTraffic{});
  if (!ranking.runner_up) {
    blockers.emplace_back(
        blocker::NoAlternative{std::ranges::any_of(candidates, &CandidateCost::is_disqualified),
                               std::ranges::any_of(candidates, misses_latency_target)});
  }
  // The remaining checks compare the objectives of two candidates, which requires that both are defined.
  if (!ranking.runner_up || misses_latency_target(best)) return blockers;
  for (const std::optional<Blocker>& check_result :
       {check_replay_validity(candidates, best), check_unclassified_quote_lines(ranking),
        check_quote_coverage(ranking), check_unpriced_delay(ranking), check_equal_time(ranking),
        check_plane_count_advantage(ranking), check_pool_count_advantage(candidates, ranking)}) {
    if (check_result) blockers.push_back(*check_result);
  }
  if (ranking.confidence < kMinDecisiveConfidence)
    blockers.emplace_back(blocker::LowConfidence{ranking.confidence});
  return blockers;
}

std::vector<Caveat> find_caveats(const Ranking& ranking, std::span<const Blocker> blockers) {
  const CandidateCost& best = *ranking.best;
  std::vector<Caveat> caveats;
  if (ranking.relies_on_assumed_price) caveats.emplace_back(caveat::AssumedPrice{find_unpriced_parts(best)});
  if (ranking.relies_on_assumed_speed) caveats.emplace_back(caveat::AssumedSpeed{});
  if (!caveats.empty() || !ranking.best_other_hardware || !is_ranking_valid(blockers)) return caveats;
  const bool are_both_quoted =
      best.pools.front().design.bill_of_materials.has_quote &&
      ranking.best_other_hardware->candidate->pools.front().design.bill_of_materials.has_quote;
  if (!are_both_quoted && is_decided_by_price(best, *ranking.best_other_hardware))
    caveats.emplace_back(caveat::DecidedByCatalogPrice{});
  return caveats;
}

bool is_ranking_valid(std::span<const Blocker> blockers) {
  return std::ranges::all_of(
      blockers, [](const Blocker& item) { return std::holds_alternative<blocker::LowConfidence>(item); });
}

}  // namespace fabricast::compare
