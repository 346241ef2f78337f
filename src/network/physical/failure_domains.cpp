#include "network/physical/failure_domains.hpp"

#include <algorithm>
#include <set>

namespace fabricast::network {
namespace {

template <class Visit>
void visit_peers(const Topology& plane, NodeId node_id, Visit visit) {
  const LinkRange ports = plane.get_node(node_id).links;
  for (int port = 0; port < ports.count; ++port) visit(plane.get_link(ports[port]).to);
}

std::vector<NodeId> find_max_downlink_switch_per_tier(const Topology& plane) {
  std::vector<std::pair<int, NodeId>> widest;
  for (int index = plane.get_nic_count(); index < plane.get_nodes().size(); ++index) {
    const int tier = plane.get_node(NodeId(index)).tier;
    int downlink_count = 0;
    visit_peers(plane, NodeId(index),
                [&](NodeId peer) { downlink_count += plane.get_node(peer).tier < tier ? 1 : 0; });
    if (tier > std::ssize(widest)) widest.resize(tier, {-1, NodeId()});
    if (downlink_count > widest[tier - 1].first) widest[tier - 1] = {downlink_count, NodeId(index)};
  }
  std::vector<NodeId> switches;
  for (const auto& [downlink_count, id] : widest) {
    if (id.is_valid()) switches.push_back(id);
  }
  return switches;
}

std::vector<NodeId> find_nics_below(const Topology& plane, NodeId failed_switch) {
  IdVector<NodeId, char> visited(plane.get_nodes().size());
  std::vector<NodeId> reached{failed_switch};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const NodeId node_id = reached[next];
    visit_peers(plane, node_id, [&](NodeId peer) {
      if (plane.get_node(peer).tier < plane.get_node(node_id).tier && std::exchange(visited[peer], 1) == 0)
        reached.push_back(peer);
    });
  }
  std::erase_if(reached, [&](NodeId id) { return !plane.is_nic(id); });
  return reached;
}

/// Returns the maximum fraction of uplinks that a child switch loses when `failed_switch` fails. Above tier
/// 2, the fraction is multiplied by the result for a child, because all switches of a group serve the same
/// NICs.
double compute_lost_uplink_fraction(const Topology& plane, NodeId failed_switch) {
  const int tier = plane.get_node(failed_switch).tier;
  double max_fraction = 0;
  visit_peers(plane, failed_switch, [&](NodeId child) {
    if (plane.get_node(child).tier >= tier) return;
    int uplink_count = 0;
    int lost_count = 0;
    visit_peers(plane, child, [&](NodeId peer) {
      uplink_count += plane.get_node(peer).tier > plane.get_node(child).tier ? 1 : 0;
      lost_count += peer == failed_switch ? 1 : 0;
    });
    max_fraction = std::max(max_fraction, static_cast<double>(lost_count) / uplink_count);
  });
  NodeId child;
  visit_peers(plane, failed_switch, [&](NodeId peer) {
    if (plane.get_node(peer).tier == tier - 1) child = peer;
  });
  return tier > 2 && child.is_valid() ? max_fraction * compute_lost_uplink_fraction(plane, child)
                                      : max_fraction;
}

/// Computes the GPUs that the failure of `failed_switch` affects, assuming that the switch is in the first
/// plane.
FailureDomain compute_failure_domain(const Topology& plane, NodeId failed_switch,
                                     const GpuAttachment& attachment) {
  const int gpus_per_server = attachment.gpus_per_server;
  const int nics_per_gpu = std::max(1, attachment.nics_per_server / gpus_per_server);
  const int gpus_per_nic = std::max(1, gpus_per_server / attachment.nics_per_server);
  std::vector<int> ports_lost(attachment.gpu_count);
  for (const NodeId port : find_nics_below(plane, failed_switch)) {
    const std::int64_t nic =
        std::int64_t{port.get_index()} * attachment.plane_count / attachment.ports_per_nic;
    const std::int64_t first = nic * gpus_per_server / attachment.nics_per_server;
    for (auto gpu = first; gpu < std::min<std::int64_t>(attachment.gpu_count, first + gpus_per_nic); ++gpu)
      ++ports_lost[gpu];
  }

  FailureDomain domain{.tier = plane.get_node(failed_switch).tier};
  const double fraction_per_port = domain.tier == 1 ? 1 : compute_lost_uplink_fraction(plane, failed_switch);
  std::set<int> servers;
  for (int gpu = 0; gpu < attachment.gpu_count; ++gpu) {
    const double lost_fraction =
        fraction_per_port * ports_lost[gpu] / (nics_per_gpu * attachment.ports_per_nic);
    if (lost_fraction >= 1) {
      ++domain.disconnected_gpu_count;
      servers.insert(gpu / gpus_per_server);
    } else if (lost_fraction > 0) {
      ++domain.degraded_gpu_count;
      domain.max_lost_fraction = std::max(domain.max_lost_fraction, lost_fraction);
    }
  }
  domain.affected_server_gpu_count =
      std::min(attachment.gpu_count, static_cast<int>(servers.size()) * gpus_per_server);
  return domain;
}

}  // namespace

std::vector<FailureDomain> compute_failure_domains(const Topology& plane, const GpuAttachment& attachment) {
  const std::vector<NodeId> switches = find_max_downlink_switch_per_tier(plane);
  std::vector<FailureDomain> domains(switches.size());
  std::ranges::transform(switches, domains.begin(), [&](NodeId failed_switch) {
    return compute_failure_domain(plane, failed_switch, attachment);
  });
  return domains;
}

}  // namespace fabricast::network
