#include "analysis/compare/verify.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "analysis/bench/bench.hpp"
#include "analysis/compare/eligibility.hpp"
#include "analysis/compare/ranking.hpp"
#include "analysis/compare/scaled_scenario.hpp"
#include "base/option_reference.hpp"
#include "sim/packet_tasks.hpp"
#include "sim/packet_warnings.hpp"
#include "sim/repeated_launch.hpp"
#include "workload/training/parallelism_search.hpp"

namespace fabricast::compare {
namespace {

/// Launches per training operation: the first is a warm-up that establishes the connections, and the others
/// are timed.
constexpr int kVerifyLaunchCount = 3;
constexpr int kMaxScaledGpuCount = 2048;
constexpr int kMinScaledGpuCount = 128;
/// Minimum bytes per sending NIC after scaling. It far exceeds the bandwidth-delay product plus the switch's
/// minimum ECN threshold, so that transfers are not latency-bound.
constexpr Bytes kMinScaledBytesPerNic = mebibytes(8);
/// Maximum number of jobs to verify, selected by descending exposed network time.
constexpr std::size_t kMaxVerifiedJobCount = 3;

/// The candidates that run one job with the same parallelism.
struct ParallelismGroup {
  std::size_t job_index;
  const sim::PreparedJob* job;
  std::vector<const CandidateCost*> candidates;
  std::vector<DominantOperation> operations;
};

using ScaledScenarioList = std::vector<std::unique_ptr<const ScaledScenario>>;

const ScaledScenario& find_largest_scaled_scenario(const ScaledScenarioList& scaled_scenarios) {
  return **std::ranges::max_element(scaled_scenarios, {},
                                    [](const auto& scaled) { return scaled->packet_estimate.packet_count; });
}

/// Scales `operation` equally on all candidates of `group` to at most `budget` packets, reducing the GPU
/// count first and then the message size, down to kMinScaledBytesPerNic.
ScaledScenarioList scale_to_packet_budget(const ParallelismGroup& group, const DominantOperation& operation,
                                          double budget, std::uint64_t seed) {
  const sim::PreparedJob& job = *group.job;
  const std::vector<const CandidateCost*>& candidates = group.candidates;
  std::vector<std::optional<workload::AlgorithmSelection>> selections(candidates.size());
  const auto build_scaled_scenarios = [&](int gpu_count, int divisor) {
    ScaledScenarioList scaled_scenarios;
    for (std::size_t i = 0; i < candidates.size(); ++i)
      scaled_scenarios.push_back(
          std::make_unique<ScaledScenario>(candidates[i]->get_job_pool(group.job_index), job, operation,
                                           ScalingLimits{gpu_count, divisor, selections[i]}, seed));
    return scaled_scenarios;
  };
  ScaledScenarioList scaled_scenarios = build_scaled_scenarios(job.gpu_count, 1);
  for (std::size_t i = 0; i < scaled_scenarios.size(); ++i)
    selections[i] = scaled_scenarios[i]->packet_estimate.first_algorithm_selection;
  const auto get_max_packet_count = [&] {
    return find_largest_scaled_scenario(scaled_scenarios).packet_estimate.packet_count;
  };

  const int min_gpu_count =
      std::max(kMinScaledGpuCount, 4 * scaled_scenarios.front()->scenario.cluster.server.scaleup_domain);
  int selected_gpu_count = job.gpu_count;
  for (int gpu_count = job.gpu_count; gpu_count > min_gpu_count && get_max_packet_count() > budget;) {
    gpu_count = std::max(min_gpu_count, std::min(gpu_count / 2, kMaxScaledGpuCount));
    // Use `smaller` only if it has fewer packets; an incast with a fixed sender count has the same packet
    // count on fewer GPUs.
    if (ScaledScenarioList smaller = build_scaled_scenarios(gpu_count, 1);
        find_largest_scaled_scenario(smaller).packet_estimate.packet_count < get_max_packet_count()) {
      scaled_scenarios = std::move(smaller);
      selected_gpu_count = gpu_count;
    }
  }
  if (get_max_packet_count() <= budget) return scaled_scenarios;
  const ScaledScenario& largest = find_largest_scaled_scenario(scaled_scenarios);
  const double min_packet_count =
      largest.packet_estimate.sending_nic_count * (kMinScaledBytesPerNic / largest.fabric.mtu);
  const double divisor = std::min({std::ceil(get_max_packet_count() / budget),
                                   std::floor(get_max_packet_count() / min_packet_count), 1e9});
  return divisor > 1 ? build_scaled_scenarios(selected_gpu_count, static_cast<int>(divisor))
                     : std::move(scaled_scenarios);
}

struct ScaledRunResult {
  Duration time;
  Duration total_time;
  engine::NetworkTotals totals;
};

ScaledRunResult run_scaled_scenario(const ScaledScenario& scaled, bool uses_warmup,
                                    sim::RunSettings settings) {
  sim::Simulation simulation(scaled.scenario, scaled.fabric, *scaled.network, std::move(settings));
  if (!uses_warmup) {
    sim::SimulationResult result = simulation.run({&scaled.job, 1});
    return {result.jobs.front().time, result.jobs.front().time, std::move(result.network)};
  }
  sim::RepeatedLaunch launches(*scaled.job.find_program(), kVerifyLaunchCount);
  engine::NetworkTotals totals = simulation.run(launches);
  return {launches.get_mean_time_after_warmup(), launches.get_total_time(), std::move(totals)};
}

/// Returns the mean relative engine error of job `index`, weighted by fabric busy time; 0 if the job was not
/// verified.
double compute_weighted_engine_error(const CandidateCost& candidate, std::size_t index,
                                     std::span<const EngineCheck> checks) {
  const JobCost& job = candidate.jobs[index];
  double sum = 0;
  double weight_sum = 0;
  for (const EngineCheck& check : checks) {
    if (check.candidate_name != candidate.name || check.job_index != index) continue;
    const double weight =
        job.has_steps() ? get_fabric_busy_time(job, check.operation.purpose).to_double() : 1;
    sum += weight * check.compute_relative_error();
    weight_sum += weight;
  }
  return weight_sum > 0 ? sum / weight_sum : 0;
}

/// Corrects the job's exposed network time by `relative_error`. The time added by faults is not scaled,
/// because the check ran on a fault-free network.
void apply_engine_correction(JobCost& job, double relative_error) {
  const Duration fault_time =
      std::clamp(job.time - job.fault_free_time.value_or(job.time), Duration(), job.exposed_fabric_time);
  const Duration unscaled_time = job.time - job.exposed_fabric_time + fault_time;
  for (Duration& time : job.seed_times) time += std::max(Duration(), time - unscaled_time) * relative_error;
  const Duration added_time = (job.time - unscaled_time) * relative_error;
  job.exposed_fabric_time += added_time;
  job.time += added_time;
}

std::vector<std::size_t> select_jobs_to_verify(std::span<const CandidateCost> candidates) {
  std::vector<std::size_t> jobs(candidates.front().jobs.size());
  std::ranges::iota(jobs, 0);
  std::erase_if(jobs,
                [&](std::size_t job) { return candidates.front().jobs[job].find_serving() != nullptr; });
  std::ranges::stable_sort(jobs, std::greater(), [&](std::size_t index) {
    double hours = 0;
    for (const CandidateCost& c : candidates)
      hours += c.jobs[index].compute_gpu_hours(c.jobs[index].exposed_fabric_time);
    return hours;
  });
  if (jobs.size() > kMaxVerifiedJobCount) jobs.resize(kMaxVerifiedJobCount);
  std::ranges::sort(jobs);
  return jobs;
}

std::vector<ParallelismGroup> group_by_parallelism(std::span<const CandidateMeasurement> measurements,
                                                   std::span<const CandidateCost> candidates) {
  std::vector<ParallelismGroup> groups;
  for (const std::size_t index : select_jobs_to_verify(candidates)) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (candidates[i].is_ideal()) continue;
      const sim::PreparedJob* job = &measurements[i].get_prepared_job(index);
      auto group = std::ranges::find_if(groups, [&](const ParallelismGroup& existing) {
        return existing.job_index == index &&
               (job->model->find_parallelism() == nullptr ||
                workload::is_same_parallelism(*job->model->find_parallelism(),
                                              *existing.job->model->find_parallelism()));
      });
      if (group == groups.end()) group = groups.insert(group, {index, job});
      group->candidates.push_back(&candidates[i]);
    }
  }
  for (ParallelismGroup& group : groups) {
    std::vector<const sim::JobSimulationResult*> results;
    results.reserve(group.candidates.size());
    for (const CandidateCost* candidate : group.candidates)
      results.push_back(&candidate->jobs[group.job_index]);
    group.operations = find_dominant_operations(*group.job, results);
  }
  return groups;
}

}  // namespace

