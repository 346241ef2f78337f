// The PFC watchdog: a queue that stays paused is flushed and then ignores pauses for one timeout period. This
// breaks a deadlock or a pause storm at the cost of packet loss. Real watchdogs poll, and so fire up to one
// period later.
#include <algorithm>

#include "engine/packet/switch.hpp"

namespace fabricast::engine::packet {

void Switch::on_pause_with_watchdog(const Packet& frame) {
  const bool is_pause = frame.kind == PacketKind::Pause;
  const std::size_t index = get_queue_index(frame.port, frame.traffic_class);
  if (index < watchdog_states_.size() &&
      (frame.arrival_time < watchdog_states_[index].ignore_end_time ||
       (watchdog_states_[index].has_ignored_pause && ports_[frame.port].is_last_hop))) {
    watchdog_states_[index].has_ignored_pause = is_pause;
    return;
  }
  on_link_frame(frame);
  if (is_pause)
    watchdog_deadline_ = std::min(watchdog_deadline_,
                                  frame.arrival_time + *config_.fabric.switch_settings.pfc_watchdog_timeout);
}

void Switch::on_pause_storm(int port, int traffic_class, bool is_start, Time now) {
  const Packet frame{.arrival_time = now,
                     .port = static_cast<std::uint16_t>(port),
                     .kind = is_start ? PacketKind::Pause : PacketKind::Resume,
                     .traffic_class = static_cast<std::uint8_t>(traffic_class)};
  config_.fabric.switch_settings.pfc_watchdog_timeout ? on_pause_with_watchdog(frame) : on_link_frame(frame);
}

void Switch::run_watchdog(Time now, WorkerContext& context) {
  watchdog_deadline_ = Time::infinity();
  for (int traffic_class = 0; traffic_class < kTrafficClassCount; ++traffic_class) {
    if (config_.queue_index_by_class[traffic_class] < 0) continue;
    for (int egress_port = 0; egress_port < std::ssize(ports_); ++egress_port)
      watchdog_deadline_ =
          std::min(watchdog_deadline_, check_paused_queue(egress_port, traffic_class, now, context));
  }
}

Time Switch::check_paused_queue(int egress_port, int traffic_class, Time now, WorkerContext& context) {
  const Duration watchdog_timeout = *config_.fabric.switch_settings.pfc_watchdog_timeout;
  const std::size_t index = get_queue_index(egress_port, traffic_class);
  watchdog_states_.resize(std::max(watchdog_states_.size(), index + 1));
  PfcWatchdogState& state = watchdog_states_[index];
  if (state.ignore_end_time > now) return state.ignore_end_time;
  // A pause from a NIC cannot be part of a cycle, so it stays ignored until it ends.
  if (state.has_ignored_pause && ports_[egress_port].is_last_hop) return Time::infinity();
  if (std::exchange(state.has_ignored_pause, false)) set_class_blocked(egress_port, traffic_class, true, now);
  if ((ports_[egress_port].blocked_classes & network::to_class_bit(traffic_class)) == 0)
    return Time::infinity();
  if (ports_[egress_port].credit_classes != 0) return Time::infinity();
  PortClassQueue& queue = get_queue(egress_port, traffic_class);
  if (queue.blocked_since + watchdog_timeout > now) return queue.blocked_since + watchdog_timeout;

  ++counters_[egress_port].watchdog_flush_count;
  // Reduction packets are never dropped; ReductionTreeFaultTracker adds their retransmission time.
  std::vector<Packet> reduction_packets;
  while (queue.head_slot >= 0) {
    const Packet& packet = pop_packet(queue);
    if (packet.is_reduction()) {
      reduction_packets.push_back(packet);
      continue;
    }
    release_buffer(egress_port, queue, packet, now, context);
    if ((credit_classes_ & network::to_class_bit(traffic_class)) != 0 && packet.port != Packet::kNoPort)
      return_credits(packet, now, context);
    drop_packet(egress_port, packet, context);
  }
  for (const Packet& packet : reduction_packets) push_packet(queue, packet);
  if (reduction_packets.empty())
    ports_[egress_port].backlogged_classes &=
        static_cast<network::ClassSet>(~network::to_class_bit(traffic_class));
  set_class_blocked(egress_port, traffic_class, false, now);
  state = {now + watchdog_timeout, true};
  return state.ignore_end_time;
}

}  // namespace fabricast::engine::packet
