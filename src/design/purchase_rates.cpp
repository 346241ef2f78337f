#include "design/purchase_rates.hpp"

#include <algorithm>

namespace fabricast::design {

PurchaseRates compute_purchase_rates(const TopologyDescription& description) {
  Rate max_rate = description.host_rate;
  std::int64_t slow_link_count = 0;
  const auto record_rate = [&](Rate rate) {
    max_rate = std::max(max_rate, rate);
    slow_link_count += rate < description.host_rate ? 1 : 0;
  };
  for (const TierDescription& tier : description.tree_tiers) record_rate(tier.rate);
  for (const Cable& cable : description.cables) record_rate(cable.rate);
  if (max_rate == description.host_rate && slow_link_count * 10 <= std::ssize(description.cables))
    return {.degraded_link_count = slow_link_count};
  return {.max_rate = max_rate};
}

}  // namespace fabricast::design
