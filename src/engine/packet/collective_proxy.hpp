// Message-level model of the collective library inside one scale-up domain. A send channel posts its next
// message once
//   - the receive channels that it forwards have delivered their messages,
//   - its receiver has sent a clear-to-send (NCCL's receiver-driven window), and
//   - its thread block and the domain's busiest internal link have processed the message.
// Traffic inside the domain is not packetized.
#pragma once

#include <cstdint>
#include <vector>

#include "base/abseil.hpp"
#include "network/transport/reliable_sender.hpp"

namespace fabricast::engine::packet {

/// The size of NCCL's clear-to-send (CTS) message: one element of its FIFO, in src/transport/net_ib.
constexpr Bytes kClearToSendSize(64);

struct SendChannel {
  std::int32_t state_index = 0;
  /// Index of the receive channel at the peer host.
  std::int32_t remote_channel_index = 0;
  /// Sender slots of the queue pairs that messages use round-robin; each message is split over `stripe_count`
  /// of them.
  absl::InlinedVector<std::int32_t, 2> sender_slots;
  std::int32_t stripe_count = 1;
  float packet_interval_factor = 1;
  std::int64_t message_count = 1;
  std::int32_t window_size = 1;
  Bytes message_size;
  /// `message_interval` is the minimum time between messages; `posting_delay` is the time from a message
  /// being ready until it is posted.
  Duration message_interval;
  Duration posting_delay;
  /// If true, the first message also waits for one `message_interval`.
  bool delays_first_message = true;

  absl::InlinedVector<std::int32_t, 2> input_channels;
  /// Number of messages that the channel can send before its inputs deliver any.
  std::int64_t initial_message_count = 0;
  /// If true, the channel starts only after its inputs have delivered all their messages.
  bool waits_for_all_inputs = false;

  // State of the current run.
  std::int64_t cleared_message_count = 0;
  std::int64_t prepared_message_count = 0;
  std::int64_t posted_message_count = 0;
  Time next_ready_time;
  bool is_preparing = false;
};

struct ReceiveChannel {
  /// Index into CollectiveProxy::collective_states, or -1 for a channel that carries only clear-to-send
  /// messages.
  std::int32_t state_index = -1;
  std::int64_t message_count = 1;
  Bytes message_size;
  /// Collective payload bytes per received byte.
  double payload_fraction = 0;
  /// Time from a message's arrival until it is ready to be forwarded out of the domain.
  Duration relay_delay;
  absl::InlinedVector<std::int32_t, 2> dependent_channels;
  /// Index of the local send channel whose `cleared_message_count` each delivered message increments, or -1.
  std::int32_t cleared_channel_index = -1;
  /// Sender slot for the channel's clear-to-send messages (-1 if all messages fit in one window), and the
  /// index of the peer's receive channel for them.
  std::int32_t cts_sender_slot = -1;
  std::int32_t cts_remote_channel = 0;
  /// Bytes received of each message in the window.
  absl::InlinedVector<Bytes, 2> received_bytes;

  // State of the current run.
  std::int64_t delivered_message_count = 0;
  std::int64_t relayed_message_count = 0;
  std::int64_t sent_cts_count = 0;
};

/// State of one collective operation in one scale-up domain. Its channels have consecutive indices.
struct HostCollectiveState {
  std::int32_t first_send_channel = 0;
  std::int32_t end_send_channel = 0;
  std::int32_t first_receive_channel = 0;
  std::int32_t end_receive_channel = 0;
  /// The scale-up resource that the operation loads most, and its busy time.
  int bottleneck_resource = -1;
  Duration busy_time;
  /// Minimum duration, excluding `tail_latency`, if the host sends nothing over the fabric.
  Duration min_duration;
  Duration tail_latency;

  // State of the current run.
  std::int32_t transfer_index = 0;
  double total_send_bytes = 0;
  std::int64_t unfinished_channel_count = 0;
  Time local_end_time;
};

class CollectiveProxy {
 public:
  /// Services that the host provides to the proxy.
  class TransportInterface {
   public:
    virtual ~TransportInterface() = default;
    virtual void post_message(std::int32_t sender_slot, const network::Message& message,
                              float gap_factor) = 0;
    virtual void set_proxy_timer(Time time, std::uint32_t identity) = 0;
    virtual void report_completion(Time time, std::int32_t transfer) = 0;
  };

  explicit CollectiveProxy(TransportInterface& transport) : transport_(transport) {}

  void schedule_start(Time time, std::int32_t state_index, std::int32_t transfer);
  void on_timer(std::uint32_t identity, Time now);
  /// Records `bytes` arriving in window slot `slot` of receive channel `channel_index`. Returns the
  /// collective payload bytes among them.
  double on_bytes_received(std::int32_t channel_index, int slot, Bytes bytes, Time now);

  std::vector<HostCollectiveState> collective_states;
  std::vector<SendChannel> send_channels;
  std::vector<ReceiveChannel> receive_channels;

 private:
  enum TimerEvent : std::uint32_t { Start, Relayed, Prepared, Post };
  static constexpr std::uint32_t kTimerEventCount = 4;

  void set_timer(Time time, TimerEvent event, std::int32_t index) {
    transport_.set_proxy_timer(time, static_cast<std::uint32_t>(index) * kTimerEventCount + event);
  }
  void start_collective(HostCollectiveState& state, Time now);
  void prepare_next_message(std::int32_t channel_index, Time now);
  void on_message_prepared(std::int32_t channel_index, Time now);
  void post_next_message(SendChannel& send_channel, Time now);
  void on_message_delivered(std::int32_t channel_index, Time now);
  void on_message_relayed(ReceiveChannel& receive_channel, Time now);
  void send_clear_to_send(ReceiveChannel& receive_channel);
  /// Reserves the bottleneck resource for `busy_time`, and returns the start of the reservation.
  Time reserve_resource(HostCollectiveState& state, Duration busy_time, Time now);
  void on_channel_finished(HostCollectiveState& state, Time now);

  TransportInterface& transport_;
  absl::flat_hash_map<int, Time> resource_free_times_;
};

}  // namespace fabricast::engine::packet
