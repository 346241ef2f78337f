#include "engine/packet/host.hpp"

#include <algorithm>

namespace fabricast::engine::packet {

Host::Host(const PacketEngineConfig& config, network::NicId first_nic, std::vector<Port> ports)
    : NetworkDevice(config, std::move(ports), Random(config.context.seed, "host", first_nic.get_index())),
      first_nic_(first_nic),
      credit_schedulers_(config.path_parameters.receiver_credits ? ports_.size() : 0),
      next_message_times_(ports_.size()),
      proxy_(*this) {}

void Host::add_class_queues() {
  NetworkDevice::add_class_queues();
  sender_queues_.resize(sender_queues_.size() + ports_.size());
}

void Host::schedule_send(Time time, SenderId id, Bytes size) {
  senders_[id].credit.add_speculative_credit(get_speculative_credit());
  senders_[id].reliable_sender.post_message({size}, config_.reliability);
  timers_.push(time, {Timer::Start, senders_[id].endpoint.queue_pair_number, id.get_index()});
}

void Host::schedule_close(Time time, SenderId id) {
  timers_.push(time, {Timer::CloseSender, senders_[id].endpoint.queue_pair_number, id.get_index()});
}

void Host::schedule_close(Time time, ReceiverId id) {
  timers_.push(time, {Timer::CloseReceiver, receivers_[id].endpoint.queue_pair_number, id.get_index()});
}

[[gnu::noinline]] Time Host::run_window(Time window_end, WorkerContext& context) {
  constexpr std::size_t kPrefetchDistance = 3;
  context_ = &context;
  const ArrivalSorter& arrivals = context.arrival_sorter;
  for (std::size_t i = 0; i < arrivals.size(); ++i) __builtin_prefetch(arrivals[i].header);
  for (std::size_t i = 0; i < std::min(arrivals.size(), kPrefetchDistance); ++i)
    prefetch_endpoint(arrivals[i]);
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    if (i + kPrefetchDistance < arrivals.size()) prefetch_endpoint(arrivals[i + kPrefetchDistance]);
    const Packet& packet = arrivals[i];
    process_events_until(packet.arrival_time + Duration(1));
    now_ = packet.arrival_time;
    if (packet.kind == PacketKind::Data) {
      on_data(packet);
    } else if (packet.is_link_level()) {
      on_link_frame(packet);
    } else if (packet.kind == PacketKind::Trimmed) {
      on_trimmed(packet);
    } else if (packet.kind == PacketKind::ReduceDown) {
      deliver_payload(packet);
      context.header_cache.release_header(packet.header);
    } else {
      on_feedback(packet);
    }
  }
  process_events_until(window_end);
  return std::min(port_events_.get_next_time(), timers_.get_next_time());
}

void Host::prefetch_endpoint(const Packet& packet) const {
  if (packet.kind == PacketKind::Data)
    prefetch_object(receivers_[ReceiverId(packet.header->destination_slot)]);
  if (packet.kind == PacketKind::Ack) prefetch_object(senders_[SenderId(packet.header->destination_slot)]);
}

void Host::process_events_until(Time end_time) {
  for (;;) {
    const Time timer_time = timers_.get_next_time();
    const Time departure_time = port_events_.get_next_time();
    if (std::min(timer_time, departure_time) >= end_time) return;
    now_ = std::min(timer_time, departure_time);
    timer_time <= departure_time ? on_timer(timers_.pop()) : send_next_packet(port_events_.pop());
  }
}

void Host::on_timer(const Timer& timer) {
  if (timer.kind == Timer::Proxy) return proxy_.on_timer(timer.timer_id, now_);
  if (timer.kind == Timer::Grant) return send_grant(timer.slot);
  if (timer.kind == Timer::CloseReceiver) {
    receivers_[ReceiverId(timer.slot)] = Receiver();
    return receivers_.release_slot(ReceiverId(timer.slot));
  }
  const SenderId id(timer.slot);
  Sender& sender = senders_[id];
  if (sender.endpoint.queue_pair_number != timer.timer_id) return;
  if (timer.kind == Timer::Timeout) return on_timeout(id);
  if (timer.kind == Timer::CloseSender) {
    sender = Sender();
    return senders_.release_slot(id);
  }
  if (timer.kind == Timer::Pacing) sender.has_pacing_timer = false;
  if (timer.kind == Timer::ReservedStart) sender.is_queued = false;
  enqueue_sender(id);
}

