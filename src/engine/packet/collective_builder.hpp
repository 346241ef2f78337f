// Instantiates a collective operation as channels in hosts and reduction trees in switches.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/packet/queue_pair_table.hpp"
#include "engine/packet/reduction_tree_fault_tracker.hpp"

namespace fabricast::engine::packet {

struct BuiltCollective {
  struct HostParticipant {
    int host_index = 0;
    std::int32_t state_index = 0;
  };
  std::vector<HostParticipant> participants;
  int repeat_count = 1;
  /// For in-network reduction: the number of trees, and every uplink that they use.
  int tree_count = 0;
  std::vector<network::LinkId> tree_links;
  /// Path of each reduction tree member; empty unless the run has faults.
  std::vector<TreeBranch> tree_branches;
};

BuiltCollective build_packet_collective(const CollectiveOperation& operation, PacketNetwork& network,
                                        QueuePairTable& queue_pairs);

}  // namespace fabricast::engine::packet
