// Base class of switches and hosts: ports, one queue per port and traffic class, and link-level flow control
// by PFC pause or by credit.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/prefetch.hpp"
#include "base/random.hpp"
#include "engine/packet/packet_engine_config.hpp"
#include "engine/packet/port_event_queue.hpp"
#include "engine/packet/worker_context.hpp"
#include "network/transport/serialization_rate.hpp"

namespace fabricast::engine::packet {

struct alignas(64) Port {
  Time free_time;
  network::SerializationRate serialization_rate;
  /// Per-byte delay before the peer can forward a packet: the full serialization time for store-and-forward;
  /// for cut-through, the excess over the serialization time on the peer's fastest link, which prevents
  /// underrun.
  network::SerializationRate forwarding_delay_per_byte;
  Duration link_delay;
  Duration frame_delay;
  std::int64_t sent_bytes = 0;
  /// Node index and port index of the device at the other end of the link.
  std::int32_t peer_node = 0;
  std::uint16_t peer_port = 0;
  network::ClassSet backlogged_classes = 0;
  network::ClassSet blocked_classes = 0;
  /// Traffic classes that consume credits on the port. A NIC accepts all packets and needs no credits.
  network::ClassSet credit_classes = 0;
  bool is_scheduled = false;
  /// True if the link ends at a NIC itself rather than at its internal switch.
  bool leads_to_nic = false;
  bool is_traced : 1 = false;
  /// True if the link is down or corrupts packets.
  bool is_faulty : 1 = false;
  bool is_degraded : 1 = false;
  /// True if the link leads from a fabric switch to a NIC or its internal switch.
  bool is_last_hop : 1 = false;
  network::LinkId link;

  network::ClassSet get_ready_classes() const {
    return static_cast<network::ClassSet>(backlogged_classes & ~blocked_classes);
  }
};

/// Egress queue and ingress state of one traffic class on one port.
struct alignas(64) PortClassQueue {
  std::int32_t head_slot = -1;
  std::int32_t tail_slot = -1;
  /// Queue depth in bytes, rounded up to a multiple of the buffer cell size.
  std::int64_t queued_bytes = 0;
  std::int64_t max_queued_bytes = 0;
  /// Integral of the queue depth over time, in byte-picoseconds.
  double depth_time_integral = 0;
  network::IngressState ingress;
  Time blocked_since;
  std::int32_t credit_count = 0;
};

class NetworkDevice {
 public:
  /// Allocates one queue per port for a traffic class that was just activated in the configuration.
  void add_class_queues();
  /// Appends the totals of each port that was active in a run that ended at `end_time`.
  void append_link_totals(Time end_time, std::vector<LinkTotals>& links) const;
  /// Copies the port's counters to `stats`. Defined in packet_telemetry.cpp.
  void read_port_stats(int port_index, Time end_time, LinkStats& stats) const;

  /// Copies the timing and fault state of `updated_port`. Call between windows.
  void update_port(int port_index, const Port& updated_port);

  std::span<const Port> get_ports() const { return ports_; }
  const PortClassQueue& get_queue(int port, int traffic_class) const {
    return queues_[get_queue_index(port, traffic_class)];
  }
  template <class Visitor>
  void for_each_queued_packet(const PortClassQueue& queue, Visitor visit) const {
    for (std::int32_t slot = queue.head_slot; slot >= 0; slot = next_slots_[slot]) visit(packet_slots_[slot]);
  }

 protected:
  NetworkDevice(const PacketEngineConfig& config, std::vector<Port> ports, Random random);

  std::size_t get_queue_index(int port, int traffic_class) const {
    return static_cast<std::size_t>(config_.queue_index_by_class[traffic_class]) * port_count_ +
           static_cast<std::size_t>(port);
  }
  PortClassQueue& get_queue(int port, int traffic_class) {
    return queues_[get_queue_index(port, traffic_class)];
  }

