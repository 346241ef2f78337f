// Computes the GPUs affected by the failure of one switch.
#pragma once

#include <vector>

#include "network/topology/topology.hpp"

namespace fabricast::network {

/// Impact of losing the switch with the most downlinks in a tier.
struct FailureDomain {
  int tier = 0;
  /// GPUs left with no path to the rest of the fabric.
  int disconnected_gpu_count = 0;
  /// Total GPU count of the servers that contain a disconnected GPU. A job that allocates entire servers
  /// loses all of these GPUs.
  int affected_server_gpu_count = 0;
  /// Number of GPUs that stay connected and lose up to `max_lost_fraction` of their ports or upstream
  /// uplinks.
  int degraded_gpu_count = 0;
  double max_lost_fraction = 0;
};

struct GpuAttachment {
  int gpu_count = 0;
  int gpus_per_server = 1;
  int nics_per_server = 1;
  /// `plane_count` and `ports_per_nic` have the same meaning as in Planes.
  int plane_count = 1;
  int ports_per_nic = 1;
};

/// Returns one entry per tier, from the leaves upward.
std::vector<FailureDomain> compute_failure_domains(const Topology& plane, const GpuAttachment& attachment);

}  // namespace fabricast::network
