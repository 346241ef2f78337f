#include "analysis/tune/evaluation_suite.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "analysis/compare/scaled_scenario.hpp"
#include "design/storage_design.hpp"
#include "sim/parallelism_search.hpp"
#include "sim/time_sharing.hpp"

namespace fabricast::tune {
namespace {

/// Minimum number of runs that the budget must cover for each use of a suite.
constexpr double kMinRunsForFullScaleSearch = 80;
constexpr double kMinRunsForFullScaleValidation = 20;
constexpr double kMinRunsForProbeSuite = 40;
constexpr std::size_t kMaxTunedOperationCount = 3;
constexpr double kMinTunedWeightFraction = 0.05;
constexpr int kMaxProbeSuiteGpuCount = 1024;
constexpr int kStepOperationLaunchCount = 2;

// Simulation costs in packet equivalents, measured to within a factor of three.
constexpr double kCostPerLink = 2;
constexpr double kCostPerStream = 4;
constexpr double kFlowCostPerGpu = 300;
constexpr double kCostPerProbeSet = 150e3;
constexpr double kConcurrentJobCostFactor = 3;

/// Lower bounds for scaling down, applied only if the budget covers fewer than `target_run_count` runs.
struct ScalingStage {
  int min_gpu_count;
  Bytes min_bytes_per_nic;
  double target_run_count;
};
constexpr auto kScalingStages =
    std::to_array<ScalingStage>({{128, mebibytes(8), 160}, {32, mebibytes(4), 80}, {16, kibibytes(128), 40}});

/// Concurrent jobs, with the parallelism that `simulate` selects on the original fabric.
struct TunedJobGroup {
  TunedJobGroup(Scenario group_scenario, const Fabric& fabric, const sim::StudyOptions& options,
                Warnings& warnings)
      : scenario(std::make_shared<const Scenario>(std::move(group_scenario))),
        network(scenario->storage.enabled && scenario->storage.network == StorageNetwork::Compute
                    ? design::design_storage(*scenario, fabric, StorageNetwork::Compute, warnings).network
                    : design::design_network(*scenario, fabric, warnings)) {
    const sim::ParallelismSearch parallelism_options(
        *scenario, network, sim::get_shortlist_length(scenario->cluster), options, warnings);
    jobs =
        parallelism_options.make_jobs(parallelism_options.select_parallelism(fabric, network).option_indices);
    Scenario probe_free_scenario = *scenario;
    probe_free_scenario.flow.probes_enabled = false;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const bool is_copy = job > 0 && jobs[job].spec->copy_index > 0;
      if (is_copy) {
        isolated_results.push_back(isolated_results.back());
        continue;
      }
      sim::SimulationResult result =
          sim::Simulation(probe_free_scenario, fabric, network,
                          {.seed = options.seed, .fault_filter = sim::FaultFilter::exclude_all_faults()})
              .run(jobs,
                   {.is_idle = [job](std::size_t other) { return other != job; }, .steady_state = true});
      isolated_results.push_back({std::move(result.jobs[job]), result.network.payload_bytes});
    }
  }

  /// Approximate iterations of `job` in a run of all jobs, assuming one iteration of the longest job after
  /// each arrival and departure.
  double estimate_iteration_count(std::size_t job) const {
    if (!jobs[job].is_repeating() || jobs[job].model->is_throughput_based()) return 1;
    std::set<Duration> event_times;
    Duration max_iteration_time(1);
    for (std::size_t other = 0; other < jobs.size(); ++other) {
      const JobSpec& spec = *jobs[other].spec;
      event_times.insert({spec.arrival_time, spec.arrival_time + spec.lifetime.value_or(Duration())});
      if (!jobs[other].model->is_throughput_based())
        max_iteration_time = std::max(max_iteration_time, isolated_results[other].time);
    }
    return static_cast<double>(event_times.size()) *
           (max_iteration_time / std::max(isolated_results[job].time, Duration(1)));
  }

  struct IsolatedJobResult : sim::JobSimulationResult {
    double payload_bytes = 0;
  };

