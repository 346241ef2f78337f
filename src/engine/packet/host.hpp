// A scale-up domain and its NICs: queue pairs, each NIC's transmit scheduler, and the collective proxy above
// them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/core/event_queue.hpp"
#include "engine/packet/collective_proxy.hpp"
#include "engine/packet/network_device.hpp"
#include "network/transport/path_monitor.hpp"
#include "network/transport/receiver_credits.hpp"
#include "network/transport/reliable_receiver.hpp"
#include "network/transport/reliable_sender.hpp"
#include "network/transport/sprayer.hpp"

namespace fabricast::engine::packet {

/// Immutable fields of one end of a queue pair.
struct QueuePairEndpoint {
  /// Queue pair number, equal at both ends. It is 0 after closing, so that late packets and timers are
  /// ignored.
  std::uint32_t queue_pair_number = 0;
  network::NicId local_nic;
  network::NicId peer_nic;
  /// The peer endpoint's slot in its host; for a reduction, the tree's slot in the leaf switch.
  std::int32_t peer_slot = 0;
  std::uint8_t traffic_class = 0;
};

struct Sender {
  QueuePairEndpoint endpoint;
  /// Hash of the connection, combined with each entropy value to form the flow label.
  std::uint64_t connection_hash = 0;
  network::FlowLabel flow_label = 0;
  /// True if the sender feeds a reduction tree, which returns no ACKs.
  bool is_reduction = false;
  bool is_queued = false;
  bool has_pacing_timer = false;
  /// True if the NIC's message rate limiter has reserved a start time for the next message.
  bool has_reserved_start = false;
  bool is_traced = false;
  /// Packet interval imposed by the collective library, as a multiple of the serialization time.
  float packet_interval_factor = 1;
  std::optional<Rate> rate_limit;

  network::ReliableSender reliable_sender;
  std::unique_ptr<network::CongestionState> congestion_state;
  Time last_send_time;
  Bytes last_packet_size;
  Time last_ack_time;
  Time last_ack_request_time;
  Duration timeout;
  /// Expiry time of the sender's only valid retransmission timer.
  Time timeout_deadline = Time::infinity();
  /// `consecutive_timeout_count` counts the timeouts since the last ACK; `retry_count` counts those at which
  /// `timeout` equaled `timeout_limit`.
  std::uint16_t consecutive_timeout_count = 0;
  std::uint16_t retry_count = 0;
  network::Sprayer sprayer;
  /// Per-path RTT and loss state; null unless the transport avoids slow paths or retires lossy ones.
  std::unique_ptr<network::PathMonitor> path_monitor;
  network::SenderCredit credit;
};

struct Receiver {
  QueuePairEndpoint endpoint;
  /// For a raw flow, `transfer_index` is its transfer ID and `final_psn` is the packet count at which it
  /// completes.
  std::int32_t transfer_index = -1;
  network::Psn final_psn = 0;
  network::ReliableReceiver reliable_receiver;
  Time next_notification_time;
  network::ReceiverCredit credit;
  bool is_awaiting_grant = false;
};

using SenderId = Id<Sender>;
using ReceiverId = Id<Receiver>;

class Host final : public NetworkDevice, private CollectiveProxy::TransportInterface {
 public:
  /// `ports` has one entry per NIC, starting at `first_nic`.
  Host(const PacketEngineConfig& config, network::NicId first_nic, std::vector<Port> ports);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() override = default;

  /// Processes `context.arrival_sorter` and the host's events before `window_end`. Returns the time of its
  /// next event.
  Time run_window(Time window_end, WorkerContext& context);

  // The following functions must be called between windows. `time` must not precede the end of the last
  // window.
  SenderId open_sender() { return senders_.acquire_slot(); }
  ReceiverId open_receiver() { return receivers_.acquire_slot(); }
  Sender& get_sender(SenderId id) { return senders_[id]; }
  Receiver& get_receiver(ReceiverId id) { return receivers_[id]; }
  CollectiveProxy& get_proxy() { return proxy_; }
  void schedule_send(Time time, SenderId id, Bytes size);
  void schedule_close(Time time, SenderId id);
  void schedule_close(Time time, ReceiverId id);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): extends it; always called on a Host
  void add_class_queues();

  /// Returns the payload bytes delivered by raw flows and collectives.
  double get_payload_bytes() const { return payload_bytes_; }
  double get_spine_bytes() const { return spine_bytes_; }

