#include "network/routing/fault_aware_routing.hpp"

#include <algorithm>
#include <map>

namespace fabricast::network {

/// Computes one destination's overrides of the baseline routes, visiting only the switches that the faults
/// affect.
class FaultAwareRouting::OverrideBuilder {
 public:
  OverrideBuilder(const FaultAwareRouting& routes, NicId destination)
      : routes_(routes), topology_(routes.topology_), destination_(destination) {}

  OverrideTable build_table() {
    std::vector<NodeId> worklist;
    worklist.reserve(routes_.withdrawn_links_.size());
    for (const LinkId link : routes_.withdrawn_links_) worklist.push_back(topology_.get_link(link).from);
    while (!worklist.empty()) {
      std::ranges::sort(worklist);
      worklist.erase(std::ranges::unique(worklist).begin(), worklist.end());
      for (const NodeId node : std::exchange(worklist, {})) {
        if (!prune_next_hops(node)) continue;
        for_each_link(node, [&](LinkId link) { worklist.push_back(topology_.get_link(link).to); });
      }
    }
    find_fallback_routes();
    OverrideTable table;
    table.reserve(overrides_.size());
    for (const auto& entry : overrides_) table.push_back(entry.second);
    return table;
  }

 private:
  template <class Visit>
  void for_each_link(NodeId node, Visit visit) const {
    const LinkRange ports = topology_.get_node(node).links;
    for (int port = 0; port < ports.count; ++port) visit(ports[port]);
  }

  bool is_link_usable(LinkId link) const {
    return !routes_.withdrawn_links_.contains(link) &&
           !unrouted_switches_.contains(topology_.get_link(link).to);
  }

  NextHopSet intern_links(std::vector<LinkId> links) const {
    if (links.empty()) return {};
    const std::vector<LinkId>& interned = *routes_.interned_link_lists_.insert(std::move(links)).first;
    return {interned.front(), static_cast<int>(interned.size()), interned.data()};
  }

  NextHopSet filter_usable_links(const NextHopSet& baseline) const {
    std::vector<LinkId> usable_links;
    for (int i = 0; i < baseline.count; ++i) {
      if (is_link_usable(baseline[i])) usable_links.push_back(baseline[i]);
    }
    return std::ssize(usable_links) == baseline.count ? baseline : intern_links(std::move(usable_links));
  }

  /// Removes the unusable next hops of `node`. Returns true if the call removed its last next hop.
  bool prune_next_hops(NodeId node) {
    if (topology_.is_nic(node) || unrouted_switches_.contains(node)) return false;
    const NextHopSet next_hops = routes_.baseline_routes_.get_next_hops(node, destination_);
    const NextHopSet detours = topology_.get_node(node).tier > 0
                                   ? routes_.baseline_routes_.get_detours(node, destination_)
                                   : NextHopSet();
    const RouteOverride remaining{node, filter_usable_links(next_hops), filter_usable_links(detours)};
    if (remaining.next_hops.count < next_hops.count || remaining.detours.count < detours.count)
      overrides_[node] = remaining;
    return remaining.next_hops.count == 0 && next_hops.count > 0 && unrouted_switches_.insert(node).second;
  }

  /// Assigns fallback next hops to `unrouted_switches_` by breadth-first expansion from the switches that
  /// have a route. Paths never transit another NIC.
  void find_fallback_routes() {
    for (std::vector<NodeId> reached;; reached.clear()) {
      for (const NodeId node : unrouted_switches_) {
        std::vector<LinkId> fallback_links;
        for_each_link(node, [&](LinkId link) {
          const NodeId peer = topology_.get_link(link).to;
          if (topology_.get_node(peer).tier > 0 && is_link_usable(link) &&
              routes_.baseline_routes_.get_next_hops(peer, destination_).count > 0)
            fallback_links.push_back(link);
        });
        if (!fallback_links.empty()) reached.push_back(node);
        overrides_[node] = {node, intern_links(std::move(fallback_links))};
      }
      if (reached.empty()) return;
      for (const NodeId node : reached) unrouted_switches_.erase(node);
    }
  }

  const FaultAwareRouting& routes_;
  const Topology& topology_;
  NicId destination_;
  std::set<NodeId> unrouted_switches_;
  std::map<NodeId, RouteOverride> overrides_;
};

FaultAwareRouting::FaultAwareRouting(const Topology& topology, const Routes& baseline)
    : topology_(topology), baseline_routes_(baseline), table_by_destination_(topology.get_nic_count()) {}

void FaultAwareRouting::set_link_withdrawn(LinkId link, bool is_withdrawn) {
  if (is_withdrawn ? !withdrawn_links_.insert(link).second : withdrawn_links_.erase(link) == 0) return;
  if (tables_.empty()) return;
  for (auto& table : table_by_destination_) table = nullptr;
  tables_.clear();
  interned_link_lists_.clear();
}

const FaultAwareRouting::RouteOverride* FaultAwareRouting::find_override(NodeId node,
                                                                         NicId destination) const {
  if (withdrawn_links_.empty()) return nullptr;
  std::atomic<const OverrideTable*>& slot = table_by_destination_[destination.get_index()];
  if (slot == nullptr) {
    const std::scoped_lock lock(mutex_);
    if (slot == nullptr) slot = &tables_.emplace_back(OverrideBuilder(*this, destination).build_table());
  }
  const OverrideTable& table = *slot;
  const auto found = std::ranges::lower_bound(table, node, {}, &RouteOverride::node);
  return found != table.end() && found->node == node ? &*found : nullptr;
}

NextHopSet FaultAwareRouting::get_next_hops(NodeId node, NicId destination) const {
  const RouteOverride* route_override = find_override(node, destination);
  return route_override != nullptr ? route_override->next_hops
                                   : baseline_routes_.get_next_hops(node, destination);
}

NextHopSet FaultAwareRouting::get_detours(NodeId node, NicId destination) const {
  const RouteOverride* route_override = find_override(node, destination);
  return route_override != nullptr ? route_override->detours
                                   : baseline_routes_.get_detours(node, destination);
}

/// Retains the baseline next hop if it is still usable; otherwise hashes the destination onto the remaining
/// next hops.
LinkId FaultAwareRouting::get_static_next_hop(NodeId node, NicId destination) const {
  const LinkId baseline = baseline_routes_.get_static_next_hop(node, destination);
  const RouteOverride* route_override = find_override(node, destination);
  if (route_override == nullptr) return baseline;
  const NextHopSet& remaining = route_override->next_hops;
  for (int i = 0; i < remaining.count; ++i) {
    if (remaining[i] == baseline) return baseline;
  }
  return remaining.count > 0 ? remaining[reduce_hash(hash_integers(destination.get_index()), remaining.count)]
                             : LinkId();
}

}  // namespace fabricast::network