  std::shared_ptr<const Scenario> scenario;
  design::Network network;
  std::vector<sim::PreparedJob> jobs;
  /// Each job simulated alone on the flow engine, without probes.
  std::vector<IsolatedJobResult> isolated_results;
  /// One measurement per job. The weight is 0 for a copy that only fills the cluster, and for a job that does
  /// not use the fabric.
  std::vector<EvaluationMeasurement> measurements;
};
using TunedJobGroupList = std::vector<std::shared_ptr<const TunedJobGroup>>;

struct TunedOperation {
  const TunedJobGroup* group;
  std::size_t job_index;
  compare::DominantOperation operation;
  double weight;
};

TunedJobGroupList build_tuned_job_groups(const Scenario& scenario, const Fabric& fabric,
                                         const sim::StudyOptions& options, Warnings& warnings) {
  // prepare_jobs() throws InputError for a scenario without jobs.
  if (scenario.jobs.empty()) sim::prepare_jobs(scenario, warnings);
  const std::vector<sim::JobAllocation> allocations = sim::compute_job_allocations(scenario, warnings);
  TunedJobGroupList groups;
  for (sim::ConcurrentJobGroup& concurrent_group : sim::group_concurrent_jobs(scenario, allocations)) {
    const auto group =
        std::make_shared<TunedJobGroup>(std::move(concurrent_group.scenario), fabric, options, warnings);
    group->measurements.resize(group->jobs.size(), {.weight = 0});
    for (std::size_t job = 0; job < concurrent_group.job_indices.size(); ++job) {
      if (!group->isolated_results[job].uses_fabric) continue;
      const std::size_t index = concurrent_group.job_indices[job];
      const std::string& name = scenario.jobs[index].name;
      // Use a weight of 1 for a flow file, which has no GPUs and therefore a `gpu_hour_fraction` of 0.
      const double gpu_hour_fraction =
          allocations[index].gpu_hour_fraction > 0 ? allocations[index].gpu_hour_fraction : 1;
      group->measurements[job] = {name.empty() ? std::format("job {}", index + 1) : name, gpu_hour_fraction,
                                  group->jobs[job].gpu_count, group->network.design};
    }
    if (std::ranges::any_of(group->isolated_results, &sim::JobSimulationResult::uses_fabric))
      groups.push_back(group);
  }
  if (groups.empty()) {
    throw InputError(scenario.location, "no job sends anything over the fabric, so there is nothing to tune",
                     "use more GPUs than one scale-up domain holds");
  }
  return groups;
}

EvaluationSuite normalize_suite_weights(EvaluationSuite suite) {
  double sum = 0;
  for (const EvaluationMeasurement& measurement : suite.collect_measurements()) sum += measurement.weight;
  for (EvaluationCase& evaluation_case : suite.cases) {
    for (EvaluationMeasurement& measurement : evaluation_case.measurements) measurement.weight /= sum;
  }
  return suite;
}

void set_packet_engine_cost(EvaluationCase& evaluation_case) {
  evaluation_case.fixed_cost =
      (kCostPerLink * evaluation_case.network->topology.get_links().size()) +
      (kCostPerStream * static_cast<double>(evaluation_case.packet_estimate.stream_count));
  evaluation_case.estimated_cost =
      evaluation_case.fixed_cost +
      (evaluation_case.packet_estimate.packet_count * std::max(1, evaluation_case.launch_count));
}

void set_flow_engine_cost(EvaluationCase& evaluation_case, double probe_set_count, double gpu_iterations) {
  evaluation_case.estimated_cost = evaluation_case.fixed_cost =
      (kCostPerProbeSet * probe_set_count) + (kFlowCostPerGpu * gpu_iterations);
}

EvaluationSuite build_full_scale_suite(const TunedJobGroupList& groups, sim::EngineKind engine,
                                       const Fabric& fabric, double budget, std::uint64_t seed) {
  EvaluationSuite suite{engine};
  for (const auto& group : groups) {
    EvaluationCase& evaluation_case = suite.cases.emplace_back(
        EvaluationCase{group, group->scenario.get(), &group->network, group->jobs, group->measurements});
    double gpu_iterations = 0;
    double payload_packet_count = 0;
    for (std::size_t job = 0; job < group->jobs.size(); ++job) {
      gpu_iterations += group->estimate_iteration_count(job) * group->jobs[job].gpu_count *
                        (group->jobs.size() > 1 ? kConcurrentJobCostFactor : 1);
      payload_packet_count += group->estimate_iteration_count(job) *
                              group->isolated_results[job].payload_bytes / fabric.mtu.to_double();
    }
    if (engine == sim::EngineKind::Flow) {
      set_flow_engine_cost(evaluation_case,
                           std::ranges::any_of(group->jobs, &sim::PreparedJob::is_steady_state) ? 4 : 1,
                           std::max<double>(gpu_iterations, group->scenario->cluster.gpus));
      continue;
    }
    // Call estimate_packet_run() only if `payload_packet_count` is below `budget`, because it is slow for
    // large jobs. Its count omits the iterations that a job repeats while another runs, so
    // `payload_packet_count` is used as a lower bound.
    const bool has_serving_job = std::ranges::any_of(
        group->jobs, [](const sim::PreparedJob& job) { return job.model->is_throughput_based(); });
    if (payload_packet_count < budget)
      evaluation_case.packet_estimate =
          sim::estimate_packet_run(*group->scenario, fabric, group->network, group->jobs, seed);
    if (payload_packet_count >= budget || !has_serving_job)
      evaluation_case.packet_estimate.packet_count =
          std::max(evaluation_case.packet_estimate.packet_count, payload_packet_count);
    set_packet_engine_cost(evaluation_case);
  }
  return normalize_suite_weights(std::move(suite));
}

/// Returns up to kMaxTunedOperationCount operations in descending order of GPU-hours, omitting those below
/// kMinTunedWeightFraction of the largest.
std::vector<TunedOperation> select_tuned_operations(const TunedJobGroupList& groups) {
  std::vector<TunedOperation> operations;
  for (const auto& group : groups) {
    for (std::size_t job = 0; job < group->jobs.size(); ++job) {
      const sim::JobSimulationResult& result = group->isolated_results[job];
      if (group->measurements[job].weight == 0 || group->jobs[job].spec->copy_index > 0) continue;
      for (compare::DominantOperation& operation :
           compare::find_dominant_operations(group->jobs[job], std::array{&result})) {
        const double fabric_time_fraction =
            group->jobs[job].has_steps()
                ? compare::get_fabric_busy_time(result, operation.purpose) / result.time
                : 1;
        operations.push_back(
            {group.get(), job, std::move(operation),
             group->measurements[job].weight * group->jobs[job].spec->copy_count * fabric_time_fraction});
      }
    }
  }
  std::ranges::stable_sort(operations, std::greater(), &TunedOperation::weight);
  while (operations.size() > kMaxTunedOperationCount ||
         (operations.size() > 1 &&
          operations.back().weight < operations.front().weight * kMinTunedWeightFraction))
    operations.pop_back();
  return operations;
}

EvaluationCase make_scaled_case(const TunedOperation& tuned_operation, const Fabric& fabric,
                                const compare::ScalingLimits& limits, std::uint64_t seed) {
  const auto& [group, job_index, operation, weight] = tuned_operation;
  compare::PoolDesign pool{.scenario = group->scenario, .fabric = fabric};
  pool.design.network = group->network.design;
  const auto scaled =
      std::make_shared<const compare::ScaledScenario>(pool, group->jobs[job_index], operation, limits, seed);
  std::string label = operation.purpose.empty() ? operation.name : operation.purpose + " " + operation.name;
  if (group->jobs.size() > 1) label += " of " + group->measurements[job_index].label;
  EvaluationCase evaluation_case{scaled,
                                 &scaled->scenario,
                                 scaled->network.get(),
                                 {&scaled->job, 1},
                                 {{label,
                                   weight,
                                   scaled->job.gpu_count,
                                   scaled->network->design,
                                   {{scaled->message_size, operation.message_size}}}},
                                 group->jobs[job_index].has_steps() ? kStepOperationLaunchCount : 0,
                                 scaled->fabric.classes.data_class,
                                 scaled->packet_estimate};
  set_packet_engine_cost(evaluation_case);
  return evaluation_case;
}

/// Adds `tuned_operation` to the search and probe suites. `budget` is the packet budget allocated to the
/// operation.
void add_scaled_case(const TunedOperation& tuned_operation, const Fabric& fabric, double budget,
                     std::uint64_t seed, EvaluationPlan& suites) {
  compare::ScalingLimits limits{
      std::min(tuned_operation.group->jobs[tuned_operation.job_index].gpu_count, kMaxProbeSuiteGpuCount)};
  EvaluationCase evaluation_case = make_scaled_case(tuned_operation, fabric, limits, seed);
  limits.algorithm_selection = evaluation_case.packet_estimate.first_algorithm_selection;
  set_flow_engine_cost(suites.probe_suite->cases.emplace_back(evaluation_case), 1,
                       evaluation_case.scenario->cluster.gpus);

  const int domain_size = tuned_operation.group->scenario->cluster.server.scaleup_domain;
  for (const ScalingStage& stage : kScalingStages) {
    const double max_cost = budget / stage.target_run_count;
    const double previous_cost = evaluation_case.estimated_cost;
    const int min_gpu_count = std::max(stage.min_gpu_count, 2 * domain_size);
    for (compare::ScalingLimits reduced_limits = limits;
         reduced_limits.max_gpu_count > min_gpu_count && evaluation_case.estimated_cost > max_cost;) {
      reduced_limits.max_gpu_count = std::max(min_gpu_count, reduced_limits.max_gpu_count / 2);
      // Use `smaller` only if it reduces the cost by more than 25%. The cost of an incast with a fixed sender
      // count is nearly constant until the lower GPU count changes its traffic pattern.
      if (EvaluationCase smaller = make_scaled_case(tuned_operation, fabric, reduced_limits, seed);
          smaller.estimated_cost < 0.75 * evaluation_case.estimated_cost)
        std::tie(evaluation_case, limits) = std::pair(std::move(smaller), reduced_limits);
    }
    const double min_packet_count =
        evaluation_case.packet_estimate.sending_nic_count * (stage.min_bytes_per_nic / fabric.mtu);
    const double divisor = std::min(
        {std::ceil(evaluation_case.estimated_cost / max_cost), 1e9 / limits.size_divisor,
         std::floor(evaluation_case.packet_estimate.packet_count / std::max(1.0, min_packet_count))});
    if (divisor >= 2) {
      limits.size_divisor *= static_cast<int>(divisor);
      evaluation_case = make_scaled_case(tuned_operation, fabric, limits, seed);
    }
    suites.is_undersized = suites.is_undersized || (&stage != &kScalingStages.front() &&
                                                    evaluation_case.estimated_cost < previous_cost);
  }
  suites.search_suite.cases.push_back(std::move(evaluation_case));
}

}  // namespace

