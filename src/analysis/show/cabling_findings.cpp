#include "analysis/show/cabling_findings.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "base/frequency_counter.hpp"
#include "design/graph_routes.hpp"
#include "network/routing/up_down.hpp"

namespace fabricast::show {
namespace {

using Locations = std::vector<CablingLocation>;

/// Link counts and rates of one switch.
struct SwitchLinkSummary {
  network::NodeId node;
  int nic_count = 0;
  int uplink_count = 0;
  Rate downlink_rate;
  Rate uplink_rate;
  /// Number of parallel links to each upper-tier switch.
  FrequencyCounter<network::NodeId> parallel_link_counts;
};

std::map<int, std::vector<SwitchLinkSummary>> group_switches_by_tier(const network::Topology& topology) {
  std::map<int, std::vector<SwitchLinkSummary>> tiers;
  for (int index = topology.get_nic_count(); index < topology.get_nodes().size(); ++index) {
    const network::Node& node = topology.get_node(network::NodeId(index));
    SwitchLinkSummary& summary = tiers[node.tier].emplace_back(SwitchLinkSummary{network::NodeId(index)});
    for (int port = 0; port < node.links.count; ++port) {
      const network::Link& link = topology.get_link(node.links[port]);
      const int tier = topology.get_node(link.to).tier;
      if (tier == 0) ++summary.nic_count;
      if (tier < node.tier) summary.downlink_rate += link.rate;
      if (tier <= node.tier) continue;
      ++summary.uplink_count;
      summary.uplink_rate += link.rate;
      summary.parallel_link_counts.add(link.to);
    }
  }
  return tiers;
}

class CablingInspector {
 public:
  /// `format_cable` returns the location text for a cable index of `description`.
  CablingInspector(const TopologyDescription& description, const network::Topology& topology,
                   std::function<std::string(int)> format_cable)
      : description_(description), topology_(topology), format_cable_(std::move(format_cable)) {}

  /// Adds `finding` unless its `locations` is empty.
  void add_finding_if_nonempty(CablingFinding finding) {
    if (!finding.locations.empty()) findings_.push_back(std::move(finding));
  }

  void check_link_rates() {
    std::map<std::pair<int, int>, FrequencyCounter<Rate>> rates;
    for (const Cable& cable : description_.cables) rates[get_cable_tiers(cable)].add(cable.rate);
    Locations slow_links;
    for (int index = 0; index < std::ssize(description_.cables); ++index) {
      const Cable& cable = description_.cables[index];
      if (const Rate modal_rate = rates[get_cable_tiers(cable)].get_mode(); cable.rate < modal_rate)
        slow_links.push_back({format_cable_(index), cable.rate, modal_rate});
    }
    add_finding_if_nonempty({CablingCheck::SlowLinks, std::move(slow_links)});
  }

  void check_anomalous_links() {
    Locations intra_tier_links;
    Locations non_leaf_adapters;
    bool has_upper_tier = false;
    for (int index = 0; index < std::ssize(description_.cables); ++index) {
      const auto [low_tier, high_tier] = get_cable_tiers(description_.cables[index]);
      has_upper_tier = has_upper_tier || high_tier > 1;
      if (low_tier == high_tier) intra_tier_links.push_back({format_cable_(index)});
      if (low_tier == 0 && high_tier > 1) non_leaf_adapters.push_back({format_cable_(index)});
    }
    // Report intra-tier links only if `has_upper_tier` is set, because they are normal in a dragonfly, torus
    // or ring.
    if (has_upper_tier) add_finding_if_nonempty({CablingCheck::IntraTierLinks, std::move(intra_tier_links)});
    add_finding_if_nonempty({CablingCheck::NonLeafAdapters, std::move(non_leaf_adapters)});
    check_rail_alignment();
  }

  void check_asymmetry() {
    for (const auto& [tier, switches] : group_switches_by_tier(topology_)) {
      FrequencyCounter<int> uplink_counts;
      for (const SwitchLinkSummary& summary : switches) uplink_counts.add(summary.uplink_count);
      const int modal_uplink_count = uplink_counts.get_mode();
      Locations outlier_switches;
      Locations unbalanced_switches;
      for (const SwitchLinkSummary& summary : switches) {
        const std::string name = topology_.get_node_name(summary.node);
        if (summary.uplink_count != modal_uplink_count)
          outlier_switches.push_back(
              {.name = name, .min_count = summary.uplink_count, .max_count = summary.uplink_count});
        if (summary.uplink_count == 0) continue;
        const auto [min_count, max_count] =
            std::ranges::minmax(summary.parallel_link_counts.get_weights() | std::views::values);
        if (min_count < max_count)
          unbalanced_switches.push_back({.name = name, .min_count = min_count, .max_count = max_count});
      }
      add_finding_if_nonempty({.check = CablingCheck::UplinkCountOutliers,
                               .locations = std::move(outlier_switches),
                               .tier = tier,
                               .modal_count = modal_uplink_count});
      add_finding_if_nonempty({CablingCheck::UnbalancedUplinks, std::move(unbalanced_switches), tier});
      if (tier == 1) check_leaf_balance(switches);
    }
  }

