#include "network/routing/shortest_routes.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>

namespace fabricast::network {

class ShortestRoutes::RouteTableBuilder {
 public:
  RouteTableBuilder(ShortestRoutes& routes, const Topology& topology, const SwitchRanks& ranks)
      : routes_(routes),
        topology_(topology),
        switch_count_(topology.get_nodes().size() - topology.get_nic_count()),
        path_search_(topology, ranks),
        strides_(topology.get_nodes().size(), 1) {
    compute_strides();
  }

  void build() {
    routes_.link_lists_.emplace_back();
    const NextHopRowId no_path = routes_.rows_.add({});
    int ordinal = 0;
    for (const LeafSwitch& leaf : find_leaf_switches(topology_)) {
      const int first_entry = static_cast<int>(routes_.row_id_table_.size());
      for (const LinkId last : leaf.nic_links)
        routes_.destinations_[NicId(topology_.get_link(last).to.get_index())] = {leaf.node, last, first_entry,
                                                                                 ordinal++};
      routes_.row_id_table_.resize(first_entry + switch_count_, no_path);
      path_search_.search_paths_to(leaf.node);
      for (const NodeId switch_id : path_search_.get_reached_switches().subspan(1))
        routes_.row_id_table_[first_entry + switch_id.get_index() - topology_.get_nic_count()] =
            intern_row(switch_id, path_search_.get_next_hops(switch_id));
    }
  }

 private:
  /// Sets `strides_` of each switch to the maximum, over its children, of the child's stride times its uplink
  /// count, limited to the NIC count.
  void compute_strides() {
    std::vector<int> by_tier(switch_count_);
    std::ranges::iota(by_tier, topology_.get_nic_count());
    std::ranges::stable_sort(by_tier, {}, [&](int index) { return topology_.get_node(NodeId(index)).tier; });
    std::vector<NodeId> parents;
    for (const int index : by_tier) {
      const Node& node = topology_.get_node(NodeId(index));
      parents.clear();
      for (int port = 0; port < node.links.count; ++port) {
        const NodeId peer = topology_.get_link(node.links[port]).to;
        if (topology_.get_node(peer).tier > node.tier) parents.push_back(peer);
      }
      const auto stride = static_cast<int>(
          std::min<std::int64_t>(strides_[NodeId(index)] * std::ssize(parents), topology_.get_nic_count()));
      for (const NodeId parent : parents) strides_[parent] = std::max(strides_[parent], stride);
    }
  }

  NextHopRowId intern_row(NodeId switch_id, std::span<const LinkId> links) {
    std::uint64_t hash = 0;
    for (const LinkId link : links)
      hash = hash * kGoldenGamma + static_cast<std::uint64_t>(link.get_index()) + 1;
    NextHopRowId& cached_row = row_by_hash_[hash];
    if (cached_row.is_valid()) {
      const NextHopRow& row = routes_.rows_[cached_row];
      if (std::ranges::equal(links, std::span(routes_.link_lists_).subspan(row.link_offset, row.link_count)))
        return cached_row;
    }
    // Parallel downlinks use the same stride as the corresponding uplinks.
    const int stride = std::min(strides_[switch_id], strides_[topology_.get_link(links.front()).to]);
    cached_row = routes_.rows_.add(
        {static_cast<int>(routes_.link_lists_.size()), static_cast<int>(links.size()), stride});
    routes_.link_lists_.insert(routes_.link_lists_.end(), links.begin(), links.end());
    return cached_row;
  }

  ShortestRoutes& routes_;
  const Topology& topology_;
  int switch_count_;
  PathSearch path_search_;
  IdVector<NodeId, int> strides_;
  std::unordered_map<std::uint64_t, NextHopRowId> row_by_hash_;
};

ShortestRoutes::ShortestRoutes(const Topology& topology, const SwitchRanks& ranks)
    : nic_count_(topology.get_nic_count()), destinations_(nic_count_) {
  RouteTableBuilder(*this, topology, ranks).build();
}

LinkId ShortestRoutes::get_static_next_hop(NodeId switch_id, NicId destination) const {
  const DestinationInfo& destination_info = destinations_[destination];
  if (switch_id == destination_info.leaf) return destination_info.last_hop_link;
  const NextHopRow& row = get_row(switch_id, destination_info);
  return link_lists_[row.link_offset + destination_info.leaf_order_index / row.destination_stride %
                                           std::max(1, row.link_count)];
}

}  // namespace fabricast::network
