#include "engine/packet/switch.hpp"

#include <algorithm>

namespace fabricast::engine::packet {
namespace {

/// SAI's default sampling period for port load (saiarsprofile.h).
constexpr Duration kLoadSamplePeriod = microseconds(16);
/// Number of flowlet table entries (assumed). Flows that hash to the same entry are rerouted together.
constexpr int kFlowletTableSize = 1 << 13;

}  // namespace

Switch::Switch(const PacketEngineConfig& config, network::NodeId node, std::vector<Port> ports)
    : NetworkDevice(config, std::move(ports), Random(config.context.seed, "switch", node.get_index())),
      node_(node),
      first_link_index_(config.context.topology.get_node(node).links.first.get_index()),
      load_balancing_(config.fabric.load_balancing),
      clos_routes_(dynamic_cast<const network::ClosRoutes*>(&config.context.routes)),
      lossless_classes_(config.lossless_classes),
      credit_classes_(config.credit_classes),
      pause_classes_(config.pause_classes),
      is_nic_switch_(config.context.topology.is_nic_internal_switch(node)) {
  if (is_nic_switch_) {
    lossless_classes_ = credit_classes_ = network::kAllClasses;
    pause_classes_ = 0;
    return;
  }
  hop_count_increment_ = 1;
  if (config.tracks_blocking_ports) blocking_port_estimators_.resize(ports_.size());
  if (config.pause_classes == 0) return;
  for (const Port& port : ports_)
    headroom_by_port_.push_back(config.compute_headroom(config.context.topology.get_link(port.link).reverse));
}

[[gnu::flatten, gnu::noinline]] Time Switch::run_window(Time window_end, WorkerContext& context) {
  const ArrivalSorter& arrivals = context.arrival_sorter;
  if (arrivals.size() > 2) prefetch_queues();
  for (std::size_t i = 0;; ++i) {
    const bool has_arrival = i < arrivals.size();
    process_events_until(has_arrival ? arrivals[i].arrival_time + Duration(1) : window_end, context);
    if (!has_arrival) return std::min(port_events_.get_next_time(), watchdog_deadline_);
    on_packet_arrival(arrivals[i], context);
  }
}

void Switch::process_events_until(Time end_time, WorkerContext& context) {
  for (;;) {
    const Time now = port_events_.get_next_time();
    if (watchdog_deadline_ < end_time && watchdog_deadline_ <= now) [[unlikely]] {
      run_watchdog(watchdog_deadline_, context);
    } else if (now < end_time) {
      send_next_packet(port_events_.pop(), now, context);
    } else {
      return;
    }
  }
}

void Switch::on_packet_arrival(Packet& packet, WorkerContext& context) {
  if (packet.kind < PacketKind::ReduceUp) {
    clos_routes_ != nullptr ? forward_packet(route_clos_packet(packet), packet, context)
                            : route_and_forward_packet(packet, context);
  } else if (!packet.is_link_level()) {
    reduce_packet(packet, context);
  } else if (packet.kind != PacketKind::Credit && config_.fabric.switch_settings.pfc_watchdog_timeout &&
             !is_nic_switch_) {
    on_pause_with_watchdog(packet);
  } else {
    on_link_frame(packet);
  }
}

int Switch::route_clos_packet(const Packet& packet) {
  return select_egress_port(clos_routes_->get_next_hops(node_, network::NicId(packet.to)), packet);
}

[[gnu::noinline]] void Switch::route_and_forward_packet(Packet& packet, WorkerContext& context) {
  const network::Routes& routes = config_.context.routes;
  const network::NextHopSet next_hops = routes.get_next_hops(node_, network::NicId(packet.to));
  if (is_nic_switch_ && packet.port != 0) packet.port = Packet::kNoPort;
  packet.flags &= static_cast<std::uint8_t>(~Packet::ChangedLane);
  if (next_hops.count == 0) {
    if ((credit_classes_ & network::to_class_bit(packet.traffic_class)) != 0 &&
        packet.port != Packet::kNoPort)
      return_credits(packet, packet.arrival_time, context);
    return drop_packet(packet.port != Packet::kNoPort ? packet.port : 0, packet, context);
  }
  int egress_port =
      is_nic_switch_ ? select_nic_port(next_hops, packet) : select_egress_port(next_hops, packet);
  if (load_balancing_ == LoadBalancing::Adaptive && packet.kind == PacketKind::Data && !is_nic_switch_ &&
      packet.hop_count == routes.get_detour_hop())
    egress_port = select_ugal_port(egress_port, packet);
  if (config_.second_lane_classes != 0) select_virtual_lane(egress_port, packet);
  forward_packet(egress_port, packet, context);
}

int Switch::select_nic_port(const network::NextHopSet& next_hops, const Packet& packet) {
  if (load_balancing_ == LoadBalancing::Adaptive && packet.kind == PacketKind::Data && next_hops.count > 1) {
    int best = get_port_index(next_hops[0]);
    const auto get_backlog = [&](int port) {
      return std::pair(get_queue_depth(port, packet.traffic_class), ports_[port].free_time);
    };
    for (int i = 1; i < next_hops.count; ++i) {
      if (get_backlog(get_port_index(next_hops[i])) < get_backlog(best)) best = get_port_index(next_hops[i]);
    }
    return best;
  }
  return get_port_index(network::select_nic_port_link(next_hops, packet.flow_label));
}

/// UGAL (Singh, 2005) with local queue depths: a detour is about twice as long, so it is selected only if 2 x
/// its queue depth + `bias` is below the depth of `minimal_port`. The `bias` of one
/// `adaptive_queue_granularity` is an assumption.
int Switch::select_ugal_port(int minimal_port, const Packet& packet) {
  const std::int64_t bias = config_.fabric.switch_settings.adaptive_queue_granularity.count();
  const std::int64_t queued_bytes = get_queue_depth(minimal_port, packet.traffic_class);
  if (queued_bytes <= bias) return minimal_port;
  const network::NextHopSet detours = config_.context.routes.get_detours(node_, network::NicId(packet.to));
  if (detours.count == 0) return minimal_port;
  const int detour_port = select_least_queued_port(detours, packet.traffic_class);
  return 2 * get_queue_depth(detour_port, packet.traffic_class) + bias < queued_bytes ? detour_port
                                                                                      : minimal_port;
}

void Switch::select_virtual_lane(int egress_port, Packet& packet) const {
  const network::ClassSet bit = network::to_class_bit(packet.traffic_class);
  if (((config_.first_lane_classes | config_.second_lane_classes) & bit) == 0) return;
  const bool needs_second_lane =
      config_.context.routes.uses_second_virtual_lane(ports_[egress_port].link, network::NicId(packet.to));
  if (needs_second_lane == ((config_.second_lane_classes & bit) != 0)) return;
  packet.traffic_class = config_.paired_class[packet.traffic_class];
  packet.set_flag(Packet::ChangedLane);
}

int Switch::select_egress_port(const network::NextHopSet& next_hops, const Packet& packet) {
  const network::NicId to(packet.to);
  if (next_hops.count == 1) return get_port_index(next_hops[0]);
  if (load_balancing_ == LoadBalancing::Static)
    return get_port_index(clos_routes_ != nullptr ? clos_routes_->get_static_next_hop(node_, to)
                                                  : config_.context.routes.get_static_next_hop(node_, to));
  // Only data packets use adaptive or flowlet routing. ACKs use ECMP, so they stay in order and do not enter
  // `flowlets_`.
  if (load_balancing_ == LoadBalancing::Adaptive && packet.kind == PacketKind::Data)
    return select_least_queued_port(next_hops, packet.traffic_class);
  if (load_balancing_ == LoadBalancing::Flowlet && packet.kind == PacketKind::Data)
    return select_flowlet_port(next_hops, packet);
  return get_port_index(network::select_ecmp_next_hop(next_hops, packet.flow_label, node_));
}

/// Approximates the vendors' unpublished algorithms: from a random index in `next_hops`, selects the first
/// port with the lowest queue depth, quantized to `adaptive_queue_granularity`. Exact depths would keep
/// steady flows on fixed ports, which causes collisions downstream.
int Switch::select_least_queued_port(const network::NextHopSet& next_hops, int traffic_class) {
  const std::int64_t level_size = config_.fabric.switch_settings.adaptive_queue_granularity.count();
  int index = random_.sample_index(next_hops.count);
  int best = get_port_index(next_hops[index]);
  if (get_queue_depth(best, traffic_class) < level_size) return best;
  std::int64_t level_floor = get_queue_depth(best, traffic_class) / level_size * level_size;
  for (int checked_count = 1; checked_count < next_hops.count; ++checked_count) {
    if (++index == next_hops.count) index = 0;
    const int port = get_port_index(next_hops[index]);
    const std::int64_t queued_bytes = get_queue_depth(port, traffic_class);
    if (queued_bytes >= level_floor) continue;
    if (queued_bytes < level_size) return port;
    best = port;
    level_floor = queued_bytes / level_size * level_size;
  }
  return best;
}

/// Returns the port of the packet's flowlet. After an idle time above `flowlet_gap`, selects the port with
/// the lowest sum of queued bytes and bytes sent since the previous load sample.
[[gnu::noinline]] int Switch::select_flowlet_port(const network::NextHopSet& next_hops,
                                                  const Packet& packet) {
  flowlets_.resize(kFlowletTableSize);
  load_samples_.resize(ports_.size());
  if (packet.arrival_time - last_sample_time_ > kLoadSamplePeriod) {
    const bool is_recent = packet.arrival_time - last_sample_time_ < kLoadSamplePeriod * 2;
    for (std::size_t port = 0; port < ports_.size(); ++port)
      load_samples_[port] = {is_recent ? load_samples_[port].second : ports_[port].sent_bytes,
                             ports_[port].sent_bytes};
    last_sample_time_ = packet.arrival_time;
  }
  Flowlet& flowlet =
      flowlets_[network::compute_ecmp_index(packet.flow_label, network::NodeId(0), kFlowletTableSize)];
  if (flowlet.last_packet_time == Time::infinity() ||
      packet.arrival_time - flowlet.last_packet_time > config_.fabric.flowlet_gap) {
    const auto get_load = [&](int next_hop_index) {
      const int port = get_port_index(next_hops[next_hop_index]);
      return ports_[port].sent_bytes - load_samples_[port].first +
             get_queue(port, packet.traffic_class).queued_bytes;
    };
    const int start = network::compute_ecmp_index(packet.flow_label, node_, next_hops.count);
    int best = start;
    for (int i = 1; i < next_hops.count; ++i) {
      if (const int other = (start + i) % next_hops.count; get_load(other) < get_load(best)) best = other;
    }
    flowlet.next_hop_index = best;
  }
  flowlet.last_packet_time = packet.arrival_time;
  return get_port_index(next_hops[static_cast<int>(flowlet.next_hop_index % next_hops.count)]);
}

void Switch::forward_packet(int egress_port, Packet& packet, WorkerContext& context) {
  const Time now = packet.arrival_time;
  const Port& port = ports_[egress_port];
  const network::ClassSet bit = network::to_class_bit(packet.traffic_class);
  if (port.free_time <= now && !port.is_scheduled && (port.blocked_classes & bit) == 0)
    return transmit_packet(egress_port, packet, now, context);

  PortClassQueue& queue = get_queue(egress_port, packet.traffic_class);
  const int cell_bytes = config_.buffer.round_up_to_cells(packet.size);
  if ((lossless_classes_ & bit) == 0) {
    // As in uet-htsim, `strict_classes`, which carry ACKs and trimmed packets, get twice the queue limit.
    const std::int64_t queue_limit =
        buffer_.get_queue_limit(config_.buffer) * ((config_.arbiter.strict_classes & bit) != 0 ? 2 : 1);
    if (scale_queue_depth(port, queue.queued_bytes) + cell_bytes > queue_limit &&
        packet.port != Packet::kNoPort)
      return on_queue_overflow(egress_port, packet, context);
    buffer_.adjust_lossy_usage(cell_bytes);
  } else if ((pause_classes_ & bit) != 0 && packet.port != Packet::kNoPort) {
    using Admission = network::SharedBuffer::Admission;
    const Admission admission =
        buffer_.admit_packet(get_queue(packet.port, config_.get_ingress_class(packet)).ingress, cell_bytes,
                             headroom_by_port_[packet.port], config_.buffer);
    if (admission == Admission::Dropped) {
      ++counters_[egress_port].headroom_drop_count;
      return drop_packet(egress_port, packet, context);
    }
    if (admission == Admission::StoredAndPause)
      send_pause(packet.port, PacketKind::Pause, config_.get_ingress_class(packet), now, context);
  }
  enqueue_packet(egress_port, queue, packet, now);
}

void Switch::enqueue_packet(int egress_port, PortClassQueue& queue, const Packet& packet, Time now) {
  push_packet(queue, packet);
  queue.queued_bytes += config_.buffer.round_up_to_cells(packet.size);
  queue.max_queued_bytes = std::max(queue.max_queued_bytes, queue.queued_bytes);
  mark_class_backlogged(egress_port, packet.traffic_class, now);
}

[[gnu::noinline]] void Switch::on_queue_overflow(int egress_port, Packet& packet, WorkerContext& context) {
  if (!config_.fabric.switch_settings.trimming || packet.kind != PacketKind::Data)
    return drop_packet(egress_port, packet, context);
  // Trim the tail packet or the arriving packet with equal probability, so that no sender is trimmed
  // systematically.
  const Time now = packet.arrival_time;
  if (const PortClassQueue& queue = get_queue(egress_port, packet.traffic_class);
      queue.head_slot >= 0 && random_.sample_index(2) == 0) {
    Packet& tail_packet = get_tail_packet(queue);
    if (tail_packet.kind == PacketKind::Data && tail_packet.size == packet.size)
      std::swap(tail_packet, packet);
  }
  ++counters_[egress_port].trim_count;
  packet.arrival_time = now;
  packet.kind = PacketKind::Trimmed;
  packet.size = static_cast<std::uint16_t>(
      std::min<std::int64_t>(packet.size, config_.fabric.framing.trimmed_size.count()));
  packet.set_flag(Packet::TrimmedAtLastHop, ports_[egress_port].is_last_hop);
  packet.traffic_class =
      static_cast<std::uint8_t>(config_.fabric.classes.ack_class.value_or(packet.traffic_class));

  // The packet arrived in another traffic class, so it is not charged to an ingress port.
  packet.port = Packet::kNoPort;
  PortClassQueue& queue = get_queue(egress_port, packet.traffic_class);
  if (queue.queued_bytes + packet.size > 2 * buffer_.get_queue_limit(config_.buffer))
    return drop_packet(egress_port, packet, context);
  if (!config_.is_lossless(packet.traffic_class))
    buffer_.adjust_lossy_usage(config_.buffer.round_up_to_cells(packet.size));
  enqueue_packet(egress_port, queue, packet, now);
}

void Switch::drop_packet(int egress_port, const Packet& packet, WorkerContext& context) {
  ++counters_[egress_port].drop_count;
  context.header_cache.release_header(packet.header);
}

void Switch::send_next_packet(int egress_port, Time now, WorkerContext& context) {
  const ArbitrationResult arbitration = select_traffic_class(egress_port, now);
  if (arbitration.traffic_class < 0) return;
  PortClassQueue& queue = get_queue(egress_port, arbitration.traffic_class);
  Packet& packet = pop_packet(queue);
  if (queue.head_slot < 0)
    ports_[egress_port].backlogged_classes ^= network::to_class_bit(arbitration.traffic_class);
  if (arbitration.arbiter != nullptr)
    arbitration.arbiter->charge_bytes(arbitration.traffic_class, packet.size, config_.arbiter);

  if (config_.ecn_curve &&
      scale_queue_depth(ports_[egress_port], queue.queued_bytes) > config_.ecn_curve->min_threshold.count() &&
      packet.kind == PacketKind::Data && !is_nic_switch_) {
    // A port with fewer than 2 x `min_send_credits` credits is a congestion victim and does not mark packets;
    // only the root of the congestion does.
    const bool is_victim =
        ports_[egress_port].credit_classes != 0 && queue.credit_count < 2 * config_.min_send_credits;
    // The last hop does not mark if `ecn_last_hop` is false or, as in uet-htsim, if `receiver_credits`
    // controls its congestion.
    const bool is_exempt = ports_[egress_port].is_last_hop && (config_.path_parameters.receiver_credits ||
                                                               !config_.fabric.switch_settings.ecn_last_hop);
    if (!is_victim && !is_exempt &&
        config_.ecn_curve->should_mark(
            Bytes(scale_queue_depth(ports_[egress_port], queue.queued_bytes - packet.size)), random_)) {
      ++counters_[egress_port].ecn_mark_count;
      packet.set_flag(Packet::EcnMarked);
    }
  }
  transmit_packet(egress_port, packet, now, context);
  release_buffer(egress_port, queue, packet, now, context);
  schedule_port(egress_port, now);
}

void Switch::release_buffer(int egress_port, PortClassQueue& queue, const Packet& packet, Time now,
                            WorkerContext& context) {
  const int cell_bytes = config_.buffer.round_up_to_cells(packet.size);
  queue.queued_bytes -= cell_bytes;
  const double byte_time_product = cell_bytes * (now - packet.arrival_time).to_double();
  queue.depth_time_integral += byte_time_product;
  const network::ClassSet bit = network::to_class_bit(packet.traffic_class);
  if ((lossless_classes_ & bit) == 0) return buffer_.adjust_lossy_usage(-cell_bytes);
  if (packet.port == Packet::kNoPort) return;
  if (!blocking_port_estimators_.empty())
    blocking_port_estimators_[packet.port].add_vote(egress_port, byte_time_product);
  if ((pause_classes_ & bit) != 0 &&
      buffer_.release_packet(get_queue(packet.port, config_.get_ingress_class(packet)).ingress, cell_bytes,
                             config_.buffer)) {
    send_pause(packet.port, PacketKind::Resume, config_.get_ingress_class(packet), now, context);
  }
}

void Switch::transmit_packet(int egress_port, Packet& packet, Time now, WorkerContext& context) {
  const Port& port = ports_[egress_port];
  if (config_.uses_in_band_telemetry && packet.kind == PacketKind::Data && !is_nic_switch_) {
    config_.congestion_control->update_header(
        packet.header->get_congestion_extension(),
        {packet.hop_count, port.link.get_index(), now,
         Bytes(get_queue(egress_port, packet.traffic_class).queued_bytes), Bytes(port.sent_bytes),
         config_.context.topology.get_link(port.link).rate});
  }
  send_packet(egress_port, packet, now, context);
  if ((credit_classes_ & network::to_class_bit(packet.traffic_class)) != 0 && packet.port != Packet::kNoPort)
    return_credits(packet, port.free_time, context);
}

}  // namespace fabricast::engine::packet
