// Sizes a folded Clos network (an extended generalized fat tree with parallel links) for a switch radix.
//
//   tier 2   [c][c] [c][c]        A group is the switches of one tier that serve the same NICs: a leaf,
//             | X    X |          a pod's spines, or all cores. Each switch connects to one switch of
//   tier 1   [s][s] [s][s]        every child group by `parallel_link_count` links.
//             | X |  | X |
//   tier 0   [l][l] [l][l]        Rail-optimized: a stripe of servers has one leaf per NIC index.
#pragma once

#include <cstdint>
#include <vector>

#include "network/topology/topology.hpp"
#include "scenario/network.hpp"

namespace fabricast::network {

struct ClosTier {
  int group_count = 1;
  int switches_per_group = 1;
  /// Child groups per full group; for leaves, NICs. The last group may have fewer.
  int child_count = 0;
  int parallel_link_count = 1;
  /// Uplinks per switch; 0 in the top tier.
  int up_port_count = 0;

  std::int64_t count_switches() const { return std::int64_t{group_count} * switches_per_group; }
  std::int64_t count_uplinks() const { return count_switches() * up_port_count; }
  double get_oversubscription() const {
    return up_port_count == 0 ? 1 : static_cast<double>(child_count * parallel_link_count) / up_port_count;
  }
};

struct LeafPort {
  int leaf_index = 0;
  int port_index = 0;
};

struct ClosShape {
  int nic_count = 0;
  int nics_per_server = 1;
  /// Number of leaves that a server's NICs are distributed over; 1 for a fat tree without rails.
  int leaves_per_stripe = 1;
  /// Switch tiers from the leaves upward; empty if there are no NICs.
  std::vector<ClosTier> tiers;
  /// If 2, `nic_count` counts ports, and each consecutive port pair connects to adjacent leaves of one pod.
  int leaves_per_nic = 1;

  LeafPort get_leaf_port(NicId nic) const;
  std::int64_t count_switches() const;
  std::int64_t count_switch_links() const;
};

struct ClosRequest {
  TopologyKind kind = TopologyKind::Rail;
  int server_count = 0;
  int nics_per_server = 1;
  /// Ports per switch; at least 4.
  int radix = 4;
  /// One ratio per tier from the leaves upward; omitted tiers default to 1.
  std::vector<double> oversubscription;
};

/// Returns the Clos for `request` that minimizes tier count, then switch count, then link count, with all
/// switches of a tier cabled identically. This constraint reproduces the 16 spines of NVIDIA's SuperPOD where
/// the port count alone requires 12.
ClosShape design_clos(const ClosRequest& request);

/// Designs only the leaf tier, with up to `leaf_ports` NICs per leaf. All kinds except FatTree are
/// rail-optimized.
ClosShape design_leaves(const ClosRequest& request, int leaf_ports);

}  // namespace fabricast::network