  void check_routing() {
    if (!description_.forwarding_tables.empty()) check_forwarding_tables();
    if (const double detour_fraction =
            network::compute_detour_fraction(topology_, network::compute_up_down_ranks(topology_));
        detour_fraction > 0)
      findings_.push_back({.check = CablingCheck::UpDownDetours, .detour_fraction = detour_fraction});
  }

  std::vector<CablingFinding> take_findings() { return std::move(findings_); }

 private:
  std::pair<int, int> get_cable_tiers(const Cable& cable) const {
    return std::minmax(topology_.get_node(network::NodeId(cable.node_a)).tier,
                       topology_.get_node(network::NodeId(cable.node_b)).tier);
  }

  /// Reports NICs cabled to the wrong rail: those whose index within the server differs from the index that
  /// more than 2/3 of the NICs on their leaf have.
  void check_rail_alignment() {
    if (description_.nics_per_server < 2) return;
    std::map<network::NodeId, FrequencyCounter<int>> rails;
    std::map<network::NodeId, int> nic_counts;
    const auto get_leaf = [&](int nic) {
      return topology_.get_link(topology_.get_uplink(network::NicId(nic))).to;
    };
    for (int nic = 0; nic < description_.count_server_hosts(); ++nic) {
      rails[get_leaf(nic)].add(nic % description_.nics_per_server);
      ++nic_counts[get_leaf(nic)];
    }
    Locations miscabled_adapters;
    for (int nic = 0; nic < description_.count_server_hosts(); ++nic) {
      const FrequencyCounter<int>& rail_counts = rails[get_leaf(nic)];
      // The cable index of a host equals its host index.
      if (nic % description_.nics_per_server != rail_counts.get_mode() &&
          3 * rail_counts.get_weights().at(rail_counts.get_mode()) >
              2 * std::int64_t{nic_counts[get_leaf(nic)]})
        miscabled_adapters.push_back({format_cable_(nic)});
    }
    add_finding_if_nonempty({CablingCheck::MiscabledRails, std::move(miscabled_adapters)});
  }

  void check_leaf_balance(const std::vector<SwitchLinkSummary>& leaves) {
    FrequencyCounter<int> counts;
    Locations empty_leaves;
    for (const SwitchLinkSummary& leaf : leaves) {
      if (leaf.nic_count > 0) counts.add(leaf.nic_count);
      if (leaf.nic_count == 0) empty_leaves.push_back({topology_.get_node_name(leaf.node)});
    }
    if (counts.get_weights().size() > 1) {
      findings_.push_back({.check = CablingCheck::UnevenLeaves,
                           .min_count = counts.get_weights().begin()->first,
                           .max_count = counts.get_weights().rbegin()->first,
                           .modal_count = counts.get_mode()});
    }
    add_finding_if_nonempty({CablingCheck::EmptyLeaves, std::move(empty_leaves)});
  }

  void check_forwarding_tables() {
    Locations switches_without_table;
    for (int index = 0; index < std::ssize(description_.forwarding_tables); ++index) {
      if (description_.forwarding_tables[index].empty())
        switches_without_table.push_back({description_.node_names[description_.host_count + index]});
    }
    add_finding_if_nonempty({CablingCheck::MissingTables, std::move(switches_without_table)});
    const network::TableTrace trace =
        network::trace_tables(topology_, design::build_imported_tables(description_, topology_));
    Locations black_holes;
    Locations loops;
    for (const network::BrokenRoute& route : trace.broken_routes)
      (route.is_loop ? loops : black_holes).push_back({design::format_broken_route(topology_, route)});
    add_finding_if_nonempty({CablingCheck::BlackHoles, std::move(black_holes)});
    add_finding_if_nonempty({CablingCheck::RoutingLoops, std::move(loops)});
    if (!trace.credit_loop.empty()) {
      findings_.push_back(
          {CablingCheck::CreditLoop, {{design::format_credit_loop(topology_, trace.credit_loop)}}});
    } else if (trace.broken_routes.empty()) {
      findings_.push_back({CablingCheck::TablesValid});
    }
    report_route_distribution(trace);
  }