std::vector<EngineCheck> cross_check_engines(std::span<const CandidateMeasurement> measurements,
                                             std::span<const CandidateCost> candidates, double packet_budget,
                                             const sim::StudyOptions& options, Warnings& warnings) {
  const std::vector<ParallelismGroup> groups = group_by_parallelism(measurements, candidates);
  std::size_t check_count = 0;
  for (const ParallelismGroup& group : groups)
    check_count += group.operations.size() * group.candidates.size();

  ScaledScenarioList scaled_scenarios;
  std::vector<EngineCheck> checks;
  for (const ParallelismGroup& group : groups) {
    const double budget =
        packet_budget / static_cast<double>(check_count) / (group.job->has_steps() ? kVerifyLaunchCount : 1);
    for (const DominantOperation& operation : group.operations) {
      const int first_check_index = static_cast<int>(checks.size());
      for (auto& scaled : scale_to_packet_budget(group, operation, budget, options.seed)) {
        const std::optional<workload::AlgorithmSelection>& selection =
            scaled->packet_estimate.first_algorithm_selection;
        checks.push_back({.candidate_name = group.candidates[checks.size() - first_check_index]->name,
                          .operation = operation,
                          .gpu_count = scaled->job.gpu_count,
                          .network = scaled->network->design,
                          .message_size = scaled->message_size,
                          .algorithm = selection ? bench::format_algorithm(*selection) : "",
                          .job_index = group.job_index,
                          .group_id = first_check_index});
        scaled_scenarios.push_back(std::move(scaled));
      }
    }
  }
  const auto uses_warmup = [&](std::size_t i) {
    return candidates.front().jobs[checks[i].job_index].has_steps();
  };

  std::vector<ScaledRunResult> runs(scaled_scenarios.size());
  std::vector<sim::PacketTask> tasks;
  for (std::size_t i = 0; i < scaled_scenarios.size(); ++i) {
    const ScaledScenario& scaled = *scaled_scenarios[i];
    tasks.push_back({scaled.scenario, scaled.fabric, *scaled.network, scaled.packet_estimate,
                     [&, i](sim::RunSettings settings) {
                       runs[i] = run_scaled_scenario(scaled, uses_warmup(i), std::move(settings));
                     }});
    tasks.back().estimate.packet_count *= uses_warmup(i) ? kVerifyLaunchCount : 1;
  }
  sim::run_packet_tasks(tasks, options,
                        std::format("{} requests this packet-level check.", refer_to_option("verify")));
  sim::run_tasks(static_cast<int>(scaled_scenarios.size()), {.thread_count = options.thread_count},
                 [&](int i, const sim::ProgressCallback& /*unused*/) {
                   checks[i].flow_time =
                       run_scaled_scenario(*scaled_scenarios[i], uses_warmup(i), {options.seed}).time;
                 });
  for (std::size_t i = 0; i < scaled_scenarios.size(); ++i) {
    ScaledRunResult& run = runs[i];
    sim::warn_packet_anomalies(scaled_scenarios[i]->fabric, scaled_scenarios[i]->network->topology,
                               run.totals, run.total_time, run.total_time, warnings);
    checks[i].packet_time = run.time;
    checks[i].packet_totals = std::move(*run.totals.packets);
    checks[i].packet_totals.links.clear();
  }
  return checks;
}

