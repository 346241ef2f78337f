// Dragonfly topologies: groups of switches with direct links between every pair of groups.
//
//   dragonfly    A group's switches are fully connected, and each has NICs and global links
//                (Kim, Dally, Scott and Abts, ISCA 2008).
//   dragonfly+   A group is a leaf-spine network whose spines have the global links (Shpiner et al., 2017).
#pragma once

#include <optional>

#include "network/topology/clos_shape.hpp"
#include "network/topology/tier_counts.hpp"

namespace fabricast::network {

struct DragonflyShape {
  /// A single-tier shape that maps each NIC to its switch.
  ClosShape leaf_shape;
  int group_count = 1;
  /// `spines_per_group` is 0 except in a dragonfly+.
  int leaves_per_group = 1;
  int spines_per_group = 0;
  /// Parallel links between two switches of a group.
  int parallel_link_count = 1;
  int links_per_group_pair = 0;

  int get_switches_per_group() const { return leaves_per_group + spines_per_group; }
  /// Returns the number of switches per group that have global links.
  int get_gateway_count() const { return spines_per_group > 0 ? spines_per_group : leaves_per_group; }
  std::int64_t count_local_links() const;
  std::int64_t count_global_links() const {
    return std::int64_t{group_count} * (group_count - 1) / 2 * links_per_group_pair;
  }
  /// Returns the ratio of a group's NICs to its global links.
  double get_oversubscription() const;
};

/// Designs a balanced dragonfly: one global link per NIC, divided by the request's first oversubscription
/// ratio. Returns nullopt if the radix is too small to connect every pair of groups.
std::optional<DragonflyShape> design_dragonfly(const ClosRequest& request);

/// Builds the topology of `shape` with links of `rate`. Switches are numbered by group, with each group's
/// spines last.
Topology build_dragonfly(const DragonflyShape& shape, Rate rate);
std::vector<TierCount> count_tiers(const DragonflyShape& shape);

}  // namespace fabricast::network
