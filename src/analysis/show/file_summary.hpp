// Summarizes the contents of a topology, forwarding-table or flow file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/show/cabling_findings.hpp"
#include "network/topology/tier_counts.hpp"
#include "scenario/flow_list.hpp"
#include "scenario/topology_description.hpp"

namespace fabricast::show {

struct TopologySummary {
  /// Cables with the same rate. Delays include the latency of the receiving switch.
  struct CableGroup {
    bool is_host_link = false;
    Rate rate;
    Duration min_delay;
    Duration max_delay;
    std::int64_t cable_count = 0;
  };

  std::string path;
  std::string format;
  int adapter_count = 0;
  int switch_count = 0;
  int link_count = 0;
  std::vector<network::TierCount> tiers;
  std::vector<CableGroup> cable_groups;
  /// One entry per tier that has uplinks, starting at the leaves.
  std::vector<TierOversubscription> oversubscription;
  std::vector<CablingFinding> findings;
  /// Number of aggregation nodes, which are included in `adapter_count`.
  int aggregation_node_count = 0;
  /// False if the file specifies neither link rates nor cable counts.
  bool has_rates = true;
  /// Topology that a simulation of the file at `path` would use.
  std::shared_ptr<const TopologyDescription> topology_description;
  /// Assumptions made to build `topology_description`.
  std::vector<std::string> assumptions;
};

/// Summary of a file that lists forwarding tables and no cables.
struct ForwardingTableSummary {
  std::string path;
  int switch_count = 0;
  std::int64_t entry_count = 0;
};

struct FlowFileSummary {
  std::string path;
  std::string format;
  std::int64_t flow_count = 0;
  /// Number of hosts that send or receive.
  int host_count = 0;
  /// Total size of all flows; a double, because the sum can exceed 2^63.
  double payload_bytes = 0;
  Bytes min_size;
  Bytes max_size;
  int trigger_count = 0;
  std::int64_t triggered_flow_count = 0;
  /// Start-time range of the flows that do not wait for a trigger.
  Duration first_start_time;
  Duration last_start_time;
};

TopologySummary summarize_file(const TopologyDescription& description);
TopologySummary summarize_file(const formats::DiscoveredTopology& discovered, Warnings& warnings);
ForwardingTableSummary summarize_forwarding_tables(const formats::DiscoveredTopology& discovered);
FlowFileSummary summarize_file(const FlowList& list);

}  // namespace fabricast::show
