#include "network/physical/cable_plan.hpp"

#include <algorithm>
#include <format>
#include <limits>
#include <tuple>

namespace fabricast::network {
namespace {

using PluggableCounts = std::vector<std::pair<Pluggable, int>>;

int& get_or_add_link_count(PluggableCounts& counts, const Pluggable& pluggable) {
  const auto entry = std::ranges::find(counts, pluggable, &PluggableCounts::value_type::first);
  return (entry == counts.end() ? counts.emplace_back(pluggable, 0) : *entry).second;
}

bool is_module(const Pluggable& pluggable) { return pluggable.part->kind == PartKind::SwitchOptic; }

Length get_pluggable_reach(const Pluggable& pluggable) {
  return pluggable.part->connector.reach.value_or(Length(std::numeric_limits<double>::max()));
}

/// Returns the module types whose last unit is partially used, sorted by reach.
std::vector<Pluggable> find_partially_used_modules(const PluggableCounts& counts) {
  std::vector<Pluggable> pluggables;
  for (const auto& [pluggable, links] : counts) {
    if (is_module(pluggable) && links % pluggable.link_count != 0) pluggables.push_back(pluggable);
  }
  std::ranges::stable_sort(pluggables, {}, get_pluggable_reach);
  return pluggables;
}

int count_switch_cages(const Part& switch_part) {
  return switch_part.connector.form_factors.empty()
             ? std::numeric_limits<int>::max()
             : switch_part.ports / switch_part.connector.ports_per_cage;
}

}  // namespace

CablePlan::CablePlan(const Topology& plane, const RackLayout& rack_layout, const Fabric& fabric,
                     PartQuantities devices, const CablingConfig& config)
    : plane_(plane),
      rack_layout_(rack_layout),
      fabric_(fabric),
      config_(config),
      quantities_(std::move(devices)),
      cages_per_switch_(count_switch_cages(*quantities_.switch_part)),
      parts_index_by_link_(plane.get_links().size(), -1),
      cage_usage_(plane.get_nodes().size() - plane.get_nic_count()) {
  for (int index = plane.get_nic_count(); index < plane.get_nodes().size(); ++index)
    assign_links(NodeId(index));
  add_management_links();
  resolve_cage_overflow();
  count_switch_modules();
  count_nic_modules();
  count_links();
}

Length CablePlan::get_length(LinkId id) const {
  const Link& link = plane_.get_link(id);
  const bool has_trunk_length =
      config_.inter_switch_cable_length > Length() && !plane_.is_nic(std::min(link.from, link.to));
  return has_trunk_length ? config_.inter_switch_cable_length
                          : rack_layout_.compute_cable_length(link.from, link.to);
}

Rate CablePlan::get_rate(LinkId link) const {
  return config_.link_rate.value_or(plane_.get_link(link).rate / rack_layout_.get_config().plane_count);
}

CablePlan::PartsIndices CablePlan::get_parts_indices(LinkId link, Length length) {
  const bool to_nic = plane_.is_nic(plane_.get_link(link).to);
  const auto [entry, is_new] = selection_cache_.try_emplace({to_nic, get_rate(link), length});
  if (!is_new) return entry->second;
  const LinkRequirement requirement{quantities_.switch_part,
                                    to_nic ? quantities_.nic_part : quantities_.switch_part, get_rate(link),
                                    length, to_nic ? config_.nic_link_count : 0};
  const LinkPartSelection selection =
      select_link_parts(fabric_, rack_layout_.get_config().plant, requirement);
  if (!selection.cable) quantities_.add_violation(selection, requirement);
  const auto intern_link_parts = [&](const std::optional<LinkParts>& link_parts) {
    if (!link_parts) return -1;
    const auto parts_index =
        static_cast<int>(std::ranges::find(link_parts_, *link_parts) - link_parts_.begin());
    if (parts_index == std::ssize(link_parts_)) link_parts_.push_back(*link_parts);
    return parts_index;
  };
  return entry->second = {intern_link_parts(selection.cable), intern_link_parts(selection.modules)};
}

Length CablePlan::get_max_cage_link_length(LinkId link) const {
  const NodeId to = plane_.get_link(link).to;
  Length length = get_length(link);
  if (!plane_.is_nic(to) || config_.nic_link_count_per_plane == 1) return length;
  const int first = to.get_index() - to.get_index() % rack_layout_.get_config().nics_per_server %
                                         config_.nic_link_count_per_plane;
  for (int nic = first; nic < std::min(plane_.get_nic_count(), first + config_.nic_link_count_per_plane);
       ++nic)
    length = std::max(length, get_length(plane_.get_uplink(NicId(nic))));
  return length;
}

int CablePlan::count_bundle_ports(const Node& node, int port) const {
  const NodeId first = plane_.get_link(node.links[port]).to;
  const bool by_rack = plane_.is_nic(first) && config_.nic_link_count == 1;
  int end = port + 1;
  for (; end < node.links.count; ++end) {
    const NodeId to = plane_.get_link(node.links[end]).to;
    if (get_rate(node.links[end]) != get_rate(node.links[port])) break;
    if (to != first && (!by_rack || !plane_.is_nic(to) ||
                        rack_layout_.get_rack_index(to) != rack_layout_.get_rack_index(first)))
      break;
  }
  return end - port;
}

/// Assigns `link_parts_[parts_index]` to `link` and its reverse, and updates cage usage. `link` must leave a
/// switch.
void CablePlan::assign_parts(LinkId link, int parts_index) {
  const Link& cable = plane_.get_link(link);
  const auto update_usage = [&](int counted_parts_index, int delta) {
    const LinkParts& parts = link_parts_[counted_parts_index];
    get_or_add_link_count(get_cage_usage(cable.from), parts.near_pluggable) += delta;
    if (!plane_.is_nic(cable.to))
      get_or_add_link_count(get_cage_usage(cable.to), parts.far_pluggable) += delta;
  };
  if (parts_index_by_link_[link] >= 0) update_usage(parts_index_by_link_[link], -1);
  update_usage(parts_index, 1);
  parts_index_by_link_[link] = parts_index_by_link_[cable.reverse] = static_cast<std::int16_t>(parts_index);
}

void CablePlan::assign_links(NodeId from) {
  const Node& node = plane_.get_node(from);
  for (int port = 0, size = 0; port < node.links.count; port += size) {
    size = count_bundle_ports(node, port);
    const LinkId first = node.links[port];
    if (parts_index_by_link_[first] >= 0) continue;
    const NodeId to = plane_.get_link(first).to;
    const PartsIndices selection = get_parts_indices(first, get_max_cage_link_length(first));
    int cabled_link_count = 0;
    if (selection.cable_index >= 0) {
      const Pluggable cable = link_parts_[selection.cable_index].near_pluggable;
      const int cable_count =
          selection.modules_index >= 0 ? size / cable.link_count : divide_round_up(size, cable.link_count);
      cabled_link_count = std::min(size, cable_count * cable.link_count);
      quantities_.add_part(*cable.part, std::int64_t{cable_count} * rack_layout_.get_config().plane_count,
                           get_length(first));
      for (const NodeId end : {from, to}) {
        if (!plane_.is_nic(end))
          get_or_add_link_count(get_cage_usage(end), cable) +=
              cable_count * cable.link_count - cabled_link_count;
      }
    }
    for (int offset = 0; offset < size; ++offset)
      assign_parts(node.links[port + offset],
                   offset < cabled_link_count ? selection.cable_index : selection.modules_index);
  }
}

/// Adds `config_.management_port_count` links to `management_links_`, each on the leaf with the fewest used
/// ports.
void CablePlan::add_management_links() {
  if (config_.management_port_count == 0) return;
  PlantSettings optical_settings = rack_layout_.get_config().plant;
  optical_settings.media = {Medium::Transceivers};
  const LinkRequirement requirement{quantities_.switch_part, quantities_.nic_part, *config_.link_rate,
                                    optical_settings.intra_rack_cable_length,
                                    config_.nic_link_count / config_.nic_link_count_per_plane};
  const LinkParts link_parts = *select_link_parts(fabric_, optical_settings, requirement).modules;
  std::vector<std::pair<int, NodeId>> leaves;
  for (int index = plane_.get_nic_count(); index < plane_.get_nodes().size(); ++index) {
    if (const Node& node = plane_.get_node(NodeId(index)); node.tier == 1)
      leaves.emplace_back(node.links.count, NodeId(index));
  }
  for (int port = 0; port < config_.management_port_count; ++port) {
    auto& [used, leaf] = *std::ranges::min_element(leaves);
    ++used;
    ++get_or_add_link_count(get_cage_usage(leaf), link_parts.near_pluggable);
    management_links_.push_back({leaf, link_parts});
  }
}

int CablePlan::count_used_cages(NodeId switch_id) const {
  int cage_count = 0;
  for (const auto& [pluggable, links] : get_cage_usage(switch_id))
    cage_count += divide_round_up(links, pluggable.link_count);
  return cage_count;
}

/// Returns the link of `switch_id` that uses module `from` and adds the fewest cages at its far end when
/// switched to the modules for `length`. Returns an invalid id if no link qualifies.
LinkId CablePlan::find_link_to_upgrade(NodeId switch_id, const Pluggable& from, Length length) {
  const LinkRange ports = plane_.get_node(switch_id).links;
  LinkId best;
  std::pair<bool, int> min_cost;
  for (int port = 0; port < ports.count; ++port) {
    const LinkId link = ports[port];
    const NodeId to = plane_.get_link(link).to;
    const bool to_nic = plane_.is_nic(to);
    if (get_link_parts(link).near_pluggable != from || (to_nic && config_.nic_link_count_per_plane > 1))
      continue;
    const int previous_index = parts_index_by_link_[link];
    const int long_reach_index = get_parts_indices(link, length).modules_index;
    if (long_reach_index < 0 ||
        get_pluggable_reach(link_parts_[long_reach_index].near_pluggable) <= get_pluggable_reach(from))
      continue;
    std::pair cost(false, 1);
    if (!to_nic) {
      const int previous_cage_count = count_used_cages(to);
      assign_parts(link, long_reach_index);
      cost = {count_used_cages(to) > std::max(previous_cage_count, cages_per_switch_),
              count_used_cages(to) - previous_cage_count};
      assign_parts(link, previous_index);
    }
    if (!best.is_valid() || cost < min_cost) std::tie(best, min_cost) = std::pair(link, cost);
    if (min_cost < std::pair(false, 0)) break;
  }
  return best;
}

/// For each switch that uses more than `cages_per_switch_` cages, moves links from its shortest-reach
/// partially used module to the next longer-reach one. The far-end switch of a moved link is rechecked; the
/// loop terminates because reach only increases.
void CablePlan::resolve_cage_overflow() {
  std::vector<NodeId> worklist;
  for (int index = plane_.get_nodes().size() - 1; index >= plane_.get_nic_count(); --index)
    worklist.emplace_back(index);
  while (!worklist.empty()) {
    const NodeId switch_id = worklist.back();
    worklist.pop_back();
    if (count_used_cages(switch_id) <= cages_per_switch_) continue;
    const std::vector<Pluggable> pluggables = find_partially_used_modules(get_cage_usage(switch_id));
    if (pluggables.size() < 2) continue;
    const Length length = get_pluggable_reach(pluggables[1]);
    const LinkId link = find_link_to_upgrade(switch_id, pluggables[0], length);
    if (!link.is_valid()) continue;
    const NodeId to = plane_.get_link(link).to;
    assign_parts(link, get_parts_indices(link, length).modules_index);
    if (!plane_.is_nic(to)) worklist.push_back(to);
    worklist.push_back(switch_id);
  }
}

void CablePlan::count_switch_modules() {
  const Part& switch_part = *quantities_.switch_part;
  int max_cage_count = 0;
  for (int index = plane_.get_nic_count(); index < plane_.get_nodes().size(); ++index) {
    // Co-packaged optical engines are installed whether or not their ports are used.
    const int used = count_used_cages(NodeId(index));
    int unused_cage_count =
        switch_part.connector.form_factors.empty() ? 0 : std::max(0, cages_per_switch_ - used);
    max_cage_count = std::max(max_cage_count, used);
    Watts power = switch_part.power;
    for (const auto& [pluggable, links] : get_cage_usage(NodeId(index))) {
      const bool is_co_packaged = pluggable.part->connector.optics == OpticsKind::CoPackaged;
      const int count = divide_round_up(links, pluggable.link_count) +
                        (is_co_packaged ? std::exchange(unused_cage_count, 0) : 0);
      if (is_module(pluggable))
        quantities_.add_part(*pluggable.part, std::int64_t{count} * rack_layout_.get_config().plane_count);
      power += pluggable.part->power * count / (is_module(pluggable) ? 1 : 2);
    }
    quantities_.max_switch_power = std::max(quantities_.max_switch_power, power);
  }
  if (max_cage_count > cages_per_switch_)
    quantities_.add_violation(std::format("switch {} would need {} cages, but has {}", switch_part.name,
                                          max_cage_count, cages_per_switch_));
}

void CablePlan::count_nic_modules() {
  const int plane_count = rack_layout_.get_config().plane_count;
  const int nics_per_server = rack_layout_.get_config().nics_per_server;
  PluggableCounts counts;
  for (int first = 0; first < plane_.get_nic_count(); first += nics_per_server) {
    counts.clear();
    for (int nic = first; nic < std::min(plane_.get_nic_count(), first + nics_per_server); ++nic) {
      const LinkParts& link_parts = get_link_parts(plane_.get_uplink(NicId(nic)));
      if (!link_parts.is_cable()) get_or_add_link_count(counts, link_parts.far_pluggable) += plane_count;
    }
    for (const auto& [pluggable, links] : counts)
      quantities_.add_part(*pluggable.part, divide_round_up(links, pluggable.link_count));
  }
  for (const ManagementLink& link : management_links_)
    quantities_.add_part(*link.link_parts.far_pluggable.part,
                         divide_round_up(plane_count, link.link_parts.far_pluggable.link_count));
}

void CablePlan::count_links() {
  const auto add_link_class = [&](int tier, int other_tier, const LinkParts& link_parts, Length length,
                                  std::int64_t count) {
    const std::int64_t links = count * rack_layout_.get_config().plane_count;
    quantities_.add_links(tier, other_tier, link_parts.medium, links, length);
    if (!link_parts.is_cable())
      quantities_.add_part(*link_parts.fibre, links * link_parts.fibres_per_link, length);
  };
  std::map<std::tuple<int, int, int, Length>, std::int64_t> classes;
  for (int index = 0; index < plane_.get_links().size(); ++index) {
    const LinkId id(index);
    const Link& link = plane_.get_link(id);
    if (id < link.reverse)
      ++classes[{plane_.get_node(link.from).tier, plane_.get_node(link.to).tier, parts_index_by_link_[id],
                 get_length(id)}];
  }
  for (const auto& [key, count] : classes) {
    const auto& [tier, other_tier, link_parts, length] = key;
    add_link_class(tier, other_tier, link_parts_[link_parts], length, count);
  }
  for (const ManagementLink& link : management_links_)
    add_link_class(0, 1, link.link_parts, rack_layout_.get_config().plant.intra_rack_cable_length, 1);
}

CablePlan::PortLocations CablePlan::compute_port_locations() const {
  PortLocations locations{IdVector<LinkId, PortLocation>(plane_.get_links().size()), management_links_};
  for (int index = plane_.get_nic_count(); index < plane_.get_nodes().size(); ++index) {
    const Node& node = plane_.get_node(NodeId(index));
    int cage_count = 0;
    std::map<std::pair<const Part*, int>, PortLocation> last_location;
    const auto allocate_port = [&](const Pluggable& pluggable, bool starts_new_cage) {
      PortLocation& location = last_location[{pluggable.part, pluggable.link_count}];
      if (location.cage_number == 0 || location.port_number == pluggable.link_count || starts_new_cage)
        location = {++cage_count, 0};
      ++location.port_number;
      return PortLocation{location.cage_number, pluggable.link_count > 1 ? location.port_number : 0};
    };
    for (int port = 0; port < node.links.count;) {
      const int first = port;
      for (const int end = port + count_bundle_ports(node, port); port < end; ++port) {
        const LinkParts& link_parts = get_link_parts(node.links[port]);
        locations.by_link[node.links[port]] =
            allocate_port(link_parts.near_pluggable, link_parts.is_cable() && port == first);
      }
    }
    for (ManagementLink& link : locations.management_links) {
      if (link.leaf.get_index() == index)
        link.location = allocate_port(link.link_parts.near_pluggable, false);
    }
  }
  return locations;
}

}  // namespace fabricast::network
