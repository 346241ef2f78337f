#include "analysis/simulate/simulate_time_shared.hpp"

#include <algorithm>

#include "base/option_reference.hpp"
#include "sim/time_sharing.hpp"

namespace fabricast::simulate {
namespace {

/// Merges `group_effects` into `merged`. A fault's slowdown is the maximum over all jobs of all groups.
void merge_fault_effects(FaultEffects& merged, const FaultEffects& group_effects) {
  const auto get_dominant_slowdown = [](const FaultEffects& effects) {
    return effects.dominant_fault_index ? effects.fault_impacts[*effects.dominant_fault_index].slowdown
                                        : std::nullopt;
  };
  if (get_dominant_slowdown(group_effects) > get_dominant_slowdown(merged))
    merged.dominant_fault_index = group_effects.dominant_fault_index;
  for (std::size_t fault = 0; fault < merged.fault_impacts.size(); ++fault)
    merged.fault_impacts[fault].slowdown =
        std::max(merged.fault_impacts[fault].slowdown, group_effects.fault_impacts[fault].slowdown);
}

/// Maps the job indices in `explanation` from the group to the scenario.
explain::Explanation remap_job_indices(explain::Explanation explanation,
                                       const sim::ConcurrentJobGroup& group) {
  // Filler copies follow the group's jobs. Their flows count as flows of the job that they copy, and their
  // paths and latencies are dropped.
  const auto is_filler = [&](const auto& item) { return item.job_index >= std::ssize(group.job_indices); };
  const auto remap_items = [&](auto& items) {
    for (auto& item : items) {
      if (item.job_index >= 0)
        item.job_index = static_cast<int>(group.job_indices[is_filler(item) ? 0 : item.job_index]);
    }
  };
  std::erase_if(explanation.paths, is_filler);
  std::erase_if(explanation.latencies, is_filler);
  remap_items(explanation.paths);
  remap_items(explanation.slowest_flows);
  remap_items(explanation.latencies);
  for (explain::HotLink& link : explanation.hot_links) remap_items(link.flows);
  for (explain::PauseTree& tree : explanation.pause_trees) remap_items(tree.victims);
  return explanation;
}

}  // namespace

SimulateAnalysis simulate_time_shared_jobs(const Scenario& scenario, const Fabric& fabric,
                                           const sim::StudyOptions& options, Warnings& warnings,
                                           const SimulateOptions& simulate_options) {
  const std::vector<sim::ConcurrentJobGroup> groups =
      sim::group_concurrent_jobs(scenario, sim::compute_job_allocations(scenario, warnings));
  if (groups.size() > 1 &&
      (simulate_options.packet_observer != nullptr || simulate_options.congestion_observer != nullptr ||
       simulate_options.explain_level == ExplainLevel::FileExport)) {
    throw InputError({simulate_options.packet_observer != nullptr
                          ? refer_to_option("pcap")
                          : (simulate_options.congestion_observer != nullptr ? refer_to_option("variables")
                                                                             : simulate_options.export_flag)},
                     "jobs with a share are time-shared, so there is no single run to record",
                     "record a scenario with one of the jobs, or give each gpus in place of its share");
  }
  std::vector<SimulateAnalysis> results;
  results.reserve(groups.size());
  for (const sim::ConcurrentJobGroup& group : groups)
    results.push_back(simulate_scenario(group.scenario, fabric, options, warnings, simulate_options));

  SimulateAnalysis merged = results.front();
  // Collects one entry per scenario job from the result of that job's group.
  const auto gather_job_entries = [&](auto get_list) {
    get_list(merged).resize(scenario.jobs.size());
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const auto& list = get_list(results[group]);
      for (std::size_t job = 0; job < std::min(list.size(), groups[group].job_indices.size()); ++job)
        get_list(merged)[groups[group].job_indices[job]] = list[job];
    }
  };
  gather_job_entries([](SimulateAnalysis& result) -> auto& { return result.jobs; });
  if (merged.fault_effects) {
    gather_job_entries([](SimulateAnalysis& result) -> auto& { return result.fault_effects->healthy_times; });
    gather_job_entries(
        [](SimulateAnalysis& result) -> auto& { return result.fault_effects->healthy_details; });
  }
  if (merged.storage_effects)
    gather_job_entries([](SimulateAnalysis& result) -> auto& { return result.storage_effects->jobs; });
  merged.tenant_effects.clear();
  merged.explanations.clear();
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const explain::Explanation& explanation : results[group].explanations)
      merged.explanations.push_back(remap_job_indices(explanation, groups[group]));
  }
  for (const SimulateAnalysis& result : std::span(results).subspan(1)) {
    sim::accumulate_network_totals(merged.network_totals, result.network_totals);
    merged.simulated_time += result.simulated_time;
    if (result.host_cpu.get_total_cores() > merged.host_cpu.get_total_cores())
      merged.host_cpu = result.host_cpu;
    if (merged.fault_effects) merge_fault_effects(*merged.fault_effects, *result.fault_effects);
  }
  return merged;
}

}  // namespace fabricast::simulate
