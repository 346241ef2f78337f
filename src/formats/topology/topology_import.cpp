#include "formats/topology/topology_import.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/disjoint_sets.hpp"
#include "base/frequency_counter.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/topology/cable_list.hpp"
#include "formats/topology/server_grouping.hpp"

namespace fabricast::formats {
namespace {

/// A discovered cable between an adapter and a switch.
struct HostCable {
  int cable_index = 0;
  const CableEndpoint* adapter = nullptr;
  int leaf_device_index = 0;
};

class DiscoveredTopologyImporter {
 public:
  DiscoveredTopologyImporter(const DiscoveredTopology& discovered, const TopologyImportHints& hints)
      : discovered_(discovered),
        hints_(hints),
        device_names_(make_unique_device_names(discovered)),
        node_indices_(discovered.devices.size(), -1) {}

  TopologyImportResult import_topology() {
    classify_cables();
    choose_default_rate();
    keep_largest_component();
    record_inconsistencies();
    build_description(group_into_servers(collect_host_ports(), hints_, discovered_.path));
    attach_forwarding_tables();
    return std::move(result_);
  }

 private:
  DeviceKind get_device_kind(const CableEndpoint& endpoint) const {
    return discovered_.devices[endpoint.device].kind;
  }
  Rate get_cable_rate(int cable) const { return discovered_.cables[cable].rate.value_or(assumed_rate_); }

  void classify_cables() {
    for (int index = 0; index < std::ssize(discovered_.cables); ++index) {
      const auto& [a, b, rate, location, listed_twice] = discovered_.cables[index];
      if (discovered_.is_switch(a.device) && discovered_.is_switch(b.device) && a.device != b.device)
        switch_cable_indices_.push_back(index);
      if (get_device_kind(a) == DeviceKind::Adapter && discovered_.is_switch(b.device))
        host_cables_.push_back({index, &a, b.device});
      if (get_device_kind(b) == DeviceKind::Adapter && discovered_.is_switch(a.device))
        host_cables_.push_back({index, &b, a.device});
    }
    if (!host_cables_.empty()) return;
    throw InputError({discovered_.path}, "no adapter is cabled to a switch",
                     discovered_.cables.empty()
                         ? "forwarding tables contain no cabling; also provide a topology dump"
                         : "also provide the links of the servers");
  }

  void choose_default_rate() {
    FrequencyCounter<Rate> known_rates;
    std::int64_t unknown_count = 0;
    for (const DiscoveredCable& cable : discovered_.cables) {
      if (cable.rate) known_rates.add(*cable.rate);
      if (!cable.rate) ++unknown_count;
    }
    // Assume the mode of `known_rates` only if more than half of the cables have a rate, because in LLDP
    // tables only old, slow links may report one.
    const bool is_majority_known = 2 * unknown_count < std::ssize(discovered_.cables);
    assumed_rate_ = is_majority_known ? known_rates.get_mode() : hints_.default_link_rate;
    if (unknown_count == 0) return;
    result_.assumptions.push_back(
        std::format("the file has no rate for {}, so {} is assumed ({})", format_count(unknown_count, "link"),
                    format_bit_rate(assumed_rate_), is_majority_known ? "the most common rate" : "nic_rate"));
  }

  /// Removes every connected component except the one with the highest total adapter bandwidth, which
  /// separates the GPU network from storage and management networks.
  void keep_largest_component() {
    DisjointSets components(discovered_.devices.size());
    for (const int switch_cable_index : switch_cable_indices_)
      components.merge_sets(discovered_.cables[switch_cable_index].a.device,
                            discovered_.cables[switch_cable_index].b.device);
    FrequencyCounter<int> bandwidth;
    for (const HostCable& host : host_cables_)
      bandwidth.add(components.find_root(host.leaf_device_index),
                    std::llround(get_cable_rate(host.cable_index).count() / 1e6));
    const int largest_component = bandwidth.get_mode();
    const auto is_disconnected = [&](int device) {
      return components.find_root(device) != largest_component;
    };
    for (const auto& [component, weight] : bandwidth.get_weights()) {
      if (component == largest_component || 2 * weight <= bandwidth.get_weights().at(largest_component))
        continue;
      result_.ambiguity_error.emplace(
          Location{discovered_.path},
          std::format("there is no path from {} to {}, and both components are large",
                      device_names_[largest_component], device_names_[component]),
          "add the cables between them, or provide only the network that runs the job");
    }
    std::erase_if(switch_cable_indices_, [&](int switch_cable_index) {
      return is_disconnected(discovered_.cables[switch_cable_index].a.device);
    });
    const auto removed_adapter_count = std::erase_if(
        host_cables_, [&](const HostCable& host) { return is_disconnected(host.leaf_device_index); });
    std::vector<int> disconnected_switches;
    for (int device = 0; device < std::ssize(discovered_.devices); ++device) {
      if (discovered_.is_switch(device))
        (is_disconnected(device) ? disconnected_switches : switch_device_indices_).push_back(device);
    }
    if (disconnected_switches.empty()) return;
    result_.omissions.push_back(std::format(
        "skipped a disconnected component of {} and {}: {}{}",
        format_count(std::ssize(disconnected_switches), "switch"),
        format_count(static_cast<std::int64_t>(removed_adapter_count), "adapter"),
        device_names_[disconnected_switches.front()], disconnected_switches.size() > 1 ? ", ..." : ""));
  }

