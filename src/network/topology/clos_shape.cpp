#include "network/topology/clos_shape.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/error.hpp"

namespace fabricast::network {
namespace {

using ClosTiers = std::vector<ClosTier>;

std::int64_t sum_over_tiers(const ClosTiers& tiers, std::int64_t (ClosTier::*count)() const) {
  std::int64_t sum = 0;
  for (const ClosTier& tier : tiers) sum += (tier.*count)();
  return sum;
}

class ClosDesigner {
 public:
  explicit ClosDesigner(const ClosRequest& request) : request_(request) {}

  int get_max_down_ports(std::size_t tier) const {
    const int up_port_count = std::max(1, static_cast<int>(request_.radix / (1 + get_requested_ratio(tier))));
    return std::clamp(static_cast<int>(up_port_count * get_requested_ratio(tier)), 2,
                      request_.radix - up_port_count);
  }

  /// Returns the lowest-cost completion of `lower_tiers`, whose last tier has no uplinks yet. Groups of the
  /// next tier have a multiple of `alignment` children.
  ClosTiers complete_tiers(const ClosTiers& lower_tiers, int alignment) const {
    const int group_count = lower_tiers.back().group_count;
    if (group_count <= request_.radix) return append_tier(lower_tiers, group_count, request_.radix);

    const std::size_t tier = lower_tiers.size();
    const int max_child_count = get_max_down_ports(tier);
    const int min_tier_count = count_tiers_above(divide_round_up(group_count, max_child_count), tier);
    if (alignment > max_child_count ||
        count_tiers_above(divide_round_up(group_count, max_child_count - max_child_count % alignment), tier) >
            min_tier_count) {
      alignment = tier == 1 ? get_leaves_per_nic() : 1;
    }
    const auto compute_cost = [](const ClosTiers& t) {
      return std::pair(sum_over_tiers(t, &ClosTier::count_switches),
                       sum_over_tiers(t, &ClosTier::count_uplinks));
    };
    ClosTiers best;
    for (int child_count = max_child_count - max_child_count % alignment; child_count >= 2;
         child_count -= alignment) {
      if (count_tiers_above(divide_round_up(group_count, child_count), tier) > min_tier_count) break;
      ClosTiers candidate = complete_tiers(append_tier(lower_tiers, child_count, max_child_count), 1);
      if (best.empty() || compute_cost(candidate) < compute_cost(best)) best = std::move(candidate);
    }
    return best;
  }

  int get_leaves_per_nic() const { return request_.kind == TopologyKind::DualTor ? 2 : 1; }

  double get_requested_ratio(std::size_t tier) const {
    return tier < request_.oversubscription.size() ? request_.oversubscription[tier] : 1;
  }

 private:
  int count_tiers_above(int group_count, std::size_t tier) const {
    return group_count <= request_.radix
               ? 1
               : 1 + count_tiers_above(divide_round_up(group_count, get_max_down_ports(tier + 1)), tier + 1);
  }

  /// Appends a tier with the fewest switches of `max_down_ports` ports that evenly terminate the uplinks of
  /// `child_count` groups.
  ClosTiers append_tier(ClosTiers tiers, int child_count, int max_down_ports) const {
    ClosTier& child_tier = tiers.back();
    const int down_port_count = child_tier.child_count * child_tier.parallel_link_count;
    const int free_port_count = request_.radix - down_port_count;
    const int required_uplink_count = std::clamp(
        static_cast<int>(std::ceil(down_port_count / get_requested_ratio(tiers.size() - 1) - 1e-9)), 1,
        free_port_count);
    int parent_count = divide_round_up(required_uplink_count, max_down_ports / child_count);
    while (parent_count * divide_round_up(required_uplink_count, parent_count) > free_port_count)
      ++parent_count;
    const int parallel_link_count = divide_round_up(required_uplink_count, parent_count);
    child_tier.up_port_count = parent_count * parallel_link_count;
    const ClosTier parent_tier{divide_round_up(child_tier.group_count, child_count),
                               child_tier.switches_per_group * parent_count, child_count, parallel_link_count,
                               0};
    tiers.push_back(parent_tier);
    return tiers;
  }

