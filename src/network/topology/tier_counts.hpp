// Switch and cable counts per tier.
#pragma once

#include <cstdint>
#include <vector>

#include "network/topology/clos_shape.hpp"
#include "network/topology/topology.hpp"

namespace fabricast::network {

struct TierCount {
  std::int64_t switch_count = 0;
  /// Maximum port counts over the tier's switches. A port to a switch of the same tier counts as an up port.
  int max_down_ports = 0;
  int max_up_ports = 0;
  int max_ports = 0;
  std::int64_t downlink_count = 0;
  std::int64_t intra_tier_link_count = 0;
};

// Both overloads return the tiers from the leaves upward.
std::vector<TierCount> count_tiers(const ClosShape& shape);
std::vector<TierCount> count_tiers(const Topology& topology);

}  // namespace fabricast::network
