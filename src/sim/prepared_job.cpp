#include "sim/prepared_job.hpp"

#include <format>
#include <utility>
#include <variant>

#include "base/option_reference.hpp"

namespace fabricast::sim {
namespace {

void build_allocation_requests(const Scenario& scenario, std::vector<PreparedJob>& jobs) {
  if (jobs.size() == 1 && jobs.front().spec->pinned_gpus.empty()) return;
  const auto allocation_requests = std::make_shared<std::vector<AllocationRequest>>();
  for (PreparedJob& job : jobs) {
    const JobSpec& spec = *job.spec;
    job.allocation_requests = allocation_requests;
    if (spec.find_flow_list() == nullptr)
      allocation_requests->push_back(
          {job.gpu_count, spec.placement.value_or(scenario.network.placement), spec.pinned_gpus});
  }
}

}  // namespace

std::vector<PreparedJob> prepare_jobs(const Scenario& scenario, Warnings& warnings) {
  if (scenario.jobs.empty()) {
    throw InputError(
        scenario.location, "there is no job to simulate",
        std::format(
            "give {} llama-3.1-70b or the path of a config.json, or {}, or add a [[job]] to the scenario",
            refer_to_option("model"), refer_to_option("trace")));
  }
  const std::vector<int> gpu_counts = compute_job_gpu_counts(scenario);
  std::vector<PreparedJob> jobs;
  int first_rank = 0;
  for (const JobSpec& spec : scenario.jobs) {
    // A flow file specifies the NICs of its flows, so a flow-file job occupies no ranks.
    PreparedJob job{&spec, 0, scenario.cluster.gpus};
    if (spec.find_flow_list() == nullptr) {
      job.gpu_count = gpu_counts[jobs.size()];
      job.first_rank = std::exchange(first_rank, first_rank + job.gpu_count);
    }
    if (spec.copy_index > 0 && !jobs.empty() && jobs.back().gpu_count == job.gpu_count &&
        jobs.back().is_steady_state()) {
      job.model = jobs.back().model;
    } else {
      const JobModelInput input{scenario, spec, job.first_rank, job.gpu_count, warnings};
      job.model =
          std::visit([&](const auto& kind_spec) { return make_job_model(kind_spec, input); }, spec.workload);
    }
    jobs.push_back(std::move(job));
  }
  build_allocation_requests(scenario, jobs);
  return jobs;
}

}  // namespace fabricast::sim
