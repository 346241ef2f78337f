#include "analysis/explain/observed_run.hpp"

#include <algorithm>
#include <format>

#include "base/abseil.hpp"
#include "network/topology/link_names.hpp"
#include "workload/collective/edges.hpp"

namespace fabricast::explain {

engine::LinkTotals ObservedRun::get_packet_counters(network::LinkId link) const {
  if (packet_totals == nullptr) return {};
  const auto found = std::ranges::lower_bound(packet_totals->links, link, {}, &engine::LinkTotals::link);
  return found == packet_totals->links.end() || found->link != link ? engine::LinkTotals() : *found;
}

bool ObservedRun::is_paused_by_nic(network::LinkId link) const {
  const engine::LinkStats& stats = get_link_stats(link);
  if (stats.blocked_time == Duration() || !is_nic_ingress(link) || is_nic_egress(link)) return false;
  // In the packet engine, ignore a pause during which no packet was queued.
  return packet_totals == nullptr || stats.mean_queueing_delay > Duration() ||
         get_packet_counters(link).max_queue_depth > Bytes();
}

bool ObservedRun::has_failed_parallel_link(network::LinkId link) const {
  return context.network_state != nullptr &&
         std::ranges::any_of(get_parallel_links(link),
                             [&](network::LinkId other) { return is_link_down(other); });
}

Duration ObservedRun::compute_send_time(network::NicId nic) const {
  const network::LinkRange cables = topology.get_port_links(nic);
  double max_seconds = 0;
  for (int port = 0; port < cables.count; ++port)
    max_seconds = std::max(
        max_seconds, get_link_stats(cables[port]).wire_bytes / topology.get_link(cables[port]).rate.count());
  return seconds(max_seconds);
}

std::vector<network::LinkId> ObservedRun::get_parallel_links(network::LinkId link) const {
  const network::Link& link_info = topology.get_link(link);
  const bool is_downlink = topology.get_node(link_info.to).tier < topology.get_node(link_info.from).tier;
  const int peer_tier = topology.get_node(is_downlink ? link_info.from : link_info.to).tier;
  const network::LinkRange ports = topology.get_node(is_downlink ? link_info.to : link_info.from).links;
  std::vector<network::LinkId> links;
  for (int port = 0; port < ports.count; ++port) {
    const network::Link& other = topology.get_link(ports[port]);
    if (topology.get_node(other.to).tier == peer_tier)
      links.push_back(is_downlink ? other.reverse : ports[port]);
  }
  return links;
}

Duration ObservedRun::compute_mean_busy_time(const std::vector<network::LinkId>& links) const {
  double sum = 0;
  for (const network::LinkId link : links) sum += get_link_stats(link).busy_time.to_double();
  const auto up_link_count =
      std::ranges::count_if(links, [&](network::LinkId link) { return !is_link_down(link); });
  return Duration::from_double(sum / std::max(1.0, static_cast<double>(up_link_count)));
}

double ObservedRun::compute_oversubscription(network::LinkId link) const {
  const network::Link& link_info = topology.get_link(link);
  const network::Node& lower_switch = topology.get_node(
      topology.get_node(link_info.to).tier < topology.get_node(link_info.from).tier ? link_info.to
                                                                                    : link_info.from);
  Rate downlink_rate;
  Rate uplink_rate;
  for (int port = 0; port < lower_switch.links.count; ++port) {
    const network::Link& other = topology.get_link(lower_switch.links[port]);
    (topology.get_node(other.to).tier < lower_switch.tier ? downlink_rate : uplink_rate) += other.rate;
  }
  return downlink_rate / uplink_rate;
}

bool ObservedRun::append_connections(int index, std::vector<ObservedConnection>& connections,
                                     std::size_t max_count) const {
  const engine::TransferRecord& record = get_transfer(index);
  if (record.run_count == 0 || !record.crosses_fabric) return true;
  if (connections.size() >= max_count) return false;
  if (record.is_flow()) {
    const workload::Flow& flow = record.flow;
    connections.push_back({index, flow.from, flow.to, flow.flow_id, context.count_queue_pairs(flow), false,
                           flow.size.to_double()});
    return true;
  }
  absl::flat_hash_map<std::tuple<int, int, int>, std::size_t> connection_indices;
  for (const engine::CollectiveInstance& instance : record.operation.instances) {
    workload::for_each_edge(*instance.plan, *instance.gpu_group, [&](const workload::Edge& edge) {
      if (edge.kind == workload::EdgeKind::Local || edge.from_nic == edge.to_nic ||
          connections.size() >= max_count)
        return;
      const auto [entry, inserted] = connection_indices.try_emplace(
          {edge.from_nic.get_index(), edge.to_nic.get_index(), edge.channel}, connections.size());
      if (inserted) {
        connections.push_back(
            {index, edge.from_nic, edge.to_nic, record.operation.communicator_id + edge.channel,
             context.count_queue_pairs(*instance.plan), edge.kind == workload::EdgeKind::Reduction});
      }
      connections[entry->second].payload_bytes +=
          instance.plan->size.to_double() * edge.payload_fraction * record.operation.repeat_count;
    });
    if (connections.size() >= max_count) return false;
  }
  return true;
}

std::string ObservedRun::format_link_name(network::LinkId link) const {
  return network::format_link_name(topology, link);
}

network::LinkId ObservedRun::get_cable(network::LinkId link) const {
  const network::Link& link_info = topology.get_link(link);
  const auto get_order_key = [&](network::NodeId node) {
    return std::pair(topology.get_node(node).tier, node);
  };
  return get_order_key(link_info.from) < get_order_key(link_info.to) ? link : link_info.reverse;
}

std::string ObservedRun::format_gpu_range(int first_rank, int rank_count) const {
  const int first = context.placement.get_gpu(first_rank).get_index();
  const int last = context.placement.get_gpu(first_rank + rank_count - 1).get_index();
  if (rank_count == 1) return std::format("gpu{}", first);
  return last - first == rank_count - 1 ? std::format("gpu{} to gpu{}", first, last)
                                        : std::format("gpu{} and {} more", first, rank_count - 1);
}

std::string ObservedRun::format_rank_range(int first_rank, int rank_count) const {
  return (rank_count == 1 ? std::format("rank {} on ", first_rank)
                          : std::format("ranks {} to {} on ", first_rank, first_rank + rank_count - 1)) +
         format_gpu_range(first_rank, rank_count);
}

NamedFlow ObservedRun::make_named_flow(const ObservedConnection& connection) const {
  const engine::TransferRecord& record = get_transfer(connection.transfer_index);
  const engine::TransferKind& kind = telemetry.transfer_kinds[record.kind_index];
  return {kind.source_index,
          kind.name,
          topology.get_node_name(network::to_node_id(connection.from)),
          topology.get_node_name(network::to_node_id(connection.to)),
          Bytes::from_double(connection.payload_bytes),
          record.max_duration};
}

}  // namespace fabricast::explain
