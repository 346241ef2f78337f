// The send side of a host's queue pairs.
#include <algorithm>
#include <utility>

#include "engine/packet/host.hpp"

namespace fabricast::engine::packet {
namespace {

/// Maximum delay of a pacing timer, after which the sender rechecks whether its rate has increased.
constexpr Duration kMaxPacingTimerDelay = microseconds(50);

/// Returns the lower of the `rate_limit` and congestion control rate of `sender`, or null if it has neither.
/// Returning an optional by value would cause a store-forwarding stall on its flag.
const Rate* find_pacing_rate(const Sender& sender) {
  const Rate* limit = sender.rate_limit ? &*sender.rate_limit : nullptr;
  if (!sender.congestion_state || !sender.congestion_state->rate) return limit;
  return limit != nullptr && *limit < *sender.congestion_state->rate ? limit
                                                                     : &*sender.congestion_state->rate;
}

/// Returns whether the in-flight packets of `sender` will trigger an ACK. If the window shrinks below
/// `config.ack_interval`, one more packet must be sent to request an ACK.
bool is_ack_expected(const Sender& sender, const network::ReliabilityConfig& config) {
  const Bytes in_flight = sender.reliable_sender.get_in_flight_bytes();
  return in_flight > Bytes() && sender.reliable_sender.is_awaiting_ack() &&
         (in_flight >= config.ack_interval || sender.last_ack_request_time == sender.last_send_time);
}

}  // namespace

void Host::enqueue_sender(SenderId id) {
  Sender& sender = senders_[id];
  const int nic_index = get_nic_index(sender.endpoint);
  if (sender.is_queued || !can_send(id, std::max(now_, ports_[nic_index].free_time))) return;
  sender.is_queued = true;
  sender_queues_[get_queue_index(nic_index, sender.endpoint.traffic_class)].push_back(
      {id.get_index(), sender.endpoint.queue_pair_number});
  mark_class_backlogged(nic_index, sender.endpoint.traffic_class, now_);
}

bool Host::can_send(SenderId id, Time send_time) {
  Sender& sender = senders_[id];
  if (!sender.reliable_sender.has_data()) return false;
  if (config_.path_parameters.receiver_credits && !sender.is_reduction && !sender.credit.can_send()) {
    arm_timeout(id, now_);
    return false;
  }
  if (network::CongestionState* congestion = sender.congestion_state.get()) {
    if (congestion->rate) congestion->advance_timers(now_);
    const bool window_full =
        sender.reliable_sender.get_in_flight_bytes() + Bytes(config_.reliability.get_full_packet_size()) >
        congestion->window;
    if (window_full && is_ack_expected(sender, config_.reliability)) return false;
  }
  const Rate* pacing_rate = find_pacing_rate(sender);
  if (pacing_rate == nullptr) return true;
  const Time next_send_time = sender.last_send_time + sender.last_packet_size / *pacing_rate;
  if (next_send_time <= send_time) return true;
  if (!std::exchange(sender.has_pacing_timer, true))
    timers_.push(std::min(next_send_time, now_ + kMaxPacingTimerDelay),
                 {Timer::Pacing, sender.endpoint.queue_pair_number, id.get_index()});
  return false;
}

bool Host::reserve_message_start(SenderId id) {
  Sender& sender = senders_[id];
  if (sender.has_reserved_start || !sender.reliable_sender.is_at_message_start(config_.reliability))
    return false;
  sender.has_reserved_start = sender.is_queued = true;
  Time& next_message_time = next_message_times_[get_nic_index(sender.endpoint)];
  timers_.push(next_message_time, {Timer::ReservedStart, sender.endpoint.queue_pair_number, id.get_index()});
  next_message_time = next_message_time + config_.min_message_interval;
  return true;
}

int Host::send_data_packet(SenderId id) {
  Sender& sender = senders_[id];
  const network::ReliabilityConfig& reliability = config_.reliability;
  if (!sender.reliable_sender.is_awaiting_ack()) sender.last_ack_time = now_;
  const network::Segment segment = sender.reliable_sender.take_next_segment(now_, reliability);
  const Bytes size(segment.wire_bytes);
  TransportHeader& header = *context_->header_cache.acquire_header();
  header.send_time = now_;
  header.psn = segment.psn;
  header.data = {segment.message.size.count(), 0, 0};
  header.queue_pair_number = sender.endpoint.queue_pair_number;
  header.destination_slot = sender.endpoint.peer_slot;
  header.from = sender.endpoint.local_nic;
  header.channel_index = segment.message.channel_index;
  header.payload_bytes = static_cast<std::uint16_t>(segment.payload_bytes);
  header.message_slot = static_cast<std::uint8_t>(segment.message.slot_index);
  Packet packet{.header = &header,
                .to = sender.endpoint.peer_nic.get_index(),
                .flow_label = sender.flow_label,
                .size = static_cast<std::uint16_t>(segment.wire_bytes),
                .traffic_class = sender.endpoint.traffic_class};
  packet.set_flag(Packet::FirstInMessage, segment.is_first);
  packet.set_flag(Packet::LastInMessage, segment.is_last);

  if (sender.is_reduction) {
    packet.kind = PacketKind::ReduceUp;
    packet.to = sender.endpoint.peer_slot;
    sender.reliable_sender.discard_sent_packets(reliability);
  } else {
    // Request an ACK if the next packet or the next unsolicited ACK may be delayed by more than 1/5 of
    // `sender.timeout`.
    const Time last_activity_time =
        std::min(sender.last_send_time, std::max(sender.last_ack_request_time, sender.last_ack_time));
    bool request_ack =
        segment.is_last || segment.is_retransmission || (now_ - last_activity_time) * 5 > sender.timeout;
    if (config_.uses_spraying) {
      header.entropy = static_cast<std::uint8_t>(
          sender.path_monitor
              ? sender.path_monitor->select_entropy(segment.psn, sender.sprayer, now_, random_)
              : sender.sprayer.select_entropy(config_.fabric.transport, now_, random_));
      packet.flow_label =
          network::make_flow_label(sender.connection_hash, header.entropy, config_.ports_per_nic);
    }
    if (network::CongestionState* congestion = sender.congestion_state.get()) {
      congestion->on_send(now_, size);
      request_ack = request_ack || sender.reliable_sender.get_in_flight_bytes() +
                                           Bytes(reliability.get_full_packet_size()) >=
                                       congestion->window;
    }
    if (const Rate* pacing_rate = find_pacing_rate(sender))
      request_ack = request_ack || size * 5 / *pacing_rate > sender.timeout;
    if (config_.path_parameters.receiver_credits) {
      const network::CreditRequest request = sender.credit.consume_credit(
          size, sender.reliable_sender.get_backlog_bytes(reliability), get_speculative_credit());
      header.data.allowed_bytes = request.allowed_bytes.count();
      header.data.requested_bytes = request.requested_bytes.count();
      request_ack = request_ack || !sender.credit.has_credit();
    }
    packet.set_flag(Packet::AckRequested, request_ack);
    if (request_ack) sender.last_ack_request_time = now_;
    if (segment.is_retransmission) ++context_->retransmit_count;
    arm_timeout(id, now_);
  }
  sender.last_send_time = now_;
  sender.last_packet_size = size;

  const int nic_index = get_nic_index(sender.endpoint);
  send_packet(nic_index, packet, now_, *context_);
  Time& port_free_time = ports_[nic_index].free_time;
  if (sender.packet_interval_factor > 1)
    port_free_time = now_ + (port_free_time - now_) * static_cast<double>(sender.packet_interval_factor);
  if (segment.is_first && !segment.is_retransmission && !std::exchange(sender.has_reserved_start, false))
    next_message_times_[nic_index] = now_ + config_.min_message_interval;
  return segment.wire_bytes;
}

[[gnu::flatten]] void Host::on_feedback(const Packet& packet) {
  const SenderId id(packet.header->destination_slot);
  Sender& sender = senders_[id];
  if (sender.endpoint.queue_pair_number == packet.header->queue_pair_number) {
    if (packet.kind == PacketKind::CongestionNotification) {
      sender.congestion_state->on_congestion_notification(now_);
    } else if (packet.kind == PacketKind::Grant) {
      sender.credit.on_grant(Bytes(packet.header->ack.received_bytes));
    } else {
      sender.last_ack_time = now_;
      if (std::exchange(sender.timeout, config_.retransmission_timeout) != config_.retransmission_timeout)
        arm_timeout(id, now_);
      sender.consecutive_timeout_count = sender.retry_count = 0;
      packet.kind == PacketKind::Ack ? on_ack(sender, packet) : on_nack(sender, packet);
    }
    if (sender.is_traced) trace_sender(sender);
    enqueue_sender(id);
  }
  context_->header_cache.release_header(packet.header);
}

void Host::on_ack(Sender& sender, const Packet& packet) {
  TransportHeader& header = *packet.header;
  const network::Acknowledgement ack{header.psn, header.ack.expected_psn, header.ack.sack_bitmap,
                                     Bytes(header.ack.received_bytes)};
  const Bytes acked_bytes = sender.reliable_sender.on_ack(ack, now_, config_.reliability);
  const bool is_ecn_marked = packet.has_flag(Packet::EcnMarked);
  if (config_.uses_spraying) {
    const bool is_slow_path =
        sender.path_monitor && sender.path_monitor->on_ack(ack.expected_psn, now_ - header.send_time);
    sender.sprayer.on_feedback(config_.fabric.transport, header.entropy,
                               is_ecn_marked || is_slow_path ? network::Sprayer::Feedback::Marked
                                                             : network::Sprayer::Feedback::Unmarked);
  }
  if (sender.congestion_state)
    sender.congestion_state->on_ack({now_, header.send_time, acked_bytes,
                                     sender.reliable_sender.get_in_flight_bytes(), is_ecn_marked,
                                     header.data_hop_count, header.get_congestion_extension()});
  if (!packet.has_flag(Packet::SequenceGap)) return;
  const Bytes previous_in_flight = sender.reliable_sender.get_in_flight_bytes();
  sender.reliable_sender.on_gap(ack, header.send_time, config_.reliability);
  if (const Bytes lost_bytes = previous_in_flight - sender.reliable_sender.get_in_flight_bytes();
      sender.congestion_state && lost_bytes > Bytes())
    sender.congestion_state->on_loss(
        {network::LossSignal::Cause::Gap, now_, header.send_time, lost_bytes, previous_in_flight});
}

void Host::on_nack(Sender& sender, const Packet& packet) {
  const TransportHeader& header = *packet.header;
  const Bytes previous_in_flight = sender.reliable_sender.get_in_flight_bytes();
  const Bytes lost_bytes(sender.reliable_sender.on_trimmed(header.psn, config_.reliability));
  if (lost_bytes == Bytes()) return;
  const bool trimmed_at_last_hop = packet.has_flag(Packet::TrimmedAtLastHop);
  if (sender.congestion_state) {
    sender.congestion_state->on_loss({trimmed_at_last_hop ? network::LossSignal::Cause::TrimmedAtLastHop
                                                          : network::LossSignal::Cause::Trimmed,
                                      now_, header.send_time, lost_bytes, previous_in_flight});
  }
  if (!config_.uses_spraying) return;
  if (sender.path_monitor) sender.path_monitor->on_trimmed(header.psn);
  // No other path avoids the last hop, so a trim there is not reported as path congestion.
  const network::Sprayer::Feedback upstream_echo = packet.has_flag(Packet::EcnMarked)
                                                       ? network::Sprayer::Feedback::Marked
                                                       : network::Sprayer::Feedback::Unmarked;
  sender.sprayer.on_feedback(config_.fabric.transport, header.entropy,
                             trimmed_at_last_hop ? upstream_echo : network::Sprayer::Feedback::Trimmed);
}

/// Sets `timeout_deadline` to `start_time` plus the sender's timeout, unless it is already earlier.
/// on_timeout() rearms a timer that fires early.
void Host::arm_timeout(SenderId id, Time start_time) {
  Sender& sender = senders_[id];
  if (start_time + sender.timeout >= sender.timeout_deadline) return;
  sender.timeout_deadline = std::max(now_, start_time + sender.timeout);
  timers_.push(sender.timeout_deadline, {Timer::Timeout, sender.endpoint.queue_pair_number, id.get_index()});
}

void Host::on_timeout(SenderId id) {
  Sender& sender = senders_[id];
  const TransportSettings& transport = config_.fabric.transport;
  if (now_ != sender.timeout_deadline) return;
  sender.timeout_deadline = Time::infinity();
  const Time start_time = sender.reliable_sender.get_oldest_unacked_time(config_.reliability);
  if (start_time == Time::infinity()) {
    // If the credit request or the grant was lost, allow one more packet to repeat the request.
    if (sender.reliable_sender.has_data() && sender.last_send_time + sender.timeout <= now_)
      sender.credit.add_speculative_credit(Bytes(1));
    return enqueue_sender(id);
  }
  if (start_time + sender.timeout > now_) return arm_timeout(id, start_time);

  ++context_->timeout_count;
  const bool is_peer_unresponsive = sender.last_ack_time + sender.timeout <= now_;
  const Bytes previous_in_flight = sender.reliable_sender.get_in_flight_bytes();
  sender.reliable_sender.expire_unacked_packets(
      is_peer_unresponsive ? now_ : Time(now_.get_elapsed() - sender.timeout), config_.reliability);
  if (is_peer_unresponsive && sender.timeout == transport.timeout_limit &&
      std::cmp_greater(++sender.retry_count, transport.max_retries)) {
    const RetryExceededError failure{now_, sender.endpoint.local_nic, sender.endpoint.peer_nic};
    context_->retry_error = std::min(context_->retry_error.value_or(failure), failure);
    return;
  }
  if (is_peer_unresponsive &&
      std::cmp_greater(++sender.consecutive_timeout_count, transport.retries_before_backoff))
    sender.timeout = std::min(sender.timeout * 2, transport.timeout_limit);
  sender.sprayer.on_timeout(transport, now_);
  sender.credit.add_speculative_credit(Bytes(1));
  if (sender.congestion_state)
    sender.congestion_state->on_loss({network::LossSignal::Cause::Timeout, now_, start_time,
                                      previous_in_flight - sender.reliable_sender.get_in_flight_bytes(),
                                      previous_in_flight});
  if (sender.is_traced) trace_sender(sender);
  if (const Time next_wait_start = sender.reliable_sender.get_oldest_unacked_time(config_.reliability);
      next_wait_start != Time::infinity())
    arm_timeout(id, next_wait_start);
  enqueue_sender(id);
}

[[gnu::cold, gnu::noinline]] void Host::trace_sender(const Sender& sender) {
  const network::Tracer tracer = [&](std::string_view variable, double value) {
    context_->traced_values.push_back({now_, sender.endpoint.local_nic, sender.endpoint.peer_nic,
                                       sender.endpoint.queue_pair_number, variable, value});
  };
  tracer("in_flight_bytes", sender.reliable_sender.get_in_flight_bytes().to_double());
  if (!sender.congestion_state) return;
  const network::CongestionState& congestion = *sender.congestion_state;
  const Rate line_rate = config_.context.topology.get_link(ports_[get_nic_index(sender.endpoint)].link).rate;
  tracer("rate_bytes_per_s", congestion.rate.value_or(line_rate).count());
  if (congestion.window != network::CongestionState::kNoWindow)
    tracer("window_bytes", congestion.window.to_double());
  congestion.trace_variables(tracer);
}

}  // namespace fabricast::engine::packet
