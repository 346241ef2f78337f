// Detects anomalies in a network's cabling and forwarding tables.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "formats/topology/topology_import.hpp"
#include "network/topology/topology.hpp"

namespace fabricast::show {

enum class CablingIssueKind { Slow, Anomaly, Asymmetry, Routing };
constexpr auto get_enum_names(CablingIssueKind /*unused*/) {
  using enum CablingIssueKind;
  return make_enum_names<CablingIssueKind>(
      {{Slow, "slow"}, {Anomaly, "odd"}, {Asymmetry, "asymmetry"}, {Routing, "routing"}});
}

enum class CablingCheck {
  SlowLinks,
  SelfLinks,
  SwitchlessLinks,
  PortConflicts,
  IntraTierLinks,
  NonLeafAdapters,
  MiscabledRails,
  /// `modal_count` is the tier's most frequent uplink count.
  UplinkCountOutliers,
  UnbalancedUplinks,
  /// `min_count`, `max_count` and `modal_count` are adapters per leaf.
  UnevenLeaves,
  EmptyLeaves,
  MissingTables,
  BlackHoles,
  RoutingLoops,
  CreditLoop,
  TablesValid,
  /// `min_count` and `max_count` are routes per link from `tier` to `destination_tier`.
  RouteDistribution,
  UpDownDetours
};

/// A link, adapter or switch that a finding applies to.
struct CablingLocation {
  std::string name;
  /// For SlowLinks: the link's rate, and the most frequent rate between its tiers.
  Rate rate;
  Rate modal_rate;
  /// For UplinkCountOutliers, `min_count` and `max_count` are both the uplink count; for UnbalancedUplinks
  /// they are links per upper-tier switch.
  std::int64_t min_count = 0;
  std::int64_t max_count = 0;
};

struct CablingFinding {
  CablingCheck check = CablingCheck::SlowLinks;
  std::vector<CablingLocation> locations;
  int tier = 0;
  int destination_tier = 0;
  std::int64_t min_count = 0;
  std::int64_t max_count = 0;
  int modal_count = 0;
  /// For UpDownDetours: the fraction of paths that up*/down* routing lengthens.
  double detour_fraction = 0;

  CablingIssueKind get_kind() const;
};

/// Ratio of downlink to uplink bandwidth: for the entire tier, and the minimum and maximum over its switches.
struct TierOversubscription {
  int tier = 0;
  double overall_ratio = 0;
  double min_ratio = 0;
  double max_ratio = 0;
};
std::vector<TierOversubscription> compute_tier_oversubscription(const network::Topology& topology);

// Returns the cabling and routing findings for `description`, which must be in graph form. `topology` must be
// built from `description`.
std::vector<CablingFinding> inspect_cabling(const TopologyDescription& description,
                                            const network::Topology& topology);
std::vector<CablingFinding> inspect_cabling(const formats::DiscoveredTopology& discovered,
                                            const formats::TopologyImportResult& imported,
                                            const network::Topology& topology);

}  // namespace fabricast::show
