#pragma once

#include "scenario/cluster.hpp"
#include "scenario/collective_library.hpp"
#include "scenario/host_stack.hpp"
#include "scenario/nccl.hpp"

namespace fabricast::workload {

/// The hardware, library parameters and settings that determine collective plans.
struct CollectiveEnvironment {
  const Server& server;
  const CollectiveLibraryParams& library;
  const NcclSettings& settings;
  /// True if the fabric supports in-network reduction and the library has it enabled.
  bool collnet_enabled = false;
  NetworkPlugin plugin;
};

}  // namespace fabricast::workload
