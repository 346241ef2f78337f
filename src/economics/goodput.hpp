// Goodput: the fraction of a job's time that makes progress, after failures, restarts and checkpoints.
//
// Failures are independent Poisson events. Each restart loses the work since the last checkpoint, as in J. T.
// Daly, "A higher order estimate of the optimum checkpoint interval for restart dumps", 2006. Not modelled:
// link flaps, correlated failures, and the wait for a spare server.
#pragma once

#include <optional>

#include "scenario/cost.hpp"

namespace fabricast::economics {

/// The components that one job depends on. Counts are the job's portion of the network, so they may be
/// fractional.
struct FailureModelInput {
  int gpu_count = 0;
  double nic_count = 0;
  double leaf_count = 0;
  /// Inter-switch links, normalized to the NIC rate, and switches above the leaf tier.
  double inter_switch_link_count = 0;
  double upper_switch_count = 0;
  /// Ports per NIC if the NIC survives the loss of one port; otherwise 1.
  int independent_port_count = 1;
  /// Time that the job stalls until traffic avoids a failed link; unset if the job must restart.
  std::optional<Duration> reroute_time;
  /// Exposed network time as a fraction of the step time.
  double exposed_network_fraction = 0;
  /// Time between checkpoints; set only if checkpoints are simulated, in which case the step time already
  /// includes their cost.
  std::optional<Duration> checkpoint_interval;
};

struct Goodput {
  double fraction = 1;
  /// Goodput fraction if the network never failed.
  double fraction_without_network_failures = 1;
  double restarts_per_year = 0;
  /// The part of `restarts_per_year` caused by the network.
  double network_restarts_per_year = 0;
  /// Failures per year that stall the job without a restart.
  double reroutes_per_year = 0;
  Duration checkpoint_interval;

  /// Returns the fraction of the job's time lost to network failures.
  double get_network_loss_fraction() const { return 1 - fraction / fraction_without_network_failures; }
};

Goodput compute_goodput(const FailureModelInput& input, const ReliabilitySettings& reliability);

}  // namespace fabricast::economics