  const ClosRequest& request_;
};

/// Returns the largest divisor of `request.nics_per_server` whose product with `request.server_count` is at
/// most `leaf_ports`, or 1 if there is none.
int compute_rails_per_leaf(const ClosRequest& request, int leaf_ports) {
  int rail_count = request.nics_per_server;
  while (rail_count > 1 &&
         (request.nics_per_server % rail_count != 0 || rail_count * request.server_count > leaf_ports))
    --rail_count;
  return rail_count;
}

}  // namespace

LeafPort ClosShape::get_leaf_port(NicId nic) const {
  const int ports_per_leaf = tiers.front().child_count;
  const int index = nic.get_index() / leaves_per_nic;
  LeafPort leaf_port{index / ports_per_leaf, index % ports_per_leaf};
  if (leaves_per_stripe > 1) {
    const int rail_count = nics_per_server / leaves_per_stripe;
    const int server = index / nics_per_server;
    const int rail = index % nics_per_server;
    const int server_count = ports_per_leaf / rail_count;
    leaf_port = {server / server_count * leaves_per_stripe + rail / rail_count,
                 server % server_count * rail_count + rail % rail_count};
  }
  return {leaf_port.leaf_index * leaves_per_nic + nic.get_index() % leaves_per_nic, leaf_port.port_index};
}

std::int64_t ClosShape::count_switches() const { return sum_over_tiers(tiers, &ClosTier::count_switches); }
std::int64_t ClosShape::count_switch_links() const { return sum_over_tiers(tiers, &ClosTier::count_uplinks); }

ClosShape design_leaves(const ClosRequest& request, int leaf_ports) {
  // The allocation unit of a stripe is a NIC in a fat tree and a server in a rail-optimized topology.
  ClosShape shape{request.server_count * request.nics_per_server, request.nics_per_server};
  const bool is_rail_optimized = request.kind != TopologyKind::FatTree;
  const int unit_ports = is_rail_optimized ? compute_rails_per_leaf(request, leaf_ports) : 1;
  const int unit_count = is_rail_optimized ? request.server_count : shape.nic_count;
  if (is_rail_optimized) shape.leaves_per_stripe = request.nics_per_server / unit_ports;
  const int stripe_count = divide_round_up(unit_count, leaf_ports / unit_ports);
  shape.tiers.push_back({.group_count = stripe_count * shape.leaves_per_stripe,
                         .child_count = divide_round_up(unit_count, stripe_count) * unit_ports});
  return shape;
}

ClosShape design_clos(const ClosRequest& request) {
  ensure(request.radix >= 4, "a Clos switch has at least four ports");
  const ClosDesigner designer(request);
  const int leaves_per_nic = designer.get_leaves_per_nic();
  const int nic_count = request.server_count * request.nics_per_server;
  if (nic_count == 0) return {0, request.nics_per_server};
  if (nic_count <= request.radix)
    return {nic_count * leaves_per_nic,
            request.nics_per_server,
            1,
            {{.group_count = leaves_per_nic, .child_count = nic_count}},
            leaves_per_nic};

  const int leaf_ports = designer.get_max_down_ports(0);
  ClosShape shape = design_leaves(request, leaf_ports);
  const int stripe_count = shape.tiers.front().group_count / shape.leaves_per_stripe;
  shape.leaves_per_nic = leaves_per_nic;
  shape.nic_count *= leaves_per_nic;
  shape.tiers.front().group_count *= leaves_per_nic;
  shape.tiers = designer.complete_tiers(shape.tiers, shape.leaves_per_stripe * leaves_per_nic);
  if (stripe_count > 1) {
    // Uniform cabling may round up `leaf.up_port_count`, so `leaf.child_count` is raised toward
    // `matching_child_count` to preserve the requested oversubscription.
    ClosTier& leaf = shape.tiers.front();
    const int matching_child_count = static_cast<int>(leaf.up_port_count * designer.get_requested_ratio(0));
    leaf.child_count = std::max(
        leaf.child_count, std::min({matching_child_count, leaf_ports, request.radix - leaf.up_port_count}));
  }
  return shape;
}

}  // namespace fabricast::network