/// Within a class, control packets go first; senders are then served round-robin, one packet each.
[[gnu::flatten, gnu::noinline]] void Host::send_next_packet(int nic_index) {
  const ArbitrationResult arbitration = select_traffic_class(nic_index, now_);
  if (arbitration.traffic_class < 0) return;
  PortClassQueue& control_queue = get_queue(nic_index, arbitration.traffic_class);
  RingBuffer<QueuePairHandle>& sender_queue =
      sender_queues_[get_queue_index(nic_index, arbitration.traffic_class)];
  ports_[nic_index].is_scheduled = true;  // prevents rescheduling until the port's free time is known
  int size = 0;
  if (control_queue.head_slot >= 0) {
    const Packet& packet = pop_packet(control_queue);
    size = packet.size;
    send_packet(nic_index, packet, now_, *context_);
  }
  while (size == 0 && !sender_queue.empty()) {
    const QueuePairHandle handle = sender_queue.front();
    sender_queue.pop_front();
    const SenderId id(handle.slot);
    if (senders_[id].endpoint.queue_pair_number != handle.queue_pair_number) continue;
    senders_[id].is_queued = false;
    if (!can_send(id, now_) || (now_ < next_message_times_[nic_index] && reserve_message_start(id))) continue;
    size = send_data_packet(id);
    enqueue_sender(id);
  }
  // Prefetch the next two senders, which other queue pairs may have evicted from the cache: the Sender object
  // of the second, and the congestion state and next segment of the first.
  if (sender_queue.size() > 2) {
    prefetch_object(senders_[SenderId(sender_queue[1].slot)]);
    const Sender& next_sender = senders_[SenderId(sender_queue.front().slot)];
    if (next_sender.congestion_state) prefetch_object(*next_sender.congestion_state);
    next_sender.reliable_sender.prefetch_next_segment();
  }
  if (arbitration.arbiter != nullptr)
    arbitration.arbiter->charge_bytes(arbitration.traffic_class, size, config_.arbiter);
  if (control_queue.head_slot < 0 && sender_queue.empty())
    ports_[nic_index].backlogged_classes ^= network::to_class_bit(arbitration.traffic_class);
  ports_[nic_index].is_scheduled = false;
  schedule_port(nic_index, now_);
}

void Host::send_control_packet(const QueuePairEndpoint& endpoint, const Packet& trigger_packet,
                               PacketKind kind, int traffic_class, Bytes size) {
  trigger_packet.header->queue_pair_number = endpoint.queue_pair_number;
  trigger_packet.header->destination_slot = endpoint.peer_slot;
  trigger_packet.header->from = endpoint.local_nic;
  const Packet packet{.header = trigger_packet.header,
                      .to = endpoint.peer_nic.get_index(),
                      .flow_label = trigger_packet.flow_label,
                      .size = static_cast<std::uint16_t>(size.count()),
                      .kind = kind,
                      .traffic_class = static_cast<std::uint8_t>(traffic_class),
                      .flags = trigger_packet.flags};
  const int nic_index = get_nic_index(endpoint);
  const Port& port = ports_[nic_index];
  if (port.free_time <= now_ && !port.is_scheduled &&
      (port.blocked_classes & network::to_class_bit(traffic_class)) == 0)
    return send_packet(nic_index, packet, now_, *context_);
  push_packet(get_queue(nic_index, traffic_class), packet);
  mark_class_backlogged(nic_index, traffic_class, now_);
}

void Host::post_message(std::int32_t sender_slot, const network::Message& message, float gap_factor) {
  const SenderId id(sender_slot);
  Sender& sender = senders_[id];
  if (sender.reliable_sender.is_fully_acknowledged())
    sender.credit.add_speculative_credit(get_speculative_credit());
  sender.packet_interval_factor = gap_factor;
  sender.reliable_sender.post_message(message, config_.reliability);
  enqueue_sender(id);
}

void Host::set_proxy_timer(Time time, std::uint32_t identity) {
  timers_.push(time, {Timer::Proxy, identity});
}

void Host::report_completion(Time time, std::int32_t transfer) {
  context_->completions.push_back({time, transfer});
}

}  // namespace fabricast::engine::packet
