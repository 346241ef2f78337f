#include "economics/goodput.hpp"

#include <algorithm>

#include "economics/ownership.hpp"

namespace fabricast::economics {
namespace {

constexpr double kSecondsPerYear = kHoursPerYear * 3600;
/// Lower bound on `goodput_fraction`, which keeps costs finite when the MTBF is much shorter than the
/// checkpoint interval.
constexpr double kMinGoodputFraction = 1e-6;

struct CheckpointedRun {
  double goodput_fraction = 1;
  double checkpoint_interval_seconds = 0;
};

/// Computes the goodput fraction and checkpoint interval for `restarts_per_year`. Times are in seconds,
/// because the MTBF can exceed the range of Duration.
CheckpointedRun evaluate_checkpointing(double restarts_per_year, const FailureModelInput& input,
                                       const ReliabilitySettings& reliability) {
  const double stall = input.checkpoint_interval ? 0 : to_seconds(reliability.checkpoint_stall_time);
  const auto configured_interval =
      input.checkpoint_interval ? input.checkpoint_interval : reliability.checkpoint_interval;
  if (restarts_per_year <= 0) {
    if (!configured_interval) return {};
    return {to_seconds(*configured_interval) / (to_seconds(*configured_interval) + stall),
            to_seconds(*configured_interval)};
  }
  const double mtbf = kSecondsPerYear / restarts_per_year;
  const double ratio = stall / (2 * mtbf);
  const double optimal_interval =
      ratio < 1 ? std::sqrt(2 * stall * mtbf) * (1 + std::sqrt(ratio) / 3 + ratio / 9) - stall : mtbf;
  const double interval =
      configured_interval ? to_seconds(*configured_interval) : std::max(optimal_interval, 1e-3);
  const double expected_wall_time =
      mtbf * std::exp(to_seconds(reliability.restart_time) / mtbf) * std::expm1((interval + stall) / mtbf);
  return {std::max(kMinGoodputFraction, interval / expected_wall_time), interval};
}

}  // namespace

Goodput compute_goodput(const FailureModelInput& input, const ReliabilitySettings& reliability) {
  if (!reliability.includes_failures) return {};
  const double nic_link_failure_rate = input.nic_count * reliability.link_failures_per_year;
  const double leaf_failure_rate = input.leaf_count * reliability.switch_failures_per_year;
  const double upper_failure_rate = input.inter_switch_link_count * reliability.link_failures_per_year +
                                    input.upper_switch_count * reliability.switch_failures_per_year;
  const bool has_redundant_ports = input.reroute_time && input.independent_port_count > 1;
  const double port_failure_rate =
      has_redundant_ports
          ? nic_link_failure_rate * reliability.survivable_link_failure_fraction + leaf_failure_rate
          : 0;

  Goodput goodput;
  goodput.reroutes_per_year = port_failure_rate + (input.reroute_time ? upper_failure_rate : 0);
  goodput.network_restarts_per_year = input.nic_count * reliability.nic_failures_per_year +
                                      nic_link_failure_rate + leaf_failure_rate + upper_failure_rate -
                                      goodput.reroutes_per_year;
  const double gpu_failure_rate = input.gpu_count * reliability.gpu_failures_per_year;
  goodput.restarts_per_year = gpu_failure_rate + goodput.network_restarts_per_year;

  const double stall_overhead =
      goodput.reroutes_per_year * to_seconds(input.reroute_time.value_or(Duration())) / kSecondsPerYear;
  // `degraded_probability` is the probability that at least one NIC port is under repair, during which the
  // entire job runs at that NIC's reduced rate.
  const double degraded_probability =
      -std::expm1(-port_failure_rate * to_seconds(reliability.repair_time) / kSecondsPerYear);
  const double slowdown_overhead =
      has_redundant_ports
          ? degraded_probability * input.exposed_network_fraction / (input.independent_port_count - 1)
          : 0;
  const CheckpointedRun run = evaluate_checkpointing(goodput.restarts_per_year, input, reliability);
  goodput.fraction = run.goodput_fraction / (1 + stall_overhead + slowdown_overhead);
  goodput.fraction_without_network_failures =
      evaluate_checkpointing(gpu_failure_rate, input, reliability).goodput_fraction;
  goodput.checkpoint_interval = seconds(run.checkpoint_interval_seconds);
  return goodput;
}

}  // namespace fabricast::economics
