#include "network/topology/dragonfly.hpp"

#include <algorithm>
#include <format>

#include "network/topology/topology_builder.hpp"

namespace fabricast::network {
namespace {

/// Returns the gateway switch of `group` for global link number `link` to `other_group`. Consecutive links
/// use consecutive gateways.
int get_gateway_switch(const DragonflyShape& shape, int group, int other_group, int link) {
  const int distance = (other_group - group - 1 + shape.group_count) % shape.group_count;
  const int gateway = (distance * shape.links_per_group_pair + link) % shape.get_gateway_count();
  return (group + 1) * shape.get_switches_per_group() - shape.get_gateway_count() + gateway;
}

void add_global_links(const DragonflyShape& shape, TopologyBuilder& builder) {
  for (int near = 0; near < shape.group_count; ++near) {
    for (int far = near + 1; far < shape.group_count; ++far) {
      for (int link = 0; link < shape.links_per_group_pair; ++link) {
        // Multiple links from one gateway to a group terminate on different gateways of that group.
        const int round = link / shape.get_gateway_count();
        const int first = round * shape.get_gateway_count();
        const int far_link = first + (link - first + round) % std::min(shape.get_gateway_count(),
                                                                       shape.links_per_group_pair - first);
        builder.connect_switches(get_gateway_switch(shape, near, far, link),
                                 get_gateway_switch(shape, far, near, far_link));
      }
    }
  }
}

}  // namespace

std::int64_t DragonflyShape::count_local_links() const {
  return std::int64_t{group_count} * leaves_per_group * parallel_link_count *
         (spines_per_group > 0 ? 2 * spines_per_group : leaves_per_group - 1) / 2;
}

double DragonflyShape::get_oversubscription() const {
  return group_count == 1 ? 1
                          : 1.0 * leaves_per_group * leaf_shape.tiers.front().child_count /
                                (links_per_group_pair * (group_count - 1));
}

std::optional<DragonflyShape> design_dragonfly(const ClosRequest& request) {
  const bool is_dragonfly_plus = request.kind == TopologyKind::DragonflyPlus;
  const int half_radix = request.radix / 2;
  DragonflyShape shape{design_leaves(request, is_dragonfly_plus ? half_radix : std::max(1, half_radix / 2))};
  const ClosTier& leaf = shape.leaf_shape.tiers.front();
  shape.group_count = divide_round_up(leaf.group_count, half_radix);
  shape.leaves_per_group = divide_round_up(leaf.group_count, shape.group_count);
  int free_port_count = 0;
  if (is_dragonfly_plus) {
    shape.parallel_link_count = std::max(1, half_radix / shape.leaves_per_group);
    while (shape.parallel_link_count * divide_round_up(leaf.child_count, shape.parallel_link_count) >
           half_radix)
      --shape.parallel_link_count;
    shape.spines_per_group = divide_round_up(leaf.child_count, shape.parallel_link_count);
    free_port_count = request.radix - shape.leaves_per_group * shape.parallel_link_count;
  } else {
    // Sizes `parallel_link_count` for 2 x `leaf.child_count` local links per switch, because a path uses up
    // to two local links per global link.
    const int peer_count = std::max(1, shape.leaves_per_group - 1);
    shape.parallel_link_count = std::clamp(divide_round_up(2 * leaf.child_count, peer_count), 1,
                                           std::max(1, half_radix / peer_count));
    free_port_count =
        request.radix - leaf.child_count - (shape.leaves_per_group - 1) * shape.parallel_link_count;
  }
  if (shape.group_count == 1) return shape;

  const double ratio = request.oversubscription.empty() ? 1 : request.oversubscription.front();
  const double required_link_count =
      std::ceil(shape.leaves_per_group * leaf.child_count / ratio / (shape.group_count - 1) - 1e-9);
  shape.links_per_group_pair =
      std::min(static_cast<int>(required_link_count),
               shape.get_gateway_count() * free_port_count / (shape.group_count - 1));
  return shape.links_per_group_pair > 0 ? std::optional(shape) : std::nullopt;
}

Topology build_dragonfly(const DragonflyShape& shape, Rate rate) {
  TopologyBuilder builder(shape.leaf_shape.nic_count, rate);
  for (int group = 0; group < shape.group_count; ++group) {
    const int first = group * shape.get_switches_per_group();
    for (int i = 0; i < shape.leaves_per_group; ++i)
      builder.add_switch(std::format("g{}-{}{}", group, shape.spines_per_group > 0 ? "leaf" : "switch", i),
                         1);
    for (int i = 0; i < shape.spines_per_group; ++i)
      builder.add_switch(std::format("g{}-spine{}", group, i), 2);
    for (int i = 0; i < shape.leaves_per_group; ++i) {
      for (int peer = shape.spines_per_group > 0 ? shape.leaves_per_group : i + 1;
           peer < shape.get_switches_per_group(); ++peer)
        builder.connect_switches(first + i, first + peer, shape.parallel_link_count);
    }
  }
  for (int nic = 0; nic < shape.leaf_shape.nic_count; ++nic) {
    const int leaf = shape.leaf_shape.get_leaf_port(NicId(nic)).leaf_index;
    builder.attach_nic(
        NicId(nic),
        leaf / shape.leaves_per_group * shape.get_switches_per_group() + leaf % shape.leaves_per_group, rate);
  }
  add_global_links(shape, builder);
  return std::move(builder).build_topology();
}

std::vector<TierCount> count_tiers(const DragonflyShape& shape) {
  const int nics_per_leaf = shape.leaf_shape.tiers.front().child_count;
  const int global_port_count =
      divide_round_up(shape.links_per_group_pair * (shape.group_count - 1), shape.get_gateway_count());
  const std::int64_t leaf_count = std::int64_t{shape.group_count} * shape.leaves_per_group;
  if (shape.spines_per_group == 0) {
    const int up_port_count = (shape.leaves_per_group - 1) * shape.parallel_link_count + global_port_count;
    return {{leaf_count, nics_per_leaf, up_port_count, nics_per_leaf + up_port_count,
             shape.leaf_shape.nic_count, shape.count_local_links() + shape.count_global_links()}};
  }
  const int up_port_count = shape.spines_per_group * shape.parallel_link_count;
  const int down_port_count = shape.leaves_per_group * shape.parallel_link_count;
  return {
      {leaf_count, nics_per_leaf, up_port_count, nics_per_leaf + up_port_count, shape.leaf_shape.nic_count},
      {std::int64_t{shape.group_count} * shape.spines_per_group, down_port_count, global_port_count,
       down_port_count + global_port_count, shape.count_local_links(), shape.count_global_links()}};
}

}  // namespace fabricast::network
