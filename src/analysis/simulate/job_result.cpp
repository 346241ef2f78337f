#include "analysis/simulate/job_result.hpp"

#include <algorithm>

namespace fabricast::simulate {
namespace {

std::vector<const sim::JobSimulationResult*> collect_job_results(std::span<const sim::SimulationResult> runs,
                                                                 std::size_t job) {
  std::vector<const sim::JobSimulationResult*> results;
  results.reserve(runs.size());
  for (const sim::SimulationResult& run : runs) results.push_back(&run.jobs[job]);
  return results;
}

}  // namespace

sim::JobSimulationResult compute_mean_job_result(std::span<const sim::SimulationResult> runs,
                                                 std::size_t job) {
  const std::vector<const sim::JobSimulationResult*> results = collect_job_results(runs, job);
  sim::JobSimulationResult mean_result = runs.front().jobs[job];
  mean_result.time = sim::compute_mean_duration(
      results, [](const sim::JobSimulationResult& job_result) { return job_result.time; });
  for (std::size_t set_index = 0; set_index < mean_result.communicator_sets.size(); ++set_index) {
    mean_result.communicator_sets[set_index].busy_time =
        sim::compute_mean_duration(results, [&](const sim::JobSimulationResult& job_result) {
          return job_result.communicator_sets[set_index].busy_time;
        });
  }
  return mean_result;
}

void BaselineRuns::run_baseline(int run_index, const Scenario& scenario, const design::Network& any_network,
                                std::span<const sim::PreparedJob> jobs,
                                const sim::ProgressCallback& progress) {
  const engine::FreeCommunication zero_cost_scope =
      run_index == 0 ? engine::FreeCommunication::AcrossFabric : engine::FreeCommunication::All;
  Fabric instant_fabric;
  instant_fabric.is_instant = true;
  (run_index == 0 ? zero_cost_fabric_result : zero_cost_communication_result) =
      sim::Simulation(scenario, instant_fabric, any_network, {seed, zero_cost_scope, progress}).run(jobs);
}

std::vector<JobResult> build_job_results(std::span<const sim::PreparedJob> jobs,
                                         std::span<const sim::SimulationResult> runs,
                                         const BaselineRuns& baselines) {
  std::vector<JobResult> results;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const JobSpec& spec = *jobs[i].spec;
    JobResult result{compute_mean_job_result(runs, i), spec.name, spec.kind, jobs[i].gpu_count};
    result.exposed_comm_time =
        std::max(Duration(), result.time - baselines.zero_cost_communication_result.jobs[i].time);
    result.exposed_fabric_time =
        std::max(Duration(), result.time - baselines.zero_cost_fabric_result.jobs[i].time);
    jobs[i].model->average_details(collect_job_results(runs, i), result);
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace fabricast::simulate
