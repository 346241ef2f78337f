#include "sim/time_sharing.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "sim/prepared_job.hpp"

namespace fabricast::sim {
namespace {

/// Tolerance on the sum of the GPU-hour fractions, so that thirds can be written as 0.33 or 0.334.
constexpr double kFractionSumTolerance = 0.011;
constexpr int kMaxFillerCopies = 32;

std::vector<JobAllocation> allocate_concurrent_jobs(const Scenario& scenario) {
  const std::vector<int> gpu_counts = compute_job_gpu_counts(scenario);
  const bool has_only_flow_files = std::ranges::count(gpu_counts, 0) == std::ssize(gpu_counts);
  std::vector<JobAllocation> allocations;
  allocations.reserve(gpu_counts.size());
  for (const int job_gpu_count : gpu_counts)
    allocations.push_back({job_gpu_count, has_only_flow_files ? 1 / static_cast<double>(gpu_counts.size())
                                                              : 1.0 * job_gpu_count / scenario.cluster.gpus});
  return allocations;
}

/// Adds copies of the group's job to fill `free_gpu_count` GPUs. No copies are added for a job within one
/// scale-up domain, whose copies cannot contend, or for a serving job, which already has replicas.
void add_filler_copies(Scenario& group_scenario, int free_gpu_count) {
  const JobSpec job = group_scenario.jobs.front();
  if (group_scenario.jobs.size() > 1 || job.kind == JobKind::Serving || !job.pinned_gpus.empty() ||
      *job.gpus <= group_scenario.cluster.server.scaleup_domain)
    return;
  for (int copy = 1; copy < std::min(free_gpu_count / *job.gpus, kMaxFillerCopies); ++copy)
    group_scenario.jobs.emplace_back(job).copy_index = copy;
}

int count_time_shared_gpus(const Scenario& scenario, std::span<const JobAllocation> allocations) {
  int gpu_count = scenario.cluster.gpus;
  for (const JobAllocation& allocation : allocations)
    gpu_count -= allocation.is_time_shared ? 0 : allocation.gpu_count;
  return gpu_count;
}

}  // namespace

std::vector<JobAllocation> compute_job_allocations(const Scenario& scenario, Warnings& warnings) {
  const std::vector<JobSpec>& jobs = scenario.jobs;
  const auto first_time_shared_job =
      std::ranges::find_if(jobs, [](const JobSpec& job) { return job.gpu_hour_fraction.has_value(); });
  if (first_time_shared_job == jobs.end()) return allocate_concurrent_jobs(scenario);

  std::vector<JobAllocation> allocations;
  double allocated_fraction = 0;
  int unspecified_job_count = 0;
  for (const JobSpec& job : jobs) {
    const bool is_flow_file = job.find_flow_list() != nullptr;
    if (is_flow_file && job.gpu_hour_fraction) {
      throw InputError(job.origins.get_location("share"),
                       "a file of flows takes no GPUs, and so no GPU-hours", "remove share");
    }
    const int gpu_count = is_flow_file ? 0 : job.gpus.value_or(0);
    const double gpu_hour_fraction = job.gpu_hour_fraction ? *job.gpu_hour_fraction / job.copy_count
                                                           : 1.0 * gpu_count / scenario.cluster.gpus;
    allocations.push_back(
        {gpu_count, gpu_hour_fraction, job.gpu_hour_fraction || (!is_flow_file && !job.gpus)});
    allocated_fraction += gpu_hour_fraction;
    unspecified_job_count += !is_flow_file && gpu_hour_fraction == 0 ? 1 : 0;
  }
  const Location location = first_time_shared_job->origins.get_location("share");
  if (allocated_fraction > 1 + kFractionSumTolerance ||
      (unspecified_job_count > 0 && allocated_fraction > 1 - kFractionSumTolerance)) {
    throw InputError(location,
                     std::format("the jobs' shares and GPUs take {} of the cluster's GPU-hours{}",
                                 format_percent(allocated_fraction),
                                 unspecified_job_count > 0 ? ", and a job has neither" : ""),
                     "lower a share, so that all add up to 1");
  }
  if (unspecified_job_count == 0 && allocated_fraction < 1 - kFractionSumTolerance) {
    warnings.add(location, std::format("the jobs take {} of the cluster's GPU-hours; the rest is not priced",
                                       format_percent(allocated_fraction)));
  }
  const int free_gpu_count = count_time_shared_gpus(scenario, allocations);
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    JobAllocation& allocation = allocations[job];
    if (!allocation.is_time_shared) continue;
    if (allocation.gpu_hour_fraction == 0)
      allocation.gpu_hour_fraction = (1 - allocated_fraction) / unspecified_job_count;
    if (allocation.gpu_count == 0) allocation.gpu_count = std::max(1, free_gpu_count / jobs[job].copy_count);
  }
  return allocations;
}

std::vector<ConcurrentJobGroup> group_concurrent_jobs(const Scenario& scenario,
                                                      std::span<const JobAllocation> allocations) {
  ConcurrentJobGroup empty_group{scenario};
  empty_group.scenario.jobs.clear();
  std::vector<ConcurrentJobGroup> groups{empty_group};
  for (std::size_t job = 0; job < allocations.size(); ++job) {
    const bool is_time_shared = allocations[job].is_time_shared;
    if (is_time_shared && scenario.jobs[job].copy_index == 0) groups.push_back(empty_group);
    ConcurrentJobGroup& group = is_time_shared ? groups.back() : groups.front();
    group.job_indices.push_back(job);
    JobSpec& spec = group.scenario.jobs.emplace_back(scenario.jobs[job]);
    if (is_time_shared) spec.gpus = allocations[job].gpu_count;
    spec.gpu_hour_fraction.reset();
  }
  for (ConcurrentJobGroup& group : std::span(groups).subspan(1))
    add_filler_copies(group.scenario, count_time_shared_gpus(scenario, allocations));
  if (groups.size() > 1 && groups.front().job_indices.empty()) groups.erase(groups.begin());
  return groups;
}

void accumulate_network_totals(engine::NetworkTotals& sum, const engine::NetworkTotals& group_totals) {
  if (sum == engine::NetworkTotals()) {
    sum = group_totals;
    return;
  }
  sum.payload_bytes += group_totals.payload_bytes;
  sum.spine_bytes += group_totals.spine_bytes;
  sum.victim_flows_likely = sum.victim_flows_likely || group_totals.victim_flows_likely;
  if (!sum.packets || !group_totals.packets) return;
  *sum.packets += *group_totals.packets;
  for (const auto count :
       {&engine::PacketTotals::data_packet_count, &engine::PacketTotals::retransmit_count,
        &engine::PacketTotals::timeout_count, &engine::PacketTotals::congestion_notification_count})
    *sum.packets.*count += *group_totals.packets.*count;
  for (const auto latency : {&engine::PacketTotals::latency_median, &engine::PacketTotals::latency_p99,
                             &engine::PacketTotals::latency_p999})
    *sum.packets.*latency = std::max(*sum.packets.*latency, *group_totals.packets.*latency);
}

}  // namespace fabricast::sim
