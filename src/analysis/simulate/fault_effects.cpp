#include "analysis/simulate/fault_effects.hpp"

#include <algorithm>

#include "sim/auxiliary_runs.hpp"

namespace fabricast::simulate {
namespace {

constexpr std::size_t kMaxIsolatedFaultRunCount = 8;
constexpr double kMinSignificantFaultSlowdown = 1.001;

}  // namespace

FaultEffects compute_fault_effects(const Scenario& scenario, const Fabric& fabric,
                                   const design::Network& network, std::span<const sim::PreparedJob> jobs,
                                   const sim::SimulationResult& faulty_result,
                                   const sim::StudyOptions& options) {
  const std::size_t fault_count = scenario.faults.size();
  const std::size_t isolated_run_count =
      fault_count > 1 && fault_count <= kMaxIsolatedFaultRunCount ? fault_count : 0;
  // The last run is the fault-free baseline.
  std::vector<std::optional<sim::SimulationResult>> runs(isolated_run_count + 1);
  sim::run_auxiliary_simulations(runs.size(), options, [&](std::size_t index, sim::RunSettings settings) {
    settings.fault_filter = index < isolated_run_count ? sim::FaultFilter{index, index + 1}
                                                       : sim::FaultFilter::exclude_all_faults();
    try {
      runs[index] = sim::Simulation(scenario, fabric, network, std::move(settings)).run(jobs);
    } catch (const StallError&) {
      if (index == isolated_run_count) throw;
    }
  });

  FaultEffects effects;
  const std::vector<sim::JobSimulationResult>& healthy_jobs = runs.back()->jobs;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    effects.healthy_times.push_back(sim::get_comparable_time(faulty_result.jobs[job], healthy_jobs[job]));
    effects.healthy_details.push_back(healthy_jobs[job].details);
  }
  double max_slowdown = kMinSignificantFaultSlowdown;
  for (std::size_t index = 0; index < fault_count; ++index) {
    FaultEffects::FaultImpact& fault =
        effects.fault_impacts.emplace_back(faulty_result.fault_descriptions[index]);
    const sim::SimulationResult* isolated_result =
        fault_count == 1 ? &faulty_result
                         : (index < isolated_run_count && runs[index] ? &*runs[index] : nullptr);
    for (std::size_t job = 0; isolated_result != nullptr && job < jobs.size(); ++job)
      fault.slowdown = std::max(
          fault.slowdown.value_or(0),
          sim::compute_slowdown(isolated_result->jobs[job].time,
                                sim::get_comparable_time(isolated_result->jobs[job], healthy_jobs[job])));
    if (fault.slowdown > max_slowdown)
      std::tie(max_slowdown, effects.dominant_fault_index) = std::pair(*fault.slowdown, index);
  }
  return effects;
}

}  // namespace fabricast::simulate
