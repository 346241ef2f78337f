#include "network/physical/rack_layout.hpp"

#include <algorithm>
#include <numeric>

namespace fabricast::network {
namespace {

constexpr int kMinRacksPerRow = 16;
constexpr double kLayoutRoundingTolerance = 1e-9;

int count_items_per_rack(const RackFootprint& item, const PlantSettings& plant) {
  const double power_limited_count = item.power > Watts(0) ? plant.rack_power / item.power : plant.rack_units;
  return static_cast<int>(std::min(power_limited_count, plant.rack_units / item.rack_units) +
                          kLayoutRoundingTolerance);
}

Length round_to_standard_length(Length route_length) {
  const double metres = route_length.count() - kLayoutRoundingTolerance;
  if (metres > 5 && metres <= 7) return Length(7);
  const double step = metres <= 5 ? 1 : (metres <= 50 ? 5 : (metres <= 100 ? 10 : 25));
  return Length(std::ceil(metres / step) * step);
}

/// A position in units of server rack indices.
struct PreferredPosition {
  double centroid = 0;
  /// Number of racks spanned by a leaf's NICs; 0 for other switches.
  int rack_span = 0;
};

std::vector<NodeId> sort_switches_by_tier(const Topology& plane) {
  std::vector<NodeId> switches;
  switches.reserve(plane.get_nodes().size() - plane.get_nic_count());
  for (int index = plane.get_nic_count(); index < plane.get_nodes().size(); ++index)
    switches.emplace_back(index);
  std::ranges::stable_sort(switches, {}, [&](NodeId id) { return plane.get_node(id).tier; });
  return switches;
}

/// Returns each node's PreferredPosition. The `centroid` of a switch is the mean centroid of its children, or
/// that of the previous entry of `switches` if it has no children.
IdVector<NodeId, PreferredPosition> compute_preferred_positions(const Topology& plane,
                                                                const std::vector<NodeId>& switches,
                                                                const IdVector<NodeId, int>& rack_by_node) {
  IdVector<NodeId, PreferredPosition> positions(plane.get_nodes().size());
  for (int nic = 0; nic < plane.get_nic_count(); ++nic)
    positions[NodeId(nic)].centroid = rack_by_node[NodeId(nic)];
  double last_centroid = 0;
  for (const NodeId id : switches) {
    const Node& node = plane.get_node(id);
    int child_count = 0;
    double sum = 0;
    double first = std::numeric_limits<double>::max();
    double last = 0;
    for (int port = 0; port < node.links.count; ++port) {
      const NodeId peer = plane.get_link(node.links[port]).to;
      if (plane.get_node(peer).tier >= node.tier) continue;
      ++child_count;
      sum += positions[peer].centroid;
      first = std::min(first, positions[peer].centroid);
      last = std::max(last, positions[peer].centroid);
    }
    if (child_count > 0) last_centroid = sum / child_count;
    positions[id] = {last_centroid,
                     child_count > 0 && node.tier == 1 ? static_cast<int>(last - first) + 1 : 0};
  }
  return positions;
}

}  // namespace

int RackLayoutConfig::get_server_group_size() const {
  return server_footprint.rack_units * servers_per_domain <= plant.rack_units ? servers_per_domain : 1;
}

RackLayout::RackLayout(const Topology& plane, RackLayoutConfig config)
    : config_(std::move(config)),
      switches_per_rack_(std::max(1, count_items_per_rack(config_.switch_footprint, config_.plant))),
      rack_by_node_(plane.get_nodes().size()) {
  fill_server_racks(plane);
  place_switches(plane);
  const PlantSettings& plant = config_.plant;
  const double square_row_length =
      std::sqrt(static_cast<double>(racks_.size()) * (plant.row_pitch / plant.rack_width));
  racks_per_row_ =
      plant.racks_per_row.value_or(std::max(kMinRacksPerRow, static_cast<int>(std::ceil(square_row_length))));
}

void RackLayout::fill_server_racks(const Topology& plane) {
  const int group_size = config_.get_server_group_size();
  const int servers_per_rack =
      std::max(1, count_items_per_rack(config_.server_footprint, config_.plant) / group_size) * group_size;
  const int server_count = divide_round_up(plane.get_nic_count(), config_.nics_per_server);
  for (int first = 0; first < server_count; first += servers_per_rack) {
    const int count = std::min(servers_per_rack, server_count - first);
    racks_.push_back(
        {count, 0, {config_.server_footprint.power * count, config_.server_footprint.rack_units * count}});
  }
  for (int nic = 0; nic < plane.get_nic_count(); ++nic)
    rack_by_node_[NodeId(nic)] = nic / config_.nics_per_server / servers_per_rack;
}

bool RackLayout::has_capacity(const Rack& rack, int switch_count) const {
  return rack.total_footprint.power + config_.switch_footprint.power * switch_count <=
             config_.plant.rack_power &&
         rack.total_footprint.rack_units + config_.switch_footprint.rack_units * switch_count <=
             config_.plant.rack_units;
}

void RackLayout::add_switches(Rack& rack, int switch_count) const {
  rack.switch_count += switch_count;
  rack.total_footprint.power += config_.switch_footprint.power * switch_count;
  rack.total_footprint.rack_units += config_.switch_footprint.rack_units * switch_count;
}

void RackLayout::place_switches(const Topology& plane) {
  std::vector<NodeId> switches = sort_switches_by_tier(plane);
  const auto positions = compute_preferred_positions(plane, switches, rack_by_node_);
  std::ranges::stable_sort(
      switches, {}, [&](NodeId id) { return std::pair(plane.get_node(id).tier, positions[id].centroid); });

  // Switch racks are appended, each with the mean centroid of its switches, and all racks are then sorted by
  // centroid.
  std::vector<double> rack_centroids(racks_.size());
  std::ranges::iota(rack_centroids, 0);
  const int plane_count = config_.plane_count;
  int current_tier = 0;
  for (const NodeId id : switches) {
    const PreferredPosition& preferred = positions[id];
    const auto preferred_rack = static_cast<int>(preferred.centroid);
    if (preferred.rack_span > 0 && preferred.rack_span <= 2 &&
        has_capacity(racks_[preferred_rack], plane_count)) {
      add_switches(racks_[rack_by_node_[id] = preferred_rack], plane_count);
    } else if (plane.get_node(id).tier == current_tier &&
               racks_.back().switch_count + plane_count <= switches_per_rack_ &&
               plane_count <= switches_per_rack_) {
      rack_by_node_[id] = static_cast<int>(racks_.size()) - 1;
      add_switches(racks_.back(), plane_count);
      rack_centroids.back() +=
          (preferred.centroid - rack_centroids.back()) * plane_count / racks_.back().switch_count;
    } else {
      current_tier = plane.get_node(id).tier;
      rack_by_node_[id] = static_cast<int>(racks_.size());
      for (int remaining = plane_count; remaining > 0; remaining -= switches_per_rack_) {
        add_switches(racks_.emplace_back(), std::min(remaining, switches_per_rack_));
        rack_centroids.push_back(preferred.centroid);
      }
    }
  }

  std::vector<int> order(racks_.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](int rack) { return rack_centroids[rack]; });
  std::vector<int> new_index(order.size());
  std::vector<Rack> sorted(order.size());
  for (int index = 0; index < std::ssize(order); ++index) {
    new_index[order[index]] = index;
    sorted[index] = racks_[order[index]];
  }
  racks_ = std::move(sorted);
  for (int& rack : rack_by_node_) rack = new_index[rack];
}

