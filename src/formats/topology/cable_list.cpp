#include "formats/topology/cable_list.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/disjoint_sets.hpp"
#include "base/frequency_counter.hpp"
#include "base/strings.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

/// Throws InputError if `description` has more than kMaxGpus hosts, or if its routing cost (leaf count times
/// switch-to-switch cable count) exceeds kMaxSearchCost.
void validate_routing_cost(const TopologyDescription& description) {
  constexpr std::int64_t kMaxSearchCost = std::int64_t{1} << 28;
  std::set<int> leaves;
  for (const Cable& cable : description.cables) {
    if (std::min(cable.node_a, cable.node_b) < description.host_count)
      leaves.insert(std::max(cable.node_a, cable.node_b));
  }
  const std::int64_t switch_link_count = std::ssize(description.cables) - description.host_count;
  if (description.host_count <= kMaxGpus && switch_link_count * std::ssize(leaves) <= kMaxSearchCost) return;
  throw InputError(
      {description.path},
      std::format("{} hosts on {} leaves, with {} links between switches, are too many to route",
                  format_integer(description.host_count), format_integer(std::ssize(leaves)),
                  format_integer(switch_link_count)),
      std::format("use at most {} hosts, with leaves x links at most {}, or describe a tree by its tiers",
                  format_integer(kMaxGpus), format_integer(kMaxSearchCost)));
}

Rate find_most_common_host_rate(const TopologyDescription& description) {
  FrequencyCounter<Rate> rates;
  for (const Cable& cable : description.cables) {
    if (std::min(cable.node_a, cable.node_b) < description.host_count) rates.add(cable.rate);
  }
  return rates.get_mode();
}

}  // namespace

int CableList::add_host(std::string name, int host_number) {
  devices_.push_back({std::move(name), true, host_number});
  return static_cast<int>(devices_.size()) - 1;
}

int CableList::add_switch(std::string name) {
  devices_.push_back({std::move(name)});
  return static_cast<int>(devices_.size()) - 1;
}

void CableList::add_cable(const Cable& cable, int line_number) {
  Device& a = devices_[cable.node_a];
  Device& b = devices_[cable.node_b];
  if (cable.node_a == cable.node_b)
    throw InputError({file_name_, line_number}, std::format("the link joins {} to itself", a.name),
                     "remove it");
  if (a.is_host && b.is_host) {
    throw InputError({file_name_, line_number},
                     std::format("the link joins two hosts, {} and {}", a.name, b.name),
                     "list one of them as a switch, or put a switch between them");
  }
  if (Device& host = a.is_host ? a : b; host.is_host) {
    if (host.cable_line_number > 0) {
      throw InputError(
          {file_name_, line_number},
          std::format("{} has a second link, but multi-homed hosts are not supported in this format",
                      host.name),
          std::format("keep this link or that of line {}; if the node is a switch, list it as one",
                      host.cable_line_number));
    }
    host.cable_line_number = line_number;
  }
  cables_.push_back(cable);
}

void CableList::validate_connectivity() const {
  DisjointSets components(devices_.size());
  for (const Cable& cable : cables_) components.merge_sets(cable.node_a, cable.node_b);
  int first = -1;
  for (int index = 0; index < std::ssize(devices_); ++index) {
    const Device& host = devices_[index];
    if (host.cable_line_number == 0) continue;
    if (first < 0) first = index;
    if (components.find_root(index) == components.find_root(first)) continue;
    throw InputError({file_name_, host.cable_line_number},
                     std::format("there is no path from {} to {}", devices_[first].name, host.name),
                     "add a link between their switches");
  }
  if (first < 0) throw InputError({file_name_}, "no host has a link", "add links from the hosts to switches");
}

TopologyDescription CableList::build_topology_description(std::string format, Warnings& warnings) const {
  validate_connectivity();
  TopologyDescription description{file_name_, std::move(format)};
  std::vector<int> node_indices(devices_.size());
  for (const bool is_host_pass : {true, false}) {
    for (std::size_t index = 0; index < devices_.size(); ++index) {
      const Device& device = devices_[index];
      if (device.is_host != is_host_pass || (is_host_pass && device.cable_line_number == 0)) continue;
      node_indices[index] = static_cast<int>(description.node_names.size());
      description.node_names.push_back(device.name);
      if (is_host_pass) description.host_numbers.push_back(device.host_number);
    }
  }
  description.host_count = static_cast<int>(description.host_numbers.size());
  if (const std::int64_t unconnected_host_count = std::ssize(devices_) - std::ssize(description.node_names);
      unconnected_host_count > 0) {
    const auto first = std::ranges::find_if(devices_, [](const Device& device_entry) {
      return device_entry.is_host && device_entry.cable_line_number == 0;
    });
    warnings.add({file_name_}, std::format("skipped {} with no link, starting with {}",
                                           format_count(unconnected_host_count, "host"), first->name));
  }
  description.cables.reserve(cables_.size());
  for (const Cable& cable : cables_)
    description.cables.push_back(
        {node_indices[cable.node_a], node_indices[cable.node_b], cable.rate, cable.delay});
  validate_routing_cost(description);
  description.host_rate = find_most_common_host_rate(description);
  return description;
}

}  // namespace fabricast::formats