  void record_inconsistencies() {
    const auto is_simulated = [&](const CableEndpoint& endpoint) {
      return get_device_kind(endpoint) != DeviceKind::AggregationNode;
    };
    for (const auto& [first, second] : discovered_.port_conflicts) {
      const DiscoveredCable& cable = discovered_.cables[second];
      if (!is_simulated(cable.a) || !is_simulated(cable.b)) continue;
      result_.ambiguity_error.emplace(cable.location,
                                      std::format("this cable shares a port with the cable at {}",
                                                  discovered_.cables[first].location.to_string()),
                                      "remove the incorrect cable");
      break;
    }
    const std::int64_t one_sided_count =
        std::ranges::count_if(switch_cable_indices_, [&](int switch_cable_index) {
          return discovered_.lists_both_ends && !discovered_.cables[switch_cable_index].listed_from_both_ends;
        });
    if (one_sided_count == 0) return;
    result_.omissions.push_back(
        std::format("the file may be truncated: it lists only one end of {} between switches",
                    format_count(one_sided_count, "cable")));
  }

  std::vector<HostPort> collect_host_ports() const {
    std::vector<bool> has_hosts(discovered_.devices.size());
    for (const HostCable& host : host_cables_) has_hosts[host.leaf_device_index] = true;
    DisjointSets pods(discovered_.devices.size());
    for (const int switch_cable_index : switch_cable_indices_) {
      const DiscoveredCable& cable = discovered_.cables[switch_cable_index];
      if (has_hosts[cable.a.device] || has_hosts[cable.b.device])
        pods.merge_sets(cable.a.device, cable.b.device);
    }
    std::vector<HostPort> ports;
    ports.reserve(host_cables_.size());
    for (const HostCable& host : host_cables_) {
      const DiscoveredDevice& adapter = discovered_.devices[host.adapter->device];
      ports.push_back({adapter.host, adapter.name + " " + host.adapter->port,
                       get_cable_rate(host.cable_index), host.leaf_device_index,
                       pods.find_root(host.leaf_device_index)});
    }
    return ports;
  }

  void build_description(const ServerGrouping& grouping) {
    if (std::ssize(switch_device_indices_) > kMaxGraphSwitches) {
      throw InputError({discovered_.path},
                       std::format("there are more than {} switches", format_integer(kMaxGraphSwitches)),
                       "provide a subset of the network");
    }
    std::vector<HostCable> ordered_hosts;
    std::vector<int> cabled_port_counts(discovered_.devices.size());
    for (const int port : grouping.port_order)
      ++cabled_port_counts[ordered_hosts.emplace_back(host_cables_[port]).adapter->device];
    host_cables_ = std::move(ordered_hosts);

    CableList list(discovered_.path);
    for (int host = 0; host < std::ssize(host_cables_); ++host) {
      const CableEndpoint& endpoint = *host_cables_[host].adapter;
      list.add_host(cabled_port_counts[endpoint.device] > 1
                        ? device_names_[endpoint.device] + "/" + endpoint.port
                        : device_names_[endpoint.device],
                    host);
    }
    for (const int device : switch_device_indices_)
      node_indices_[device] = list.add_switch(device_names_[device]);
    const auto add_cable = [&](int a, int b, int cable) {
      list.add_cable({a, b, get_cable_rate(cable)}, std::max(1, discovered_.cables[cable].location.line));
      result_.discovered_cable_indices.push_back(cable);
    };
    for (int host = 0; host < std::ssize(host_cables_); ++host)
      add_cable(host, node_indices_[host_cables_[host].leaf_device_index], host_cables_[host].cable_index);
    for (const int switch_cable_index : switch_cable_indices_)
      add_cable(node_indices_[discovered_.cables[switch_cable_index].a.device],
                node_indices_[discovered_.cables[switch_cable_index].b.device], switch_cable_index);

    Warnings ignored_warnings;
    TopologyDescription& description = result_.description =
        list.build_topology_description(discovered_.format, ignored_warnings);
    description.has_delays = false;
    description.files = discovered_.files;
    description.host_numbers.clear();
    description.server_count = grouping.server_count;
    description.nics_per_server = grouping.nics_per_server;
    FrequencyCounter<Rate> rates;
    for (int host = 0; host < description.server_count * description.nics_per_server; ++host)
      rates.add(get_cable_rate(host_cables_[host].cable_index));
    description.host_rate = rates.get_mode();
    for (const HostCable& host : host_cables_)
      description.host_server_names.push_back(discovered_.devices[host.adapter->device].host);
    result_.assumptions.push_back(grouping.grouping_description);
  }