double EvaluationSuite::estimate_cost() const {
  double sum = 0;
  for (const EvaluationCase& evaluation_case : cases) sum += evaluation_case.estimated_cost;
  return sum;
}

std::vector<EvaluationMeasurement> EvaluationSuite::collect_measurements() const {
  std::vector<EvaluationMeasurement> measurements;
  for (const EvaluationCase& evaluation_case : cases)
    std::ranges::copy_if(evaluation_case.measurements, std::back_inserter(measurements),
                         [](const auto& measurement) { return measurement.weight > 0; });
  return measurements;
}

EvaluationPlan build_evaluation_plan(const Scenario& scenario, const Fabric& fabric, double budget,
                                     const sim::StudyOptions& options, Warnings& warnings) {
  const TunedJobGroupList groups =
      build_tuned_job_groups(scenario, fabric, {options.seed, options.thread_count}, warnings);
  EvaluationSuite packet_suite =
      build_full_scale_suite(groups, sim::EngineKind::Packet, fabric, budget, options.seed);
  if (packet_suite.estimate_cost() * kMinRunsForFullScaleSearch <= budget) return {std::move(packet_suite)};

  EvaluationSuite flow_suite =
      build_full_scale_suite(groups, sim::EngineKind::Flow, fabric, budget, options.seed);
  const std::vector<TunedOperation> operations = select_tuned_operations(groups);
  // If `operations` is empty, as for serving jobs, search at full scale: on the packet engine if `budget`
  // covers kMinSearchRunCount runs, and otherwise on the flow engine.
  if (operations.empty())
    return {
        std::move(packet_suite.estimate_cost() * kMinSearchRunCount <= budget ? packet_suite : flow_suite)};

  EvaluationPlan suites{{sim::EngineKind::Packet, false}, EvaluationSuite{sim::EngineKind::Flow, false}};
  for (const TunedOperation& operation : operations)
    add_scaled_case(operation, fabric, budget / static_cast<double>(operations.size()), options.seed, suites);
  if (suites.search_suite.estimate_cost() >= packet_suite.estimate_cost()) return {std::move(packet_suite)};
  suites.search_suite = normalize_suite_weights(std::move(suites.search_suite));
  suites.probe_suite = normalize_suite_weights(std::move(*suites.probe_suite));
  if (!scenario.flow.probes_enabled || suites.probe_suite->estimate_cost() * kMinRunsForProbeSuite > budget)
    suites.probe_suite.reset();

  if (packet_suite.estimate_cost() * kMinRunsForFullScaleValidation <= budget) {
    suites.full_scale_suite = std::move(packet_suite);
  } else if (flow_suite.estimate_cost() * kMinRunsForFullScaleValidation <= budget) {
    suites.full_scale_suite = std::move(flow_suite);
  } else {
    suites.required_full_scale_budget =
        std::min(packet_suite.estimate_cost(), flow_suite.estimate_cost()) * kMinRunsForFullScaleValidation;
  }
  return suites;
}

}  // namespace fabricast::tune
