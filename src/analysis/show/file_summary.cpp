#include "analysis/show/file_summary.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <unordered_set>

#include "formats/topology/slurm_inference.hpp"
#include "network/topology/imported_topology.hpp"

namespace fabricast::show {
namespace {

TopologySummary summarize_topology_counts(const TopologyDescription& description,
                                          const network::Topology& topology) {
  std::map<std::pair<bool, Rate>, TopologySummary::CableGroup> cable_groups;
  for (const network::Link& link : topology.get_links()) {
    const bool is_host_link = topology.is_nic(link.from) || topology.is_nic(link.to);
    auto& group =
        cable_groups
            .try_emplace({!is_host_link, link.rate},
                         TopologySummary::CableGroup{is_host_link, link.rate, link.delay, link.delay})
            .first->second;
    group.min_delay = std::min(group.min_delay, link.delay);
    group.max_delay = std::max(group.max_delay, link.delay);
    if (link.from < link.to) ++group.cable_count;
  }
  TopologySummary summary{description.path,
                          description.format_name,
                          topology.get_nic_count(),
                          topology.get_nodes().size() - topology.get_nic_count(),
                          topology.get_links().size() / 2,
                          network::count_tiers(topology)};
  for (const auto& entry : cable_groups) summary.cable_groups.push_back(entry.second);
  summary.oversubscription = compute_tier_oversubscription(topology);
  summary.topology_description = std::make_shared<const TopologyDescription>(description);
  return summary;
}

}  // namespace

TopologySummary summarize_file(const TopologyDescription& description) {
  const network::Topology topology = network::build_imported_topology(description);
  TopologySummary summary = summarize_topology_counts(description, topology);
  if (description.tree_tiers.empty()) summary.findings = inspect_cabling(description, topology);
  return summary;
}

TopologySummary summarize_file(const formats::DiscoveredTopology& discovered, Warnings& warnings) {
  const formats::DiscoveredTopology joined = formats::add_block_root_switch(discovered);
  const formats::TopologyImportResult imported =
      formats::import_discovered_topology(joined, {.default_nic_count = 1});
  const network::Topology topology = network::build_imported_topology(imported.description);
  TopologySummary summary = summarize_topology_counts(imported.description, topology);
  const auto count_devices = [&](formats::DeviceKind kind) {
    return static_cast<int>(std::ranges::count(discovered.devices, kind, &formats::DiscoveredDevice::kind));
  };
  summary.aggregation_node_count = count_devices(formats::DeviceKind::AggregationNode);
  summary.adapter_count = count_devices(formats::DeviceKind::Adapter) + summary.aggregation_node_count;
  summary.switch_count = count_devices(formats::DeviceKind::Switch);
  summary.link_count = static_cast<int>(discovered.cables.size());
  summary.findings = inspect_cabling(joined, imported, topology);
  summary.assumptions = imported.assumptions;
  if (discovered.is_slurm_tree) {
    summary.has_rates = false;
    summary.cable_groups.clear();
    summary.oversubscription.clear();
    summary.assumptions = {
        "the file gives neither rates nor counts of cables, so a job takes them from nic_rate, "
        "nics_per_node and oversubscription"};
  }
  if (discovered.has_blocks) {
    summary.tiers.resize(1);
    summary.tiers.front().max_up_ports = 0;
    summary.assumptions.emplace_back("each block counts as a switch, and a job joins them by one more");
  }
  for (const std::string& omission : imported.omissions) warnings.add({discovered.path}, omission);
  if (imported.ambiguity_error)
    warnings.add(imported.ambiguity_error->get_location(),
                 std::format("no job can run on this: {}", imported.ambiguity_error->get_cause()));
  return summary;
}

ForwardingTableSummary summarize_forwarding_tables(const formats::DiscoveredTopology& discovered) {
  ForwardingTableSummary summary{discovered.path, static_cast<int>(discovered.forwarding_tables.size())};
  for (const formats::DiscoveredForwardingTable& table : discovered.forwarding_tables)
    summary.entry_count += std::ssize(table.entries);
  return summary;
}

FlowFileSummary summarize_file(const FlowList& list) {
  FlowFileSummary summary{.path = list.path,
                          .format = list.format_name,
                          .flow_count = std::ssize(list.flows),
                          .min_size = list.flows.front().size,
                          .trigger_count = list.triggers.size(),
                          .first_start_time = list.find_earliest_start()};
  std::unordered_set<int> hosts;
  for (const FlowListEntry& flow : list.flows) {
    hosts.insert({flow.source_host, flow.destination_host});
    summary.payload_bytes += flow.size.to_double();
    summary.min_size = std::min(summary.min_size, flow.size);
    summary.max_size = std::max(summary.max_size, flow.size);
    if (flow.start_trigger.is_valid()) {
      ++summary.triggered_flow_count;
    } else {
      summary.last_start_time = std::max(summary.last_start_time, flow.start_time);
    }
  }
  summary.host_count = static_cast<int>(hosts.size());
  return summary;
}

}  // namespace fabricast::show
