#include "analysis/compare/failure_model_input.hpp"

#include "engine/core/faults.hpp"
#include "sim/fault_plan.hpp"

namespace fabricast::compare {
namespace {

/// Returns the outage duration after a link failure, or nullopt if the job fails. As in the engines, senders
/// resume at their first retry after routing has converged.
std::optional<Duration> estimate_reroute_outage(const Fabric& fabric) {
  const std::optional<Duration> convergence_time =
      sim::get_effective_reroute_time(fabric, sim::EngineKind::Flow);
  // Return nullopt if routing does not converge, or for an OCS fabric, where replacing a cube terminates the
  // job.
  if (!convergence_time || fabric.cube_side) return std::nullopt;
  const engine::RetryAttempt retry = engine::compute_first_retry(
      fabric.transport, fabric.estimate_initial_timeout(), Time(), Time(*convergence_time));
  return retry.limit_exceeded ? std::nullopt : std::optional(retry.time.get_elapsed());
}

}  // namespace

economics::FailureModelInput make_failure_model_input(const Fabric& fabric,
                                                      const design::NetworkDesign& network, int gpu_count,
                                                      int total_gpu_count) {
  if (fabric.is_instant || network.tiers.empty()) return {gpu_count};
  const auto prorate_count = [&](std::int64_t count) {
    return static_cast<double>(count) * gpu_count / total_gpu_count;
  };
  // In an OCS cube each "switch" is a GPU's integrated router, whose failures count as GPU failures.
  const std::int64_t switch_count = network.is_circuit_switched() ? 0 : network.count_switches();
  const std::int64_t leaf_count =
      std::min(switch_count, network.tiers.front().switch_count * network.plane_count);
  // Ports fail over only with per-packet load balancing or dual homing. Otherwise the library stripes each
  // connection across the ports, so any port failure breaks it.
  const bool has_port_failover = fabric.is_per_packet_balanced() || network.is_dual_homed();
  return {.gpu_count = gpu_count,
          .nic_count = network.is_circuit_switched() ? 0 : prorate_count(network.nic_count),
          .leaf_count = prorate_count(leaf_count),
          .inter_switch_link_count = prorate_count(network.count_switch_links() * network.plane_count /
                                                   network.get_nic_port_count()),
          .upper_switch_count = prorate_count(switch_count - leaf_count),
          .independent_port_count = has_port_failover ? network.get_nic_port_count() : 1,
          .reroute_time = estimate_reroute_outage(fabric)};
}

}  // namespace fabricast::compare