 private:
  struct Timer {
    enum Kind : std::uint8_t {
      CloseSender,
      CloseReceiver,
      Start,
      ReservedStart,
      Pacing,
      Timeout,
      Grant,
      Proxy
    };
    Kind kind = Start;
    /// Queue pair number or proxy timer ID. It breaks ties deterministically, whereas `slot` depends on the
    /// order in which slots were freed.
    std::uint32_t timer_id = 0;
    std::int32_t slot = 0;

    auto operator<=>(const Timer&) const = default;
  };
  struct QueuePairHandle {
    std::int32_t slot = 0;
    std::uint32_t queue_pair_number = 0;
  };
  /// Round-robin queue of the connections to which one NIC must grant credit.
  struct CreditScheduler {
    RingBuffer<QueuePairHandle> receivers;
    Time next_grant_time;
    bool has_timer = false;
  };

  // Event handling and NIC scheduling, defined in host.cpp.
  void prefetch_endpoint(const Packet& packet) const;
  void process_events_until(Time end_time);
  void on_timer(const Timer& timer);
  void send_next_packet(int nic_index);
  /// Sends a control packet of `kind` that reuses the transport header, flow label and flags of
  /// `trigger_packet`.
  void send_control_packet(const QueuePairEndpoint& endpoint, const Packet& trigger_packet, PacketKind kind,
                           int traffic_class, Bytes size);
  int get_nic_index(const QueuePairEndpoint& endpoint) const {
    return endpoint.local_nic.get_index() - first_nic_.get_index();
  }
  void post_message(std::int32_t sender_slot, const network::Message& message, float gap_factor) override;
  void set_proxy_timer(Time time, std::uint32_t identity) override;
  void report_completion(Time time, std::int32_t transfer) override;

  // Send-side functions, defined in host_sender.cpp.
  /// Appends sender `id` to its NIC's queue if it is not already queued and can_send() returns true.
  void enqueue_sender(SenderId id);
  bool can_send(SenderId id, Time send_time);
  /// Reserves a start time under the NIC's message rate limit if sender `id` is at the start of a message.
  /// Returns true if the sender must wait for that time.
  bool reserve_message_start(SenderId id);
  /// Transmits the next data packet of sender `id`, and returns its wire size in bytes.
  int send_data_packet(SenderId id);
  void on_feedback(const Packet& packet);
  void on_ack(Sender& sender, const Packet& packet);
  void on_nack(Sender& sender, const Packet& packet);
  void arm_timeout(SenderId id, Time start_time);
  void on_timeout(SenderId id);
  void trace_sender(const Sender& sender);
  /// Returns the credit that a sender may use before any grant: 1.5 bandwidth-delay products, as in
  /// uet-htsim.
  Bytes get_speculative_credit() const {
    return config_.path_parameters.line_rate * config_.path_parameters.base_rtt * 1.5;
  }

  // Receive-side functions, defined in host_receiver.cpp.
  void on_data(const Packet& packet);
  void on_trimmed(const Packet& packet);
  void deliver_payload(const Packet& packet);
  void send_reply(Receiver& receiver, const Packet& packet, network::ReliableReceiver::Reply reply);
  void send_congestion_notification(Receiver& receiver, const Packet& marked_packet);
  void on_credit_request(ReceiverId id, const TransportHeader& header, Bytes trimmed_bytes);
  void send_grant(int nic_index);
  int get_ack_class(const QueuePairEndpoint& endpoint) const {
    return config_.fabric.classes.ack_class.value_or(endpoint.traffic_class);
  }

  network::NicId first_nic_;
  Time now_;
  /// Context of the worker thread; valid only during run_window().
  WorkerContext* context_ = nullptr;
  EventQueue<Timer> timers_;
  SlotPool<SenderId, Sender> senders_;
  SlotPool<ReceiverId, Receiver> receivers_;
  /// Round-robin queue of ready senders for each port and traffic class.
  std::vector<RingBuffer<QueuePairHandle>> sender_queues_;
  std::vector<CreditScheduler> credit_schedulers_;
  /// Earliest time at which each NIC can start another message.
  std::vector<Time> next_message_times_;
  CollectiveProxy proxy_;
  double payload_bytes_ = 0;
  double spine_bytes_ = 0;
};

}  // namespace fabricast::engine::packet
