#include "analysis/simulate/tenant_effects.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "sim/auxiliary_runs.hpp"
#include "sim/mechanism_warnings.hpp"

namespace fabricast::simulate {
namespace {

/// Number of iterations to simulate for an isolated serving job, whose initial iteration times vary; fewer if
/// the shared run had fewer.
constexpr int kMinServingIterationCount = 5;
constexpr double kMinSignificantTenantSlowdown = 1.02;

/// Returns the mean iteration time of `isolated`. The first iteration opens new connections, so it gets
/// weight 1 / `shared.iteration_count`, as in the shared run.
Duration compute_isolated_mean_time(const workload::IterationStats& isolated,
                                    const workload::IterationStats& shared) {
  if (!shared.is_first_measured) return isolated.last_iteration_time;
  return isolated.last_iteration_time +
         (isolated.first_iteration_time - isolated.last_iteration_time) / shared.iteration_count;
}

void warn_tenant_limitations(const Fabric& fabric, const design::Network& network, const JobSpec& spec,
                             const workload::IterationStats& iterations, Warnings& warnings) {
  if (iterations.is_truncated) {
    warnings.add(
        spec.origins.get_location("repeat"),
        std::format("this job was stopped after {}, and the other jobs continued without it; give it more "
                    "work per run, or the other jobs less",
                    format_count(iterations.simulated_iteration_count, "run")));
  }
  if (network.design.is_circuit_switched() && !spec.pinned_gpus.empty()) {
    warnings.add(spec.origins.get_location("hosts"),
                 std::format("hosts has no effect on {}: circuit switches give each job a torus of its own",
                             fabric.name));
  }
}

void warn_unmodeled_victims(const Fabric& fabric, std::span<const TenantEffect> tenants, Warnings& warnings) {
  const auto is_slowed_in_shared_class = [&](const TenantEffect& tenant) {
    return tenant.slowdown > kMinSignificantTenantSlowdown &&
           std::ranges::count(tenants, tenant.traffic_class, &TenantEffect::traffic_class) > 1;
  };
  if (std::ranges::any_of(tenants, is_slowed_in_shared_class)) sim::warn_shared_queues(fabric, warnings);
}

}  // namespace

std::vector<TenantEffect> compute_tenant_effects(const Scenario& scenario, const Fabric& fabric,
                                                 const design::Network& network,
                                                 std::span<const sim::PreparedJob> jobs,
                                                 const sim::SimulationResult& shared,
                                                 const sim::StudyOptions& options, Warnings& warnings) {
  for (std::size_t index = 0; index < jobs.size(); ++index)
    warn_tenant_limitations(fabric, network, *jobs[index].spec, shared.jobs[index].iteration_stats, warnings);
  if (jobs.size() < 2) return {};

  std::vector<TenantEffect> effects(jobs.size());
  sim::run_auxiliary_simulations(jobs.size(), options, [&](std::size_t index, sim::RunSettings settings) {
    const JobSpec& spec = *jobs[index].spec;
    const sim::JobSimulationResult& job = shared.jobs[index];
    const bool is_throughput_based = jobs[index].model->is_throughput_based();
    const sim::CoScheduleOptions co_schedule{
        .is_idle = [&](std::size_t other) { return other != index; },
        .min_iteration_count = std::min(is_throughput_based ? kMinServingIterationCount : 2,
                                        job.iteration_stats.simulated_iteration_count)};
    const sim::JobSimulationResult isolated =
        sim::Simulation(scenario, fabric, network, std::move(settings)).run(jobs, co_schedule).jobs[index];
    // One iteration of a trace replay may contain several steps.
    const int steps_per_iteration = job.steps_per_iteration.value_or(1);
    TenantEffect& effect = effects[index];
    effect = {
        .placement_label = std::string(get_enum_name(spec.placement.value_or(scenario.network.placement))),
        .traffic_class = spec.traffic_class.value_or(fabric.classes.data_class),
        .start_time = spec.arrival_time,
        .iteration_count = job.iteration_stats.iteration_count * steps_per_iteration,
        .max_iteration_time = job.iteration_stats.max_iteration_time / steps_per_iteration,
        .isolated_time = spec.lifetime
                             ? isolated.time
                             : compute_isolated_mean_time(isolated.iteration_stats, job.iteration_stats) /
                                   steps_per_iteration};
    if (is_throughput_based) {
      effect.iteration_count.reset();
      effect.max_iteration_time.reset();
      effect.isolated_time = sim::get_comparable_time(job, isolated);
    }
    effect.isolated_details = isolated.details;
    if (!spec.pinned_gpus.empty()) effect.placement_label = spec.hosts;
    if (spec.find_flow_list() != nullptr) effect.placement_label = "its file's";
    effect.slowdown = sim::compute_slowdown(job.time, effect.isolated_time);
  });
  if (options.engine == sim::EngineKind::Flow) warn_unmodeled_victims(fabric, effects, warnings);
  return effects;
}

}  // namespace fabricast::simulate