  void report_route_distribution(const network::TableTrace& trace) {
    std::map<std::pair<int, int>, std::vector<std::int64_t>> routes;
    for (int index = 0; index < topology_.get_links().size(); ++index) {
      const network::Link& link = topology_.get_link(network::LinkId(index));
      const std::pair tiers(topology_.get_node(link.from).tier, topology_.get_node(link.to).tier);
      if (tiers.first > 0 && tiers.second > 0)
        routes[tiers].push_back(trace.route_counts[network::LinkId(index)]);
    }
    for (const auto& [tiers, counts] : routes) {
      const auto [min_count, max_count] = std::ranges::minmax(counts);
      findings_.push_back(
          {CablingCheck::RouteDistribution, {}, tiers.first, tiers.second, min_count, max_count});
    }
  }

  const TopologyDescription& description_;
  const network::Topology& topology_;
  std::function<std::string(int)> format_cable_;
  std::vector<CablingFinding> findings_;
};

}  // namespace

CablingIssueKind CablingFinding::get_kind() const {
  using enum CablingCheck;
  switch (check) {
    case SlowLinks:
      return CablingIssueKind::Slow;
    case SelfLinks:
    case SwitchlessLinks:
    case PortConflicts:
    case IntraTierLinks:
    case NonLeafAdapters:
    case MiscabledRails:
      return CablingIssueKind::Anomaly;
    case UplinkCountOutliers:
    case UnbalancedUplinks:
    case UnevenLeaves:
    case EmptyLeaves:
      return CablingIssueKind::Asymmetry;
    case MissingTables:
    case BlackHoles:
    case RoutingLoops:
    case CreditLoop:
    case TablesValid:
    case RouteDistribution:
    case UpDownDetours:
      return CablingIssueKind::Routing;
  }
  std::unreachable();
}

std::vector<TierOversubscription> compute_tier_oversubscription(const network::Topology& topology) {
  std::vector<TierOversubscription> tiers;
  for (const auto& [tier, switches] : group_switches_by_tier(topology)) {
    Rate total_downlink_rate;
    Rate total_uplink_rate;
    std::vector<double> ratios;
    for (const SwitchLinkSummary& summary : switches) {
      if (summary.uplink_count == 0 || summary.downlink_rate == Rate()) continue;
      total_downlink_rate += summary.downlink_rate;
      total_uplink_rate += summary.uplink_rate;
      ratios.push_back(summary.downlink_rate / summary.uplink_rate);
    }
    if (!ratios.empty())
      tiers.push_back({tier, total_downlink_rate / total_uplink_rate, std::ranges::min(ratios),
                       std::ranges::max(ratios)});
  }
  return tiers;
}

std::vector<CablingFinding> inspect_cabling(const TopologyDescription& description,
                                            const network::Topology& topology) {
  CablingInspector inspector(description, topology, [&](int cable) {
    return std::format("{} - {}", description.node_names[description.cables[cable].node_a],
                       description.node_names[description.cables[cable].node_b]);
  });
  inspector.check_link_rates();
  inspector.check_anomalous_links();
  inspector.check_asymmetry();
  inspector.check_routing();
  return inspector.take_findings();
}

std::vector<CablingFinding> inspect_cabling(const formats::DiscoveredTopology& discovered,
                                            const formats::TopologyImportResult& imported,
                                            const network::Topology& topology) {
  const std::vector<std::string> names = formats::make_unique_device_names(discovered);
  const auto format_endpoint = [&](const formats::CableEndpoint& endpoint) {
    const bool has_port = discovered.is_switch(endpoint.device) && !discovered.is_slurm_tree;
    return has_port ? std::format("{} port {}", names[endpoint.device], endpoint.port)
                    : names[endpoint.device];
  };
  const auto format_cable = [&](int cable) {
    return std::format("{} - {}", format_endpoint(discovered.cables[cable].a),
                       format_endpoint(discovered.cables[cable].b));
  };
  Locations loops;
  Locations switchless_links;
  Locations port_conflicts;
  for (int index = 0; index < std::ssize(discovered.cables); ++index) {
    const formats::DiscoveredCable& cable = discovered.cables[index];
    if (cable.a.device == cable.b.device) loops.push_back({format_cable(index)});
    if (!discovered.is_switch(cable.a.device) && !discovered.is_switch(cable.b.device))
      switchless_links.push_back({format_cable(index)});
  }
  for (const auto& [first, second] : discovered.port_conflicts)
    port_conflicts.push_back({std::format("{}, and {}", format_cable(first), format_cable(second))});

  CablingInspector inspector(imported.description, topology, [&](int cable) {
    return format_cable(imported.discovered_cable_indices[cable]);
  });
  inspector.check_link_rates();
  inspector.add_finding_if_nonempty({CablingCheck::SelfLinks, std::move(loops)});
  inspector.add_finding_if_nonempty({CablingCheck::SwitchlessLinks, std::move(switchless_links)});
  inspector.add_finding_if_nonempty({CablingCheck::PortConflicts, std::move(port_conflicts)});
  inspector.check_anomalous_links();
  inspector.check_asymmetry();
  inspector.check_routing();
  return inspector.take_findings();
}

}  // namespace fabricast::show
