// Determines the rates at which the links of a topology file are priced.
#pragma once

#include <cstdint>
#include <optional>

#include "scenario/topology_description.hpp"

namespace fabricast::design {

struct PurchaseRates {
  /// If set, each link is priced at its configured rate and the switches at `max_rate`. Otherwise all links
  /// and switches are priced at the host rate.
  std::optional<Rate> max_rate;
  /// Number of links that run below their purchased rate.
  std::int64_t degraded_link_count = 0;
};

PurchaseRates compute_purchase_rates(const TopologyDescription& description);

}  // namespace fabricast::design
