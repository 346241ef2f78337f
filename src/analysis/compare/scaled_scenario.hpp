// One operation of one job on one fabric, scaled down for packet-level simulation.
#pragma once

#include <memory>
#include <optional>

#include "analysis/compare/candidate_design.hpp"
#include "analysis/compare/dominant_operations.hpp"
#include "sim/packet_run_estimate.hpp"

namespace fabricast::compare {

struct ScalingLimits {
  /// Maximum GPU count; exceeded only if fewer GPUs would change the operation's communication pattern.
  int max_gpu_count = 0;
  /// Divisor applied to all message sizes.
  int size_divisor = 1;
  /// The collective library's algorithm and protocol at full scale. The scaled scenario uses them unless a
  /// scaled-down communicator does not support them.
  std::optional<workload::AlgorithmSelection> algorithm_selection;
};

/// A scenario that runs one `operation` of `full_job` within `limits`. For a training job, tp and cp are
/// unchanged, dp is reduced first and then pp, and all remaining communicators run the operation
/// concurrently. A generated topology is scaled down with the job; an imported topology is unchanged.
class ScaledScenario {
 public:
  ScaledScenario(const PoolDesign& pool, const sim::PreparedJob& full_job, const DominantOperation& operation,
                 const ScalingLimits& limits, std::uint64_t seed);
  ScaledScenario(const ScaledScenario&) = delete;
  ScaledScenario& operator=(const ScaledScenario&) = delete;

  Scenario scenario;
  Fabric fabric;
  /// `job.spec` points into `scenario`, or is null for training.
  sim::PreparedJob job;
  std::unique_ptr<const design::Network> network;
  Bytes message_size;
  /// Packet and QP counts of one run.
  sim::PacketRunEstimate packet_estimate;
};

}  // namespace fabricast::compare
