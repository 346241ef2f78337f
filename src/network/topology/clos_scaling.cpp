#include "network/topology/clos_scaling.hpp"

#include <algorithm>
#include <cmath>

namespace fabricast::network {
namespace {

/// Lower bound on the NIC ports of a scaled-down leaf, which preserves path diversity.
constexpr int kMinScaledLeafPorts = 4;

int round_to_positive_count(double count) { return std::max(1, static_cast<int>(std::lround(count))); }

ClosTier scale_down_leaf_tier(const ClosShape& shape, int server_count, double scale_divisor) {
  const ClosTier& leaf = shape.tiers.front();
  const int ports_per_unit = std::min(leaf.child_count, shape.nics_per_server / shape.leaves_per_stripe);
  const int unit_count =
      divide_round_up(server_count * shape.nics_per_server / shape.leaves_per_stripe, ports_per_unit);
  const int ratio = round_to_positive_count(leaf.get_oversubscription());
  int units_per_leaf = unit_count;
  if (leaf.group_count > shape.leaves_per_stripe) {
    const int original_units_per_leaf = leaf.child_count / ports_per_unit;
    const int min_units_per_leaf =
        std::max(2, divide_round_up(std::max(kMinScaledLeafPorts, 2 * ratio), ports_per_unit));
    units_per_leaf = std::min(
        {std::max(round_to_positive_count(original_units_per_leaf / scale_divisor), min_units_per_leaf),
         original_units_per_leaf, divide_round_up(unit_count, 2)});
    if (units_per_leaf > ratio) units_per_leaf -= units_per_leaf % ratio;
  }
  return {.group_count = divide_round_up(unit_count, units_per_leaf) * shape.leaves_per_stripe,
          .child_count = units_per_leaf * ports_per_unit};
}

}  // namespace

ClosShape scale_down_clos(const ClosShape& shape, int server_count, double scale_divisor) {
  ClosShape scaled{server_count * shape.nics_per_server, shape.nics_per_server, shape.leaves_per_stripe};
  if (shape.tiers.size() == 1) {
    scaled.tiers.push_back({.child_count = scaled.nic_count});
    return scaled;
  }
  scaled.tiers.push_back(scale_down_leaf_tier(shape, server_count, scale_divisor));
  for (std::size_t tier = 1; tier < shape.tiers.size(); ++tier) {
    ClosTier& child_tier = scaled.tiers.back();
    child_tier.up_port_count =
        round_to_positive_count(child_tier.child_count / shape.tiers[tier - 1].get_oversubscription());
    // Pods contain complete stripes, and each tier halves the group count until one top group remains.
    const int stripe_size = tier == 1 ? shape.leaves_per_stripe : 1;
    const int group_count = 1 << (shape.tiers.size() - 1 - tier);
    const int child_count = divide_round_up(child_tier.group_count / stripe_size, group_count) * stripe_size;
    const ClosTier parent_tier{divide_round_up(child_tier.group_count, child_count),
                               child_tier.switches_per_group * child_tier.up_port_count, child_count};
    scaled.tiers.push_back(parent_tier);
  }
  return scaled;
}

}  // namespace fabricast::network
