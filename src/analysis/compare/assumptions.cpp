#include "analysis/compare/assumptions.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "analysis/compare/coded_item.hpp"
#include "analysis/compare/eligibility.hpp"

namespace fabricast::compare {
namespace {

/// Appends `value` unless `values` already contains it. Returns true if it was appended.
template <class T>
bool append_if_absent(std::vector<T>& values, const T& value) {
  if (std::ranges::contains(values, value)) return false;
  values.push_back(value);
  return true;
}

void add_replay_assumptions(const JobCost& job, std::vector<std::string>& descriptions,
                            std::vector<Assumption>& assumptions) {
  for (const std::string& description : job.find_replay()->assumptions) {
    if (append_if_absent(descriptions, description))
      assumptions.emplace_back(assumption::TraceReplay{description});
  }
}

void add_job_assumptions(const Scenario& scenario, const CandidateCost& best,
                         std::vector<Assumption>& assumptions) {
  std::vector<std::string> replay_descriptions;
  std::vector<Bytes> excessive_memory_sizes;
  assumption::AutoSelectedParallelism parallelism;
  for (const JobCost& job : best.jobs) {
    if (job.find_replay() != nullptr) {
      add_replay_assumptions(job, replay_descriptions, assumptions);
    } else if ((job.find_collective() != nullptr || job.find_traffic() != nullptr) &&
               job.gpu_hour_fraction > 0 &&
               find_item<assumption::CommunicationOnly>(assumptions) == nullptr) {
      assumptions.emplace_back(assumption::CommunicationOnly{});
    }
    if (job.find_training() == nullptr) continue;
    for (const std::string& key : job.find_training()->auto_selected_keys)
      append_if_absent(parallelism.selected_keys, key);
    if (const Bytes required = job.find_training()->memory_per_gpu;
        required > scenario.cluster.gpu.memory_capacity && append_if_absent(excessive_memory_sizes, required))
      assumptions.emplace_back(assumption::MemoryFits{required, scenario.cluster.gpu.memory_capacity});
  }
  if (!parallelism.selected_keys.empty()) assumptions.emplace_back(std::move(parallelism));
}

assumption::NetworkState make_network_state_assumption(const Scenario& scenario, const CandidateCost& best) {
  using enum assumption::NetworkState::FaultModel;
  if (best.fault_descriptions.empty()) return {};
  assumption::NetworkState item{Permanent};
  for (const FaultSpec& fault : scenario.faults) {
    if (fault.is_dynamic()) append_if_absent(item.recurrence_intervals, fault.recurrence_interval);
  }
  if (best.find_max_recovery_time()) {
    item.fault_model = Amortized;
  } else if (best.has_serving_job()) {
    item.fault_model = PermanentOnlyForServing;
  } else if (!item.recurrence_intervals.empty()) {
    item.fault_model = InEveryRun;
  }
  return item;
}

assumption::InSwitchReduction make_reduction_assumption(std::span<const CandidateCost> candidates) {
  std::vector<CandidateCost> others;
  std::ranges::copy_if(candidates, std::back_inserter(others), [](const CandidateCost& candidate) {
    return !candidate.has_in_switch_reduction() && !candidate.is_ideal();
  });
  if (others.empty()) return {};
  return {get_eligible_candidates(others).front()->name};
}

void add_fabric_assumptions(const Scenario& scenario, std::span<const CandidateCost> candidates,
                            const CandidateCost& best, std::vector<Assumption>& assumptions) {
  assumptions.emplace_back(make_network_state_assumption(scenario, best));
  if (best.has_in_switch_reduction()) assumptions.emplace_back(make_reduction_assumption(candidates));
  assumption::UnvalidatedModel unvalidated;
  for (const CandidateCost& candidate : candidates) {
    if (candidate.has_assumed_behaviour()) unvalidated.candidate_names.push_back(candidate.name);
  }
  if (!unvalidated.candidate_names.empty()) assumptions.emplace_back(std::move(unvalidated));
}

assumption::CostModel make_cost_model_assumption(const Scenario& scenario, const CandidateCost& best) {
  const CostSettings& cost = scenario.cost;
  const economics::PriceRange price =
      economics::get_gpu_hour_price_range(scenario.cluster.gpu, cost.ownership_model);
  return {.ownership = cost.ownership_model,
          .gpu_hour_price = Usd((price.low + price.high).count() / 2),
          .service_life_years = cost.years,
          .discount_rate = cost.discount_rate,
          .are_skills_assumed = !cost.skills,
          .is_tuning_effort_assumed = best.compute_assumed_tuning_cost() > Usd(),
          .min_goodput = std::ranges::min_element(best.jobs, {}, [](const JobCost& job) {
                           return job.goodput.fraction;
                         })->goodput};
}

/// Returns the CatalogPrices assumption for `candidates`; nullopt if every part is quoted or has a
/// user-specified price.
std::optional<assumption::CatalogPrices> find_catalog_prices(std::span<const CandidateCost> candidates) {
  std::set<std::string> assumed_parts;
  bool has_catalog_price = false;
  for (const CandidateCost& candidate : candidates) {
    for (const economics::BillLine& line : candidate.collect_bill_lines()) {
      if (line.get_uncovered_quantity() == 0 || line.price_provenance == Provenance::UserSpecified) continue;
      has_catalog_price = true;
      if (line.is_price_assumed) assumed_parts.insert(line.part_name);
    }
  }
  if (!has_catalog_price) return std::nullopt;
  return assumption::CatalogPrices{std::vector(assumed_parts.begin(), assumed_parts.end())};
}

}  // namespace

std::vector<Assumption> find_assumptions(const Scenario& scenario, std::span<const CandidateCost> candidates,
                                         const CandidateCost& best) {
  std::vector<Assumption> assumptions;
  if (best.jobs.size() > 1) {
    assumptions.emplace_back(
        assumption::WorkloadMix{std::ranges::any_of(best.jobs, &JobCost::is_time_shared),
                                std::ranges::contains(best.jobs, 0.0, &JobCost::gpu_hour_fraction)});
  }
  if (std::ranges::any_of(candidates,
                          [](const CandidateCost& candidate) { return candidate.pools.size() > 1; }))
    assumptions.emplace_back(assumption::PoolUtilization{});
  add_job_assumptions(scenario, best, assumptions);
  if (best.uses_fabric()) add_fabric_assumptions(scenario, candidates, best, assumptions);
  assumptions.emplace_back(make_cost_model_assumption(scenario, best));
  if (auto prices = find_catalog_prices(candidates)) assumptions.emplace_back(std::move(*prices));
  assumptions.emplace_back(assumption::PairedSamples{});
  return assumptions;
}

}  // namespace fabricast::compare