  /// Looks up a node by GUID, or by LID if a GUID is missing. Unlike LIDs, GUIDs persist across subnet
  /// manager restarts.
  class AddressIndex {
   public:
    void add_address(std::uint64_t guid, int lid, int index) {
      if (guid != 0) by_guid_[guid] = index;
      if (lid != 0) by_lid_[lid] = {index, guid != 0};
    }
    int find_node_index(std::uint64_t guid, int lid) const {
      if (const auto address_entry = by_guid_.find(guid); address_entry != by_guid_.end())
        return address_entry->second;
      const auto address_entry = by_lid_.find(lid);
      return address_entry == by_lid_.end() || (guid != 0 && address_entry->second.second)
                 ? -1
                 : address_entry->second.first;
    }

   private:
    std::unordered_map<std::uint64_t, int> by_guid_;
    /// Maps a LID to its index and to whether that node has a known GUID.
    std::unordered_map<int, std::pair<int, bool>> by_lid_;
  };

  void attach_forwarding_tables() {
    if (discovered_.forwarding_tables.empty()) return;
    AddressIndex hosts;
    AddressIndex switches;
    for (int host = 0; host < std::ssize(host_cables_); ++host)
      hosts.add_address(host_cables_[host].adapter->guid, host_cables_[host].adapter->lid, host);
    for (const int device : switch_device_indices_)
      switches.add_address(discovered_.devices[device].guid, discovered_.devices[device].lid, device);
    std::map<std::pair<int, std::string>, int> cables;
    for (int cable = 0; cable < std::ssize(result_.discovered_cable_indices); ++cable) {
      const DiscoveredCable& discovered_cable = discovered_.cables[result_.discovered_cable_indices[cable]];
      for (const CableEndpoint* endpoint : {&discovered_cable.a, &discovered_cable.b})
        cables[{endpoint->device, endpoint->port}] = cable;
    }
    auto& tables = result_.description.forwarding_tables;
    tables.resize(switch_device_indices_.size());
    std::int64_t unmatched_table_count = 0;
    for (const DiscoveredForwardingTable& table : discovered_.forwarding_tables) {
      const int device = switches.find_node_index(table.guid, table.lid);
      if (device < 0) {
        ++unmatched_table_count;
        continue;
      }
      std::vector<int>& switch_table = tables[node_indices_[device] - host_cables_.size()];
      switch_table.resize(host_cables_.size(), -1);
      // A port with several LIDs normally uses the first, so iterate in reverse to store that entry last.
      for (const DiscoveredForwardingTable::Entry& entry : table.entries | std::views::reverse) {
        const int host = hosts.find_node_index(entry.guid, entry.lid);
        const auto cable = cables.find({device, std::to_string(entry.port)});
        if (host >= 0) switch_table[host] = cable == cables.end() ? -1 : cable->second;
      }
    }
    if (unmatched_table_count == std::ssize(discovered_.forwarding_tables)) {
      throw InputError(
          discovered_.forwarding_tables.front().location,
          "no forwarding table matches a switch of the topology",
          "provide the tables together with ibnetdiscover's or iblinkinfo's dump of the same fabric");
    }
    if (unmatched_table_count > 0)
      result_.omissions.push_back(std::format("skipped {} of unknown switches",
                                              format_count(unmatched_table_count, "forwarding table")));
  }

  const DiscoveredTopology& discovered_;
  const TopologyImportHints& hints_;
  std::vector<std::string> device_names_;
  /// Node index in the TopologyDescription for each switch device.
  std::vector<int> node_indices_;
  std::vector<int> switch_device_indices_;
  std::vector<int> switch_cable_indices_;
  std::vector<HostCable> host_cables_;
  Rate assumed_rate_;
  TopologyImportResult result_;
};

}  // namespace

TopologyImportResult import_discovered_topology(const DiscoveredTopology& discovered,
                                                const TopologyImportHints& hints) {
  return DiscoveredTopologyImporter(discovered, hints).import_topology();
}

std::vector<std::string> make_unique_device_names(const DiscoveredTopology& discovered) {
  std::vector<std::string> names;
  FrequencyCounter<std::string> name_counts;
  for (const DiscoveredDevice& device : discovered.devices) {
    std::string& name = names.emplace_back(device.host);
    name += (name.empty() || device.name.empty() ? "" : "/") + device.name;
    std::ranges::replace_if(
        name, [](unsigned char character) { return character <= ' ' || character == ':'; }, '_');
    name_counts.add(to_lower_case(name));
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    const DiscoveredDevice& device = discovered.devices[index];
    std::string& name = names[index];
    if (!name.empty() && name_counts.get_weights().at(to_lower_case(name)) == 1) continue;
    const std::string prefix = device.host.empty() ? (device.kind == DeviceKind::Switch ? "S" : "H") : name;
    name = device.guid != 0 ? std::format("{}-{:016x}", prefix, device.guid)
                            : std::format("{}-{}", prefix, index);
  }
  return names;
}

}  // namespace fabricast::formats