  void push_packet(PortClassQueue& queue, const Packet& packet) {
    if (first_free_slot_ < 0) add_queue_slot();
    const std::int32_t slot = std::exchange(first_free_slot_, next_slots_[first_free_slot_]);
    packet_slots_[slot] = packet;
    next_slots_[slot] = -1;
    (queue.head_slot < 0 ? queue.head_slot : next_slots_[queue.tail_slot]) = slot;
    queue.tail_slot = slot;
  }
  /// Removes the head packet of `queue`. The returned reference is valid until the next push_packet().
  Packet& pop_packet(PortClassQueue& queue) {
    const std::int32_t slot = std::exchange(queue.head_slot, next_slots_[queue.head_slot]);
    next_slots_[slot] = std::exchange(first_free_slot_, slot);
    prefetch_head_packet(queue);
    return packet_slots_[slot];
  }
  Packet& get_tail_packet(const PortClassQueue& queue) { return packet_slots_[queue.tail_slot]; }

  /// Marks `traffic_class` as having packets to send, and schedules the port.
  void mark_class_backlogged(int port_index, int traffic_class, Time now) {
    Port& port = ports_[port_index];
    const network::ClassSet bit = network::to_class_bit(traffic_class);
    if ((port.blocked_classes & port.credit_classes & ~port.backlogged_classes & bit) != 0)
      ++counters_[port_index].credit_stall_count;
    port.backlogged_classes |= bit;
    schedule_port(port_index, now);
  }
  /// Adds the port to `port_events_` if it has a class that is ready to send.
  void schedule_port(int port_index, Time now) {
    Port& port = ports_[port_index];
    if (port.is_scheduled || port.get_ready_classes() == 0) return;
    port.is_scheduled = true;
    port_events_.push(std::max(port.free_time, now), port_index);
  }

  struct ArbitrationResult {
    /// Selected traffic class, or -1 if the port cannot send.
    int traffic_class = -1;
    /// The arbiter to charge for the packet; null if no arbitration was needed.
    network::Arbiter* arbiter = nullptr;
  };
  /// Selects the traffic class that sends next. `port_index` must have just been popped from `port_events_`.
  ArbitrationResult select_traffic_class(int port_index, Time now) {
    Port& port = ports_[port_index];
    port.is_scheduled = false;
    if (port.get_ready_classes() == 0) return {};
    if (port.free_time > now) {  // the port is transmitting a pause frame
      schedule_port(port_index, now);
      return {};
    }
    if (const int uncontested_class = config_.arbiter.try_select_class_stateless(port.get_ready_classes());
        uncontested_class >= 0)
      return {uncontested_class};
    arbiters_.resize(port_count_);
    return {arbiters_[port_index].select_class(port.get_ready_classes(), config_.arbiter),
            &arbiters_[port_index]};
  }

