// Attributes job slowdown to the scenario's faults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/simulation.hpp"

namespace fabricast::simulate {

struct FaultEffects {
  struct FaultImpact {
    std::string description;
    /// Maximum job slowdown with all other faults disabled. Unset if the scenario has more than
    /// kMaxIsolatedFaultRunCount faults, or if the fault prevents a job from finishing.
    std::optional<double> slowdown;
  };
  /// Fault-free time and details of each job, with the same seed.
  std::vector<Duration> healthy_times;
  std::vector<sim::JobDetails> healthy_details;
  std::vector<FaultImpact> fault_impacts;
  /// Index of the fault with the largest slowdown; unset if no slowdown exceeds 0.1%.
  std::optional<std::size_t> dominant_fault_index;
};

/// Reruns `jobs` without faults and with each fault individually. `faulty_result` is the run with all faults.
FaultEffects compute_fault_effects(const Scenario& scenario, const Fabric& fabric,
                                   const design::Network& network, std::span<const sim::PreparedJob> jobs,
                                   const sim::SimulationResult& faulty_result,
                                   const sim::StudyOptions& options);

}  // namespace fabricast::simulate