int RackLayout::get_rack_index(NodeId node, int plane_index) const {
  return rack_by_node_[node] + plane_index / switches_per_rack_;
}

Length RackLayout::compute_cable_length(NodeId a, NodeId b) const {
  const PlantSettings& plant = config_.plant;
  const int from = rack_by_node_[a];
  const int to = rack_by_node_[b];
  if (from == to) return plant.intra_rack_cable_length;
  const auto get_column = [&](int rack) {
    return rack / racks_per_row_ % 2 == 0 ? rack % racks_per_row_
                                          : racks_per_row_ - 1 - rack % racks_per_row_;
  };
  return round_to_standard_length(plant.cable_rise_length * 2 +
                                  plant.rack_width * std::abs(get_column(from) - get_column(to)) +
                                  plant.row_pitch * std::abs(from / racks_per_row_ - to / racks_per_row_));
}

Topology add_propagation_delays(Topology plane, const RackLayoutConfig& config, Length included_length) {
  const RackLayout rack_layout(plane, config);
  IdVector<LinkId, Duration> delays;
  delays.reserve(plane.get_links().size());
  for (const Link& link : plane.get_links())
    delays.add(compute_propagation_delay(
        std::max(Length(), rack_layout.compute_cable_length(link.from, link.to) - included_length)));
  return std::move(plane).replace_delays(delays);
}

}  // namespace fabricast::network
