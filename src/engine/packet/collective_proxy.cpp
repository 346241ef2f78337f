#include "engine/packet/collective_proxy.hpp"

#include <algorithm>

namespace fabricast::engine::packet {
namespace {

/// Returns the number of messages of `input` needed for the first `count` messages of `send_channel`.
std::int64_t count_consumed_messages(const SendChannel& send_channel, std::int64_t count,
                                     const ReceiveChannel& input) {
  if (send_channel.waits_for_all_inputs || count >= send_channel.message_count) return input.message_count;
  return input.message_count == send_channel.message_count
             ? count
             : divide_round_up(count * input.message_count, send_channel.message_count);
}

}  // namespace

void CollectiveProxy::schedule_start(Time time, std::int32_t state_index, std::int32_t transfer) {
  collective_states[state_index].transfer_index = transfer;
  set_timer(time, Start, state_index);
}

void CollectiveProxy::on_timer(std::uint32_t identity, Time now) {
  const auto index = static_cast<std::int32_t>(identity / kTimerEventCount);
  switch (static_cast<TimerEvent>(identity % kTimerEventCount)) {
    case Start:
      return start_collective(collective_states[index], now);
    case Relayed:
      return on_message_relayed(receive_channels[index], now);
    case Prepared:
      return on_message_prepared(index, now);
    case Post:
      return post_next_message(send_channels[index], now);
  }
}

void CollectiveProxy::start_collective(HostCollectiveState& state, Time now) {
  state.unfinished_channel_count = 1;
  state.total_send_bytes = 0;
  state.local_end_time = now;
  for (std::int32_t channel_index = state.first_receive_channel; channel_index < state.end_receive_channel;
       ++channel_index) {
    ReceiveChannel& receive_channel = receive_channels[channel_index];
    receive_channel.delivered_message_count = receive_channel.relayed_message_count =
        receive_channel.sent_cts_count = 0;
    if (receive_channel.state_index >= 0) ++state.unfinished_channel_count;
  }
  for (std::int32_t channel_index = state.first_send_channel; channel_index < state.end_send_channel;
       ++channel_index) {
    SendChannel& send_channel = send_channels[channel_index];
    send_channel.cleared_message_count = send_channel.window_size;
    send_channel.prepared_message_count = send_channel.posted_message_count = 0;
    send_channel.next_ready_time =
        send_channel.delays_first_message ? now + send_channel.message_interval : now;
    state.total_send_bytes +=
        send_channel.message_size.to_double() * static_cast<double>(send_channel.message_count);
    ++state.unfinished_channel_count;
  }
  if (state.first_send_channel == state.end_send_channel) {
    reserve_resource(state, state.busy_time, now);
    state.local_end_time = std::max(state.local_end_time, now + state.min_duration);
  }
  for (std::int32_t channel_index = state.first_send_channel; channel_index < state.end_send_channel;
       ++channel_index)
    prepare_next_message(channel_index, now);
  on_channel_finished(state, now);
}

Time CollectiveProxy::reserve_resource(HostCollectiveState& state, Duration busy_time, Time now) {
  if (state.bottleneck_resource < 0) return now;
  Time& free_time = resource_free_times_[state.bottleneck_resource];
  const Time start_time = std::max(free_time, now);
  state.local_end_time = free_time = start_time + busy_time;
  return start_time;
}

void CollectiveProxy::prepare_next_message(std::int32_t channel_index, Time now) {
  SendChannel& send_channel = send_channels[channel_index];
  if (send_channel.is_preparing ||
      send_channel.prepared_message_count >=
          std::min(send_channel.message_count, send_channel.cleared_message_count))
    return;
  for (const std::int32_t input : send_channel.input_channels) {
    if (receive_channels[input].relayed_message_count <
        count_consumed_messages(send_channel, send_channel.prepared_message_count + 1,
                                receive_channels[input]) -
            send_channel.initial_message_count)
      return;
  }
  HostCollectiveState& state = collective_states[send_channel.state_index];
  send_channel.is_preparing = true;
  set_timer(
      std::max(send_channel.next_ready_time,
               reserve_resource(
                   state, state.busy_time * (send_channel.message_size.to_double() / state.total_send_bytes),
                   now)),
      Prepared, channel_index);
}

void CollectiveProxy::on_message_prepared(std::int32_t channel_index, Time now) {
  SendChannel& send_channel = send_channels[channel_index];
  send_channel.is_preparing = false;
  ++send_channel.prepared_message_count;
  send_channel.next_ready_time = now + send_channel.message_interval;
  set_timer(now + send_channel.posting_delay, Post, channel_index);
  for (const std::int32_t input : send_channel.input_channels) send_clear_to_send(receive_channels[input]);
  prepare_next_message(channel_index, now);
}

void CollectiveProxy::post_next_message(SendChannel& send_channel, Time now) {
  const std::int64_t message_index = send_channel.posted_message_count++;
  const auto slot = static_cast<std::int32_t>(message_index % send_channel.window_size);
  const auto queue_pair_count = std::ssize(send_channel.sender_slots);
  const std::int64_t stripe_count = send_channel.stripe_count;
  for (std::int64_t stripe = 0; stripe < stripe_count; ++stripe) {
    const Bytes stripe_size = send_channel.message_size * (stripe + 1) / stripe_count -
                              send_channel.message_size * stripe / stripe_count;
    if (stripe_size > Bytes())
      transport_.post_message(
          send_channel.sender_slots[(message_index * stripe_count + stripe) % queue_pair_count],
          {stripe_size, send_channel.remote_channel_index, slot}, send_channel.packet_interval_factor);
  }
  if (send_channel.posted_message_count == send_channel.message_count)
    on_channel_finished(collective_states[send_channel.state_index], now);
}

double CollectiveProxy::on_bytes_received(std::int32_t channel_index, int slot, Bytes bytes, Time now) {
  ReceiveChannel& receive_channel = receive_channels[channel_index];
  receive_channel.received_bytes[slot] += bytes;
  if (receive_channel.received_bytes[slot] == receive_channel.message_size) {
    // Deliver the completed messages in sequence order; messages on different queue pairs can arrive out of
    // order.
    const auto get_oldest_slot = [&]() -> Bytes& {
      return receive_channel.received_bytes[receive_channel.delivered_message_count %
                                            std::ssize(receive_channel.received_bytes)];
    };
    while (get_oldest_slot() == receive_channel.message_size) {
      get_oldest_slot() = Bytes();
      ++receive_channel.delivered_message_count;
      on_message_delivered(channel_index, now);
    }
  }
  return bytes.to_double() * receive_channel.payload_fraction;
}

void CollectiveProxy::on_message_delivered(std::int32_t channel_index, Time now) {
  ReceiveChannel& receive_channel = receive_channels[channel_index];
  if (receive_channel.cleared_channel_index >= 0) {
    ++send_channels[receive_channel.cleared_channel_index].cleared_message_count;
    prepare_next_message(receive_channel.cleared_channel_index, now);
  }
  if (receive_channel.state_index < 0) return;
  send_clear_to_send(receive_channel);
  const bool is_forwarded =
      std::ranges::any_of(receive_channel.dependent_channels, [&](std::int32_t dependent) {
        return receive_channel.delivered_message_count <=
               receive_channel.message_count - send_channels[dependent].initial_message_count;
      });
  if (is_forwarded)
    receive_channel.relay_delay > Duration()
        ? set_timer(now + receive_channel.relay_delay, Relayed, channel_index)
        : on_message_relayed(receive_channel, now);
  if (receive_channel.delivered_message_count == receive_channel.message_count)
    on_channel_finished(collective_states[receive_channel.state_index], now);
}

void CollectiveProxy::on_message_relayed(ReceiveChannel& receive_channel, Time now) {
  ++receive_channel.relayed_message_count;
  for (const std::int32_t dependent : receive_channel.dependent_channels)
    prepare_next_message(dependent, now);
}

/// Sends one clear-to-send per newly freed slot of `receive_channel`. A slot is free once its message is
/// delivered and all `dependent_channels` have consumed it.
void CollectiveProxy::send_clear_to_send(ReceiveChannel& receive_channel) {
  if (receive_channel.cts_sender_slot < 0) return;
  const auto window_size = std::ssize(receive_channel.received_bytes);
  std::int64_t freed_slot_count =
      std::min(receive_channel.delivered_message_count, receive_channel.message_count - window_size);
  for (const std::int32_t dependent : receive_channel.dependent_channels)
    freed_slot_count = std::min(
        freed_slot_count,
        count_consumed_messages(send_channels[dependent], send_channels[dependent].prepared_message_count + 1,
                                receive_channel));
  while (receive_channel.sent_cts_count < freed_slot_count) {
    const auto slot = static_cast<std::int32_t>(receive_channel.sent_cts_count++ % window_size);
    transport_.post_message(receive_channel.cts_sender_slot,
                            {kClearToSendSize, receive_channel.cts_remote_channel, slot}, 1);
  }
}

void CollectiveProxy::on_channel_finished(HostCollectiveState& state, Time now) {
  if (--state.unfinished_channel_count == 0)
    transport_.report_completion(std::max(now, state.local_end_time) + state.tail_latency,
                                 state.transfer_index);
}

}  // namespace fabricast::engine::packet
