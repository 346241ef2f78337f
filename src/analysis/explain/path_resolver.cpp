#include "analysis/explain/path_resolver.hpp"

#include <algorithm>
#include <map>

namespace fabricast::explain {
namespace {

constexpr std::size_t kMaxCachedMultipathSteps = 1U << 20U;
/// Maximum hop count of a resolved path. It is needed because fault-aware routes can contain loops.
constexpr int kMaxResolvedPathHops = 256;

}  // namespace

PathResolver::PathResolver(const ObservedRun& run)
    : run_(run),
      uses_multipath_(run.context.fabric.is_per_packet_balanced() ||
                      run.context.fabric.load_balancing == LoadBalancing::Flowlet),
      link_masks_(run.topology.get_links().size()) {}

bool PathResolver::is_cache_limit_exceeded() const { return cached_step_count_ > kMaxCachedMultipathSteps; }

PathResolver::AccessLinks PathResolver::get_access_links(const ObservedConnection& connection) const {
  return {run_.topology.get_uplink(connection.from),
          run_.topology.get_link(run_.topology.get_uplink(connection.to)).reverse};
}

PathResolver::MultipathEntry& PathResolver::get_multipath_entry(AccessLinks access_links, network::NicId to) {
  const network::Topology& topology = run_.topology;
  const network::NodeId first = topology.get_link(access_links.source_link).to;
  const network::NodeId last = topology.get_link(access_links.destination_link).from;
  const auto [cache_entry, inserted] = multipath_cache_.try_emplace({first.get_index(), last.get_index()});
  MultipathEntry& entry = cache_entry->second;
  if (!inserted || is_cache_limit_exceeded()) return entry;
  std::map<network::NodeId, double> frontier{{first, 1}};
  for (int hop_index = topology.is_nic_internal_switch(first) ? 0 : 1;
       !frontier.empty() && hop_index < kMaxResolvedPathHops; ++hop_index) {
    for (const auto& [node, traffic_fraction] : std::exchange(frontier, {})) {
      const network::NextHopSet next_hops =
          node == last ? network::NextHopSet() : run_.context.routes.get_next_hops(node, to);
      for (int next_hop_index = 0; next_hop_index < next_hops.count; ++next_hop_index) {
        entry.path_links.push_back(
            {next_hops[next_hop_index], hop_index, traffic_fraction / next_hops.count});
        frontier[topology.get_link(next_hops[next_hop_index]).to] += traffic_fraction / next_hops.count;
      }
    }
  }
  cached_step_count_ += entry.path_links.size();
  return entry;
}

template <class Visit>
void PathResolver::walk_path(AccessLinks access_links, const ObservedConnection& connection,
                             Visit visit) const {
  const engine::SimulationContext& context = run_.context;
  const network::Topology& topology = run_.topology;
  const network::NodeId first = topology.get_link(access_links.source_link).to;
  const network::NodeId last = topology.get_link(access_links.destination_link).from;
  const bool is_hashed = context.fabric.uses_path_hashing() && !connection.is_reduction;
  const int path_count =
      connection.is_reduction
          ? topology.get_ports_per_nic()
          : (is_hashed || context.get_stripe_count() > 1 ? connection.queue_pair_count : 1);
  const std::uint64_t connection_hash =
      context.hash_connection(connection.connection_id, connection.from, connection.to);
  for (int queue_pair = 0; queue_pair < path_count && first != last; ++queue_pair) {
    const network::FlowLabel label =
        network::make_flow_label(connection_hash, queue_pair, topology.get_ports_per_nic());
    int hop_index = topology.is_nic_internal_switch(first) ? 0 : 1;
    for (network::NodeId node = first; node != last && hop_index < kMaxResolvedPathHops; ++hop_index) {
      const network::NextHopSet next_hops = context.routes.get_next_hops(node, connection.to);
      if (next_hops.count == 0) break;
      const network::LinkId link =
          connection.is_reduction                 ? context.get_tree_link(node, connection.to, queue_pair)
          : topology.is_nic_internal_switch(node) ? network::select_nic_port_link(next_hops, label)
          : is_hashed                             ? network::select_ecmp_next_hop(next_hops, label, node)
                                                  : context.routes.get_static_next_hop(node, connection.to);
      if (!link.is_valid()) break;
      visit(PathLink{link, hop_index, 1.0 / path_count});
      node = topology.get_link(link).to;
    }
  }
}

const std::vector<PathLink>& PathResolver::resolve_path(const ObservedConnection& connection) {
  const AccessLinks access_links = get_access_links(connection);
  path_.clear();
  if (is_multipath(connection)) {
    path_ = get_multipath_entry(access_links, connection.to).path_links;
  } else {
    walk_path(access_links, connection, [&](const PathLink& step) {
      const auto existing = std::ranges::find(path_, step.link, &PathLink::link);
      existing == path_.end() ? path_.push_back(step)
                              : void(existing->traffic_fraction += step.traffic_fraction);
    });
  }
  if (run_.topology.get_ports_per_nic() > 1) return path_;
  const int max_hop_index = path_.empty() ? 0 : std::ranges::max(path_, {}, &PathLink::hop_index).hop_index;
  path_.insert(path_.begin(), {access_links.source_link, 0, 1});
  path_.push_back({access_links.destination_link, max_hop_index + 1, 1});
  return path_;
}

std::uint64_t PathResolver::compute_path_mask(const ObservedConnection& connection) {
  const AccessLinks access_links = get_access_links(connection);
  std::uint64_t mask = link_masks_[access_links.source_link] | link_masks_[access_links.destination_link];
  if (!is_multipath(connection)) {
    walk_path(access_links, connection, [&](const PathLink& step) { mask |= link_masks_[step.link]; });
    return mask;
  }
  MultipathEntry& entry = get_multipath_entry(access_links, connection.to);
  if (!entry.path_mask) {
    entry.path_mask = 0;
    for (const PathLink& step : entry.path_links) *entry.path_mask |= link_masks_[step.link];
  }
  return mask | *entry.path_mask;
}

}  // namespace fabricast::explain
