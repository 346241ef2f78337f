#include "analysis/compare/compare.hpp"

#include <algorithm>
#include <format>

#include "analysis/compare/ablation_runs.hpp"
#include "analysis/compare/eligibility.hpp"
#include "base/option_reference.hpp"
#include "design/storage_design.hpp"
#include "sim/mechanism_warnings.hpp"
#include "sim/parallelism_search.hpp"
#include "sim/warnings.hpp"

namespace fabricast::compare {
namespace {

void warn_about_transient_faults(const Scenario& scenario, Warnings& warnings) {
  if (std::ranges::count(scenario.jobs, JobKind::Serving, &JobSpec::kind) == 0) return;
  for (const FaultSpec& fault : scenario.faults) {
    if (!fault.duration) continue;
    warnings.add(fault.origins.get_location("duration"),
                 "serving is compared only under permanent faults, so its results exclude this fault");
  }
}

void warn_about_unused_input(const Scenario& scenario, std::span<const CandidateSpec> specs,
                             std::span<const CandidateDesign> designs, Warnings& warnings) {
  std::vector<const Fabric*> fabrics;
  bool has_offer_storage = false;
  for (const CandidateSpec& spec : specs) {
    has_offer_storage =
        has_offer_storage || (spec.offer != nullptr && spec.offer->origins.find_origin("storage") != nullptr);
    for (const CandidateSpec::PoolEntry& pool : spec.pools) {
      if (!std::ranges::contains(fabrics, pool.fabric)) fabrics.push_back(pool.fabric);
    }
  }
  sim::warn_unused_settings(scenario, fabrics, std::nullopt, warnings);
  if (!has_offer_storage) design::warn_unused_storage_keys(scenario.storage, warnings);
  std::vector<const economics::BillOfMaterials*> bills;
  for (const CandidateDesign& candidate : designs) {
    for (const PoolDesign& pool : candidate.pools) bills.push_back(&pool.design.bill_of_materials);
  }
  sim::warn_unused_quotes(scenario, bills, warnings);
}

void warn_about_long_goal_run(const Scenario& scenario, const CandidateCost& best, Warnings& warnings) {
  if (!best.goal_run || best.compute_completion_days() - best.delivery_days <= scenario.cost.years * 365)
    return;
  warnings.add(std::format(
      "the run takes {:.1f} years on {}, which is beyond cost.years = {:g}; check [goal]",
      (best.compute_completion_days() - best.delivery_days) / 365, best.name, scenario.cost.years));
}

/// Returns the indices of the candidates whose exposed network time is to be broken down.
std::vector<std::size_t> select_breakdown_candidates(const Scenario& scenario,
                                                     std::span<const CandidateCost> candidates,
                                                     bool is_detailed) {
  constexpr int kMaxBreakdownGpus = 4096;
  // Select all candidates if network.loss is nonzero, because compute_annual_loss_cost() requires the
  // breakdown.
  const bool selects_all = is_detailed || scenario.network.packet_loss_fraction > 0;
  if (!selects_all && scenario.cluster.gpus > kMaxBreakdownGpus) return {};
  const CandidateCost* best = get_eligible_candidates(candidates).front();
  const auto pair = find_break_even_pair(candidates).value_or(std::pair(best, best));
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const CandidateCost* candidate = &candidates[index];
    if (!candidate->is_ideal() && (selects_all || candidate == pair.first || candidate == pair.second))
      indices.push_back(index);
  }
  return indices;
}

}  // namespace

CompareResult compare_fabrics(const Scenario& scenario, const CompareRequest& request,
                              const sim::StudyOptions& options, Warnings& warnings) {
  const bool uses_packet_engine = options.engine == sim::EngineKind::Packet;
  if (uses_packet_engine && request.verify_packet_budget) {
    throw InputError(
        {refer_to_option("verify")},
        std::format("it checks the flow engine, but {} selects the packet engine", refer_to_option("engine")),
        "omit one of the two");
  }
  const CandidateSelection selection = select_candidates(scenario, request.fabrics);
  const std::vector<CandidateSpec> specs =
      build_candidate_specs(scenario, selection.fabrics, selection.offers, warnings);
  warn_about_transient_faults(scenario, warnings);

  const std::vector<CandidateDesign> designs = design_candidates(scenario, specs, warnings);
  warn_about_unused_input(scenario, specs, designs, warnings);
  if (const Cluster& cluster = scenario.cluster; cluster.has_only_hosts) {
    warnings.add(scenario.location,
                 std::format("with no [cluster], each host is costed as one {}", cluster.gpu.name));
  }

  const int seed_count =
      request.seed_count.value_or(uses_packet_engine ? 1 : sim::get_default_seed_count(scenario.cluster));
  std::vector<CandidateMeasurement> measurements =
      measure_candidates(scenario, designs, seed_count, options, warnings);
  if (!uses_packet_engine) {
    const std::vector<std::size_t> indices = select_breakdown_candidates(
        scenario, price_candidates(scenario, designs, measurements), request.is_detailed);
    measurements = add_exposed_time_breakdowns(designs, std::move(measurements), indices, options);
  }

  CompareResult result{.candidates = price_candidates(scenario, designs, measurements),
                       .engine = options.engine,
                       .excluded_candidates = selection.excluded_candidates};
  result.decision = compute_decision(scenario, result.candidates, options.seed);
  warn_about_long_goal_run(scenario, result.get_choice(), warnings);
  if (request.is_detailed) result.acceptance_tests = build_acceptance_tests(result.get_choice(), options);
  if (request.verify_packet_budget) {
    auto checks = cross_check_engines(measurements, result.candidates, *request.verify_packet_budget, options,
                                      warnings);
    result.verification =
        verify_decision(result.decision, result.candidates, std::move(checks), options.seed);
    result.decision = apply_verification(std::move(result.decision), *result.verification);
  }
  return result;
}

}  // namespace fabricast::compare