  /// Starts transmitting `packet` on an idle port.
  void send_packet(int port_index, const Packet& packet, Time now, WorkerContext& context) {
    Port& port = ports_[port_index];
    port.free_time = now + port.serialization_rate.compute_serialization_time(packet.size);
    port.sent_bytes += packet.size;
    if (port.is_traced) trace_packet(port, packet, now, context);
    Time arrival_time =
        now + port.link_delay + port.forwarding_delay_per_byte.compute_serialization_time(packet.size);
    if (port.is_faulty || (port.leads_to_nic && packet.has_flag(Packet::FinalAck))) {
      arrival_time = traverse_link_slow_path(port_index, packet, arrival_time, context);
      if (arrival_time == Time::infinity()) return;
    }
    if ((port.credit_classes & network::to_class_bit(packet.traffic_class)) != 0)
      consume_credits(port_index, packet, now);
    Packet& outgoing_packet = context.outgoing_mailbox->allocate_packet(port.peer_node, arrival_time);
    outgoing_packet = packet;
    outgoing_packet.arrival_time = arrival_time;
    outgoing_packet.port = port.peer_port;
    outgoing_packet.hop_count = static_cast<std::uint8_t>(packet.hop_count + hop_count_increment_);
  }
  /// Prefetches the packet that each scheduled port will send first.
  void prefetch_queues() const {
    port_events_.for_each_port([&](int port_index) {
      const network::ClassSet ready_classes = ports_[port_index].get_ready_classes();
      if (ready_classes != 0) prefetch_head_packet(get_queue(port_index, std::countr_zero(ready_classes)));
    });
  }
  void prefetch_head_packet(const PortClassQueue& queue) const {
    if (queue.head_slot < 0) return;
    prefetch_object(packet_slots_[queue.head_slot]);
    prefetch_object(next_slots_[queue.head_slot]);
  }
  [[gnu::noinline]] void send_pause(int port_index, PacketKind frame_kind, int traffic_class, Time now,
                                    WorkerContext& context);
  /// Returns the credits of a packet that entered at `packet.port` and whose last byte leaves at
  /// `departure_time`.
  void return_credits(const Packet& packet, Time departure_time, WorkerContext& context) {
    const Port& port = ports_[packet.port];
    if (port.is_traced) trace_credit_return(port, packet, departure_time, context);
    context.outgoing_mailbox->post_packet(
        port.peer_node, {.arrival_time = departure_time + port.frame_delay,
                         .to = config_.count_credits(packet.size),
                         .port = port.peer_port,
                         .kind = PacketKind::Credit,
                         .traffic_class = static_cast<std::uint8_t>(config_.get_ingress_class(packet))});
  }
  void on_link_frame(const Packet& frame) {
    if (frame.kind == PacketKind::Credit) {
      std::int32_t& credits = get_queue(frame.port, frame.traffic_class).credit_count;
      credits += frame.to;
      if (credits < config_.min_send_credits) return;
      if ((ports_[frame.port].blocked_classes & network::to_class_bit(frame.traffic_class)) == 0) return;
    }
    if (frame.kind == PacketKind::Pause) ++counters_[frame.port].pause_count;
    set_class_blocked(frame.port, frame.traffic_class, frame.kind == PacketKind::Pause, frame.arrival_time);
  }
  [[gnu::noinline]] void set_class_blocked(int port_index, int traffic_class, bool is_blocked, Time now);

  struct PortCounters : LinkCounters {
    Duration blocked_time;
    /// End of transmission of the latest pause or resume frame.
    Time last_frame_end_time;
    /// `dropped_by_link` is true if the port sent into a failed link; `dropped_by_nic` is true if the
    /// destination NIC discarded its packets.
    bool dropped_by_link = false;
    bool dropped_by_nic = false;
  };

  const PacketEngineConfig& config_;
  std::vector<Port> ports_;
  std::vector<PortCounters> counters_;
  PortEventQueue port_events_;
  Random random_;
  /// Amount added to each sent packet's hop count: 1 for a fabric switch, and 0 otherwise.
  std::uint8_t hop_count_increment_ = 0;

 private:
  [[gnu::cold, gnu::noinline]] void add_queue_slot();
  void consume_credits(int port_index, const Packet& packet, Time now) {
    std::int32_t& credits = get_queue(port_index, packet.traffic_class).credit_count;
    credits -= config_.count_credits(packet.size);
    if (credits < config_.min_send_credits) set_class_blocked(port_index, packet.traffic_class, true, now);
  }
  [[gnu::noinline]] Time traverse_link_slow_path(int port_index, const Packet& packet, Time arrival_time,
                                                 WorkerContext& context);
  [[gnu::cold, gnu::noinline]] void trace_packet(const Port& port, const Packet& packet, Time now,
                                                 WorkerContext& context) const;
  [[gnu::cold, gnu::noinline]] void trace_credit_return(const Port& port, const Packet& packet, Time now,
                                                        WorkerContext& context) const;
  void record_queueing_delay(const Port& port, const Packet& packet, Time now, WorkerContext& context) const;

  std::size_t port_count_;
  std::vector<PortClassQueue> queues_;
  std::vector<Packet> packet_slots_;
  std::vector<std::int32_t> next_slots_;
  std::int32_t first_free_slot_ = -1;
  std::vector<network::Arbiter> arbiters_;
};

}  // namespace fabricast::engine::packet
