#include "engine/packet/stall_diagnosis.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "base/quantity_format.hpp"

namespace fabricast::engine::packet {
namespace {

/// A nonempty queue that flow control prevents from sending.
struct BlockedQueue {
  network::LinkId link;
  int traffic_class = 0;

  auto operator<=>(const BlockedQueue&) const = default;
};

/// Maps each ingress, identified by its upstream link and class, to the blocked queues that hold its packets.
std::map<BlockedQueue, std::vector<BlockedQueue>> build_wait_for_graph(const PacketNetwork& network) {
  const network::Topology& topology = network.get_config().context.topology;
  std::map<BlockedQueue, std::vector<BlockedQueue>> wait_for_graph;
  for (int node = topology.get_nic_count(); node < topology.get_nodes().size(); ++node) {
    const Switch& device = network.get_switch(network::NodeId(node));
    const auto ports = device.get_ports();
    for (int egress_port = 0; egress_port < std::ssize(ports); ++egress_port) {
      for (int traffic_class = 0; traffic_class < kTrafficClassCount; ++traffic_class) {
        if ((ports[egress_port].blocked_classes & ports[egress_port].backlogged_classes &
             network::to_class_bit(traffic_class)) == 0)
          continue;
        const BlockedQueue blocking_queue{ports[egress_port].link, traffic_class};
        device.for_each_queued_packet(
            device.get_queue(egress_port, traffic_class), [&](const Packet& packet) {
              if (packet.port == Packet::kNoPort) return;
              std::vector<BlockedQueue>& blocking_queues =
                  wait_for_graph[{topology.get_link(ports[packet.port].link).reverse,
                                  network.get_config().get_ingress_class(packet)}];
              if (blocking_queues.empty() || blocking_queues.back() != blocking_queue)
                blocking_queues.push_back(blocking_queue);
            });
      }
    }
  }
  return wait_for_graph;
}

/// Finds a cycle in `wait_for_graph` by depth-first search. Returns an empty vector if the graph is acyclic.
std::vector<BlockedQueue> find_wait_cycle(std::map<BlockedQueue, std::vector<BlockedQueue>> wait_for_graph) {
  for (const auto& start : wait_for_graph) {
    for (std::vector<BlockedQueue> path{start.first}; !path.empty();) {
      const auto entry = wait_for_graph.find(path.back());
      if (entry == wait_for_graph.end() || entry->second.empty()) {
        path.pop_back();
        continue;
      }
      const BlockedQueue next = entry->second.back();
      entry->second.pop_back();
      if (const auto cycle_start = std::ranges::find(path, next); cycle_start != path.end())
        return {cycle_start, path.end()};
      path.push_back(next);
    }
  }
  return {};
}

StallError make_deadlock_error(const PacketNetwork& network, const std::vector<BlockedQueue>& cycle) {
  const network::Topology& topology = network.get_config().context.topology;
  std::string cycle_text = topology.get_node_name(topology.get_link(cycle.front().link).from);
  Time deadlock_time;
  for (const BlockedQueue& queue : cycle) {
    const network::Link& link = topology.get_link(queue.link);
    const int port = queue.link.get_index() - topology.get_node(link.from).links.first.get_index();
    deadlock_time = std::max(
        deadlock_time, network.get_switch(link.from).get_queue(port, queue.traffic_class).blocked_since);
    cycle_text += " -> " + topology.get_node_name(link.to);
  }
  const bool uses_pfc = network.get_config().pause_classes != 0;
  return StallError(
      std::format("the fabric is in deadlock from {} on: in class {}, each of these switches {} the next\n  "
                  "{}\n  fix: route without "
                  "a cycle, or {}",
                  format_quantity(deadlock_time.get_elapsed()), cycle.front().traffic_class,
                  uses_pfc ? "is paused by" : "waits for credit from", cycle_text,
                  uses_pfc ? "set the fabric's pfc_watchdog, which drops packets to break it"
                           : "put the jobs in different traffic classes"));
}

/// Returns the error for a permanent pause storm. Paused senders do not retransmit, so no connection exceeds
/// its retry limit.
StallError make_pause_storm_error(const PacketNetwork& network) {
  const network::Topology& topology = network.get_config().context.topology;
  for (int node = topology.get_first_switch().get_index(); node < topology.get_nodes().size(); ++node) {
    const Switch& device = network.get_switch(network::NodeId(node));
    const auto ports = device.get_ports();
    for (int egress_port = 0; egress_port < std::ssize(ports); ++egress_port) {
      const network::ClassSet blocked_classes =
          ports[egress_port].blocked_classes & ports[egress_port].backlogged_classes;
      if (!ports[egress_port].is_last_hop || blocked_classes == 0) continue;
      network::NicId from;
      device.for_each_queued_packet(device.get_queue(egress_port, std::countr_zero(blocked_classes)),
                                    [&](const Packet& packet) {
                                      if (!from.is_valid()) from = packet.header->from;
                                    });
      const network::NicId to(topology.get_link(ports[egress_port].link).to.get_index() %
                              topology.get_nic_count());
      if (from.is_valid())
        return network::make_no_route_error(topology, from, to, ", whose pause never ends");
      return StallError(std::format("no result of a reduction can reach {}, whose pause never ends",
                                    topology.get_node_name(network::to_node_id(to))));
    }
  }
  return StallError("a pause never ends, and no packet can be sent");
}

}  // namespace

StallError diagnose_stall(const PacketNetwork& network) {
  if (const auto cycle = find_wait_cycle(build_wait_for_graph(network)); !cycle.empty())
    return make_deadlock_error(network, cycle);
  const SimulationContext& context = network.get_config().context;
  ensure(network.get_retry_error() || context.network_state != nullptr,
         "a healthy network that falls idle with work left is in deadlock");
  if (!network.get_retry_error()) return make_pause_storm_error(network);
  const RetryExceededError& failure = *network.get_retry_error();
  return make_retry_exceeded_error(context, failure.from, failure.to, failure.time);
}

}  // namespace fabricast::engine::packet
