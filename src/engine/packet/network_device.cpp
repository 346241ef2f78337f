#include "engine/packet/network_device.hpp"

#include <algorithm>

namespace fabricast::engine::packet {
namespace {

/// Minimum Ethernet frame size, including the preamble and inter-frame gap.
constexpr std::uint16_t kPauseFrameBytes = 84;

}  // namespace

NetworkDevice::NetworkDevice(const PacketEngineConfig& config, std::vector<Port> ports, Random random)
    : config_(config),
      ports_(std::move(ports)),
      counters_(ports_.size()),
      port_events_(static_cast<int>(ports_.size())),
      random_(random),
      port_count_(ports_.size()) {}

void NetworkDevice::update_port(int port_index, const Port& updated_port) {
  ports_[port_index].serialization_rate = updated_port.serialization_rate;
  ports_[port_index].forwarding_delay_per_byte = updated_port.forwarding_delay_per_byte;
  ports_[port_index].is_faulty = updated_port.is_faulty;
  ports_[port_index].is_degraded = updated_port.is_degraded;
}

void NetworkDevice::add_class_queues() {
  queues_.reserve(queues_.size() + port_count_);
  for (const Port& port : ports_)
    queues_.push_back(
        {.credit_count = port.credit_classes != 0 ? config_.compute_initial_credits(port.link) : 0});
}

void NetworkDevice::add_queue_slot() {
  first_free_slot_ = static_cast<std::int32_t>(packet_slots_.size());
  packet_slots_.emplace_back();
  next_slots_.push_back(-1);
}

void NetworkDevice::set_class_blocked(int port_index, int traffic_class, bool is_blocked, Time now) {
  Port& port = ports_[port_index];
  const network::ClassSet bit = network::to_class_bit(traffic_class);
  if (((port.blocked_classes & bit) != 0) == is_blocked) return;
  port.blocked_classes ^= bit;
  Time& blocked_since = get_queue(port_index, traffic_class).blocked_since;
  if (is_blocked) {
    blocked_since = now;
    if ((port.credit_classes & port.backlogged_classes & bit) != 0)
      ++counters_[port_index].credit_stall_count;
  } else {
    counters_[port_index].blocked_time += now - blocked_since;
    schedule_port(port_index, now);
  }
}

/// Sends a Pause or Resume frame (`frame_kind`) after the packet in transmission. A pause lasts until a
/// resume, as if it were refreshed before expiry.
void NetworkDevice::send_pause(int port_index, PacketKind frame_kind, int traffic_class, Time now,
                               WorkerContext& context) {
  Port& port = ports_[port_index];
  Packet frame{.size = kPauseFrameBytes,
               .port = port.peer_port,
               .kind = frame_kind,
               .traffic_class = static_cast<std::uint8_t>(traffic_class)};
  // Link-level retry can extend `port.free_time` by more than one packet time, so cap the frame's wait at the
  // serialization time of `max_packet_size`.
  Time& last_frame_end_time = counters_[port_index].last_frame_end_time;
  const Time packet_end_time =
      std::min(port.free_time,
               now + port.serialization_rate.compute_serialization_time(config_.max_packet_size.count()));
  const Time start = std::max({now, packet_end_time, last_frame_end_time});
  if (port.is_traced) trace_packet(port, frame, start, context);
  last_frame_end_time = start + port.serialization_rate.compute_serialization_time(frame.size);
  port.free_time =
      std::max(now, port.free_time) + port.serialization_rate.compute_serialization_time(frame.size);
  port.sent_bytes += frame.size;
  frame.arrival_time = last_frame_end_time + port.frame_delay;
  context.outgoing_mailbox->post_packet(port.peer_node, frame);
}

/// Returns the packet's arrival time, or Time::infinity() if it is lost. `network.loss` is a per-path rate,
/// so it is applied on the last link. A packet that passes that link is certain to arrive, which makes a
/// flow's completion known one window in advance.
Time NetworkDevice::traverse_link_slow_path(int port_index, const Packet& packet, Time arrival_time,
                                            WorkerContext& context) {
  Port& port = ports_[port_index];
  const LinkState state = config_.context.network_state != nullptr
                              ? config_.context.network_state->get_link_state(port.link)
                              : LinkState();
  const bool can_be_lost = port.is_faulty && !packet.is_reduction();
  if (can_be_lost && state.is_down) {
    (state.has_pause_storm ? counters_[port_index].dropped_by_nic : counters_[port_index].dropped_by_link) =
        true;
    ++counters_[port_index].drop_count;
    context.header_cache.release_header(packet.header);
    return Time::infinity();
  }
  const double loss_rate = can_be_lost ? 1 - (1 - (port.is_last_hop ? config_.context.loss_rate : 0)) *
                                                 (1 - state.compute_loss_rate(Bytes(packet.size)))
                                       : 0;
  while (loss_rate > 0 && random_.sample_uniform() < loss_rate) {
    ++counters_[port_index].corrupted_packet_count;
    if (!config_.fabric.switch_settings.link_retry) {
      ++counters_[port_index].drop_count;
      context.header_cache.release_header(packet.header);
      return Time::infinity();
    }
    // The link retransmits from the corrupted packet once the error is reported, which costs one link round
    // trip.
    const Duration retry_delay =
        port.frame_delay * 2 + port.serialization_rate.compute_serialization_time(packet.size);
    ++counters_[port_index].link_retry_count;
    port.free_time = port.free_time + retry_delay;
    arrival_time = arrival_time + retry_delay;
  }
  if (port.leads_to_nic && packet.has_flag(Packet::FinalAck))
    context.completions.push_back(
        {arrival_time, packet.header->channel_index, packet.header->queue_pair_number});
  return arrival_time;
}

void NetworkDevice::trace_packet(const Port& port, const Packet& packet, Time now,
                                 WorkerContext& context) const {
  if (!config_.traced_nic_pairs.empty()) return record_queueing_delay(port, packet, now, context);
  PacketRecord& record = context.packet_records.emplace_back(
      PacketRecord{now, port.link, packet.kind, packet.traffic_class, Bytes(packet.size)});
  if (packet.is_link_level()) return;
  const TransportHeader& header = *packet.header;
  record.from = header.from;
  if (packet.kind != PacketKind::ReduceUp && (packet.kind != PacketKind::ReduceDown || port.leads_to_nic))
    record.to = network::NicId(packet.to);
  record.queue_pair_number = header.queue_pair_number;
  record.flow_label = packet.flow_label;
  record.hop_count = packet.hop_count + hop_count_increment_;
  record.psn = header.psn;
  if (packet.kind == PacketKind::Ack) record.expected_psn = header.ack.expected_psn;
  if (packet.kind == PacketKind::Data || packet.is_reduction()) {
    record.payload_size = Bytes(header.payload_bytes);
    record.message_size = Bytes(header.data.message_bytes);
  }
  record.is_first_in_message = packet.has_flag(Packet::FirstInMessage);
  record.is_last_in_message = packet.has_flag(Packet::LastInMessage);
  record.ack_requested = packet.has_flag(Packet::AckRequested);
  record.is_ecn_marked = packet.has_flag(Packet::EcnMarked);
  record.reports_gap = packet.has_flag(Packet::SequenceGap);
}

void NetworkDevice::trace_credit_return(const Port& port, const Packet& packet, Time now,
                                        WorkerContext& context) const {
  if (!config_.traced_nic_pairs.empty()) return;
  context.packet_records.push_back(
      {now, port.link, PacketKind::Credit, static_cast<std::uint8_t>(config_.get_ingress_class(packet)),
       Bytes(), config_.count_credits(packet.size),
       config_.compute_initial_credits(config_.context.topology.get_link(port.link).reverse)});
}

void NetworkDevice::append_link_totals(Time end_time, std::vector<LinkTotals>& links) const {
  const double run_duration = std::max(end_time.get_elapsed().to_double(), 1.0);
  for (std::size_t port_index = 0; port_index < port_count_; ++port_index) {
    const Port& port = ports_[port_index];
    const LinkCounters& counters = counters_[port_index];
    const network::Topology& topology = config_.context.topology;
    const bool is_nic_internal = std::max(topology.get_link(port.link).from,
                                          topology.get_link(port.link).to) < topology.get_first_switch();
    if (is_nic_internal || (port.sent_bytes == 0 && counters == LinkCounters())) continue;
    LinkTotals totals{counters, port.link, Bytes(port.sent_bytes)};
    totals.utilization =
        std::min(1.0, (totals.sent_bytes / config_.context.topology.get_link(port.link).rate).to_double() /
                          run_duration);
    totals.blocked_time = counters_[port_index].blocked_time;
    for (std::size_t queue_index = port_index; queue_index < queues_.size(); queue_index += port_count_) {
      totals.max_queue_depth = std::max(totals.max_queue_depth, Bytes(queues_[queue_index].max_queued_bytes));
      totals.mean_queue_depth += Bytes::from_double(queues_[queue_index].depth_time_integral / run_duration);
    }
    links.push_back(totals);
  }
}

}  // namespace fabricast::engine::packet
