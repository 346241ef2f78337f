// The receive side of a host's queue pairs. A reply reuses the transport header of the packet that triggered
// it.
#include "engine/packet/host.hpp"

namespace fabricast::engine::packet {

using Reply = network::ReliableReceiver::Reply;

[[gnu::flatten]] void Host::on_data(const Packet& packet) {
  const TransportHeader& header = *packet.header;
  const ReceiverId id(header.destination_slot);
  Receiver& receiver = receivers_[id];
  if (receiver.endpoint.queue_pair_number != header.queue_pair_number)
    return context_->header_cache.release_header(packet.header);

  if (config_.path_parameters.receiver_credits) on_credit_request(id, header, Bytes());
  const auto result = receiver.reliable_receiver.on_packet(
      header.psn, packet.size, packet.has_flag(Packet::AckRequested), config_.reliability);
  const bool is_ecn_marked = packet.has_flag(Packet::EcnMarked);
  if (is_ecn_marked && config_.congestion_requirements.min_notification_interval)
    send_congestion_notification(receiver, packet);
  if (result.accepted) deliver_payload(packet);
  const bool needs_ecn_echo =
      result.accepted && is_ecn_marked && !config_.congestion_requirements.min_notification_interval;
  send_reply(receiver, packet, result.reply == Reply::None && needs_ecn_echo ? Reply::Ack : result.reply);
}

void Host::deliver_payload(const Packet& packet) {
  const TransportHeader& header = *packet.header;
  ++context_->data_packet_count;
  context_->latency_histogram.add_sample(now_ - header.send_time);
  const double payload = header.channel_index < 0
                             ? header.payload_bytes
                             : proxy_.on_bytes_received(header.channel_index, header.message_slot,
                                                        Bytes(header.payload_bytes), now_);
  payload_bytes_ += payload;
  if (packet.hop_count > 1) spine_bytes_ += payload;
}

void Host::on_trimmed(const Packet& packet) {
  const TransportHeader& header = *packet.header;
  const ReceiverId id(header.destination_slot);
  Receiver& receiver = receivers_[id];
  if (receiver.endpoint.queue_pair_number != header.queue_pair_number)
    return context_->header_cache.release_header(packet.header);

  Packet trimmed_packet = packet;
  trimmed_packet.hop_count = 0;  // a trimmed packet has no telemetry from the trimming switch or later ones
  if (receiver.reliable_receiver.has_received(header.psn))
    return send_reply(receiver, trimmed_packet, Reply::Ack);
  if (config_.path_parameters.receiver_credits)
    on_credit_request(id, header, Bytes(config_.reliability.get_full_packet_size()));
  if (!config_.reliability.is_selective)
    return send_reply(receiver, trimmed_packet, receiver.reliable_receiver.on_loss());
  send_control_packet(receiver.endpoint, trimmed_packet, PacketKind::Nack, get_ack_class(receiver.endpoint),
                      config_.fabric.framing.ack_size);
}

void Host::send_reply(Receiver& receiver, const Packet& packet, Reply reply) {
  if (reply == Reply::None) return context_->header_cache.release_header(packet.header);
  TransportHeader& header = *packet.header;
  const network::Acknowledgement ack = receiver.reliable_receiver.make_acknowledgement(header.psn);
  header.ack = {ack.expected_psn, ack.sack_bitmap, ack.received_bytes.count()};
  header.data_hop_count = packet.hop_count;
  header.channel_index = receiver.transfer_index;
  Packet ack_packet{.header = packet.header, .flow_label = packet.flow_label};
  ack_packet.set_flag(Packet::EcnMarked, packet.has_flag(Packet::EcnMarked));
  ack_packet.set_flag(Packet::SequenceGap, reply == Reply::Gap);
  ack_packet.set_flag(Packet::FinalAck,
                      receiver.transfer_index >= 0 && ack.expected_psn == receiver.final_psn);
  send_control_packet(receiver.endpoint, ack_packet, PacketKind::Ack, get_ack_class(receiver.endpoint),
                      config_.fabric.framing.ack_size + config_.congestion_requirements.header_wire_size);
}

void Host::send_congestion_notification(Receiver& receiver, const Packet& marked_packet) {
  if (now_ < receiver.next_notification_time) return;
  receiver.next_notification_time = now_ + *config_.congestion_requirements.min_notification_interval;
  ++context_->congestion_notification_count;
  TransportHeader& header = *context_->header_cache.acquire_header();
  header = TransportHeader();
  send_control_packet(receiver.endpoint, {.header = &header, .flow_label = marked_packet.flow_label},
                      PacketKind::CongestionNotification,
                      config_.fabric.classes.notification_class.value_or(get_ack_class(receiver.endpoint)),
                      config_.fabric.framing.notification_size);
}

void Host::on_credit_request(ReceiverId id, const TransportHeader& header, Bytes trimmed_bytes) {
  Receiver& receiver = receivers_[id];
  receiver.credit.on_request({Bytes(header.data.allowed_bytes), Bytes(header.data.requested_bytes)},
                             trimmed_bytes);
  if (!receiver.credit.has_pending_request() || std::exchange(receiver.is_awaiting_grant, true)) return;
  const int nic_index = get_nic_index(receiver.endpoint);
  CreditScheduler& scheduler = credit_schedulers_[nic_index];
  scheduler.receivers.push_back({id.get_index(), receiver.endpoint.queue_pair_number});
  if (!std::exchange(scheduler.has_timer, true))
    timers_.push(std::max(now_, scheduler.next_grant_time), {Timer::Grant, 0, nic_index});
}

void Host::send_grant(int nic_index) {
  CreditScheduler& scheduler = credit_schedulers_[nic_index];
  const QueuePairHandle handle = scheduler.receivers.front();
  scheduler.receivers.pop_front();
  scheduler.next_grant_time = now_;
  if (Receiver& receiver = receivers_[ReceiverId(handle.slot)];
      receiver.endpoint.queue_pair_number == handle.queue_pair_number) {
    if (receiver.credit.has_pending_request()) {
      const Bytes granted_bytes =
          receiver.credit.grant_credit(config_.path_parameters.packet_size * network::kPacketsPerGrant);
      scheduler.next_grant_time =
          now_ + ports_[nic_index].serialization_rate.compute_serialization_time(granted_bytes.count()) /
                     network::kGrantRateFraction;
      TransportHeader& header = *context_->header_cache.acquire_header();
      header = TransportHeader();
      header.ack.received_bytes = receiver.credit.get_allowed_bytes().count();
      send_control_packet(
          receiver.endpoint,
          {.header = &header, .flow_label = static_cast<network::FlowLabel>(random_.generate_uint64())},
          PacketKind::Grant, get_ack_class(receiver.endpoint), config_.fabric.framing.ack_size);
    }
    receiver.is_awaiting_grant = receiver.credit.has_pending_request();
    if (receiver.is_awaiting_grant) scheduler.receivers.push_back(handle);
  }
  scheduler.has_timer = !scheduler.receivers.empty();
  if (scheduler.has_timer) timers_.push(scheduler.next_grant_time, {Timer::Grant, 0, nic_index});
}

}  // namespace fabricast::engine::packet
