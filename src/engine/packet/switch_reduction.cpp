// In-network reduction (SHARP). A switch forwards a packet to its parent once every child has delivered it,
// and the root multicasts the result to all members. The state in a switch is bounded by the members'
// windows. Each hop is assumed reliable, and the arithmetic is assumed to run at line rate.
#include <algorithm>

#include "engine/packet/switch.hpp"

namespace fabricast::engine::packet {

void Switch::reduce_packet(Packet& packet, WorkerContext& context) {
  if ((credit_classes_ & network::to_class_bit(packet.traffic_class)) != 0 &&
      (!is_nic_switch_ || packet.port == 0))
    return_credits(
        packet,
        packet.arrival_time + ports_[packet.port].serialization_rate.compute_serialization_time(packet.size),
        context);
  packet.port = Packet::kNoPort;

  ReductionNode& node = reduction_nodes_[packet.to];
  if (packet.kind == PacketKind::ReduceDown) {
    multicast_packet(node, packet, context);
  } else {
    const network::Psn psn_offset = packet.header->psn - node.next_psn;
    if (psn_offset == node.arrival_counts.size()) node.arrival_counts.push_back(0);
    // Every child sends in order, so packets complete in order.
    if (++node.arrival_counts[psn_offset] == std::ssize(node.children)) {
      node.arrival_counts.pop_front();
      ++node.next_psn;
      if (node.parent.port >= 0) {
        packet.to = node.parent.slot;
        return forward_packet(node.parent.port, packet, context);
      }
      send_reduction_result(node, packet, context);
    }
  }
  context.header_cache.release_header(packet.header);
}

/// Multicasts the result bytes that `reduced_packet` completes, scaled by `down_message_size /
/// up_message_size`: above 1 for an all-gather, below 1 for a reduce-scatter.
void Switch::send_reduction_result(ReductionNode& root, const Packet& reduced_packet,
                                   WorkerContext& context) {
  const network::ReliabilityConfig& framing = config_.reliability;
  root.reduced_bytes += Bytes(reduced_packet.header->payload_bytes);
  const bool is_message_complete = root.reduced_bytes == root.up_message_size;
  const Bytes returnable_bytes = root.down_message_size * (root.reduced_bytes / root.up_message_size);
  Packet result = reduced_packet;
  result.kind = PacketKind::ReduceDown;
  result.header->from = network::NicId();
  result.header->data.message_bytes = root.down_message_size.count();
  while (is_message_complete ? root.returned_bytes < root.down_message_size
                             : root.returned_bytes + Bytes(framing.mtu) <= returnable_bytes) {
    const Bytes payload = std::min(Bytes(framing.mtu), root.down_message_size - root.returned_bytes);
    result.flags = 0;
    result.set_flag(Packet::FirstInMessage, root.returned_bytes == Bytes());
    root.returned_bytes += payload;
    result.set_flag(Packet::LastInMessage, root.returned_bytes == root.down_message_size);
    result.header->payload_bytes = static_cast<std::uint16_t>(payload.count());
    result.size = static_cast<std::uint16_t>(
        divide_round_up<int>(result.header->payload_bytes, framing.payload_alignment) *
            framing.payload_alignment +
        framing.header_size + (result.has_flag(Packet::FirstInMessage) ? framing.first_header_size : 0) +
        (result.has_flag(Packet::LastInMessage) ? framing.last_header_size : 0));
    multicast_packet(root, result, context);
  }
  if (is_message_complete) root.reduced_bytes = root.returned_bytes = Bytes();
}

void Switch::multicast_packet(const ReductionNode& node, const Packet& packet, WorkerContext& context) {
  for (const ReductionNode::TreeNeighbor& child : node.children) {
    const Port& port = ports_[child.port];
    Packet copy = packet;
    copy.header = context.header_cache.acquire_header();
    *copy.header = *packet.header;
    copy.header->channel_index = child.slot;
    copy.to = port.leads_to_nic ? config_.context.topology.get_link(port.link).to.get_index() : child.slot;
    forward_packet(child.port, copy, context);
  }
}

}  // namespace fabricast::engine::packet