Verification verify_decision(const Decision& decision, std::span<const CandidateCost> candidates,
                             std::vector<EngineCheck> checks, std::uint64_t seed) {
  Verification result{std::move(checks)};
  std::vector<CandidateCost> corrected(candidates.begin(), candidates.end());
  for (CandidateCost& candidate : corrected) {
    if (candidate.is_ideal()) continue;
    CorrectedCandidate& corrected_candidate =
        result.corrected_candidates.emplace_back(CorrectedCandidate{candidate.name});
    const double exposed_gpu_hours = candidate.compute_gpu_hours(&JobCost::exposed_fabric_time);
    for (std::size_t index = 0; index < candidate.jobs.size(); ++index) {
      JobCost& job = candidate.jobs[index];
      const double relative_error = compute_weighted_engine_error(candidate, index, result.checks);
      corrected_candidate.relative_error +=
          relative_error * (exposed_gpu_hours > 0
                                ? job.compute_gpu_hours(job.exposed_fabric_time) / exposed_gpu_hours
                                : job.gpu_hour_fraction);
      apply_engine_correction(job, relative_error);
      corrected_candidate.job_times.push_back(job.time);
    }
  }
  const Ranking corrected_ranking = rank_candidates(corrected, seed);
  result.corrected_choice = corrected_ranking.best->name;
  result.corrected_confidence = corrected_ranking.confidence;
  const std::vector<JobCost>& jobs = candidates.front().jobs;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (jobs[job].uses_fabric && !std::ranges::contains(result.checks, job, &EngineCheck::job_index))
      result.unverified_jobs.push_back(jobs[job].label);
  }
  if (result.checks.empty()) return result;

  result.is_choice_changed = !are_equivalent(
      *corrected_ranking.best, *std::ranges::find(corrected, decision.choice, &CandidateCost::name));
  result.is_confirmed = !result.is_choice_changed &&
                        (!decision.is_decisive() || corrected_ranking.confidence >= kMinDecisiveConfidence) &&
                        (decision.hardware_confidence < kMinDecisiveConfidence ||
                         corrected_ranking.hardware_confidence >= kMinDecisiveConfidence);
  return result;
}

Decision apply_verification(Decision decision, const Verification& verification) {
  if (!verification.is_confirmed) {
    decision.blockers.insert(
        decision.blockers.begin(),
        blocker::EngineDisagreement{verification.corrected_choice, verification.corrected_confidence,
                                    verification.is_choice_changed});
  }
  return decision;
}

}  // namespace fabricast::compare
