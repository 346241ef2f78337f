// An output-queued switch. A packet occupies buffer from its arrival until its transmission starts, and is
// charged to its ingress port if its class is lossless. A packet whose egress port is idle uses no buffer.
//
// A multi-port NIC's internal switch is also a Switch; it backpressures the NIC with credits and never marks,
// drops or pauses.
#pragma once

#include <cstdint>
#include <vector>

#include "base/ring_buffer.hpp"
#include "engine/packet/network_device.hpp"
#include "network/routing/clos_routes.hpp"

namespace fabricast::engine::packet {

/// The state of one reduction tree in one switch.
struct ReductionNode {
  struct TreeNeighbor {
    int port = -1;
    /// The tree's slot in a switch, or the receive channel index at a NIC.
    std::int32_t slot = 0;
  };
  /// `parent.port` is -1 at the root.
  TreeNeighbor parent;
  std::vector<TreeNeighbor> children;
  /// `up_message_size` is the size of messages towards the root; `down_message_size` is the size of messages
  /// from it.
  Bytes up_message_size;
  Bytes down_message_size;

  /// Number of children that have delivered each packet, starting at `next_psn`.
  RingBuffer<std::int32_t> arrival_counts;
  network::Psn next_psn = 0;
  /// Root only: the bytes of the current message that have been reduced, and the result bytes that have been
  /// multicast.
  Bytes reduced_bytes;
  Bytes returned_bytes;
};

class Switch final : public NetworkDevice {
 public:
  Switch(const PacketEngineConfig& config, network::NodeId node, std::vector<Port> ports);

  /// Processes `context.arrival_sorter` and the switch's events before `window_end`. Returns the time of its
  /// next event.
  Time run_window(Time window_end, WorkerContext& context);

  /// Starts or ends a pause storm of `traffic_class` from the NIC on `port`. Call between windows.
  void on_pause_storm(int port, int traffic_class, bool is_start, Time now);

  std::vector<ReductionNode>& get_reduction_nodes() { return reduction_nodes_; }
  /// Returns the egress link for which lossless packets from `port` waited longest; invalid if none waited or
  /// tracking is disabled.
  network::LinkId find_blocking_link(int port) const {
    return blocking_port_estimators_.empty() || blocking_port_estimators_[port].egress_port < 0
               ? network::LinkId()
               : ports_[blocking_port_estimators_[port].egress_port].link;
  }

 private:
  /// Weighted Boyer-Moore majority vote: finds the egress port with more than half of the queueing delay, if
  /// there is one.
  struct BlockingPortEstimator {
    int egress_port = -1;
    double vote_margin = 0;

    void add_vote(int port, double weight) {
      vote_margin += port == egress_port ? weight : -weight;
      if (vote_margin < 0) *this = {port, -vote_margin};
    }
  };

  struct Flowlet {
    Time last_packet_time = Time::infinity();
    std::uint32_t next_hop_index = 0;
  };

  struct PfcWatchdogState {
    Time ignore_end_time;
    /// True if the neighbor's latest frame was a pause that the watchdog ignores; false after a resume.
    bool has_ignored_pause = false;
  };

  void process_events_until(Time end_time, WorkerContext& context);
  void on_packet_arrival(Packet& packet, WorkerContext& context);
  int route_clos_packet(const Packet& packet);
  int select_egress_port(const network::NextHopSet& next_hops, const Packet& packet);
  void route_and_forward_packet(Packet& packet, WorkerContext& context);
  int select_nic_port(const network::NextHopSet& next_hops, const Packet& packet);
  int select_ugal_port(int minimal_port, const Packet& packet);
  void select_virtual_lane(int egress_port, Packet& packet) const;
  int select_least_queued_port(const network::NextHopSet& next_hops, int traffic_class);
  int select_flowlet_port(const network::NextHopSet& next_hops, const Packet& packet);
  /// Returns `queued_bytes`, multiplied by the link's `slowdown` if `port` is degraded. This is equivalent to
  /// scaling the port's thresholds with its rate.
  std::int64_t scale_queue_depth(const Port& port, std::int64_t queued_bytes) const {
    return port.is_degraded
               ? (Bytes(queued_bytes) * config_.context.network_state->get_link_state(port.link).slowdown)
                     .count()
               : queued_bytes;
  }
  /// Returns the bytes queued at `port`, summed over both virtual lanes of `traffic_class`.
  std::int64_t get_queue_depth(int port, int traffic_class) const {
    const bool has_paired_lane = ((config_.first_lane_classes | config_.second_lane_classes) &
                                  network::to_class_bit(traffic_class)) != 0;
    return get_queue(port, traffic_class).queued_bytes +
           (has_paired_lane ? get_queue(port, config_.paired_class[traffic_class]).queued_bytes : 0);
  }
  int get_port_index(network::LinkId link) const { return link.get_index() - first_link_index_; }

  void forward_packet(int egress_port, Packet& packet, WorkerContext& context);
  void enqueue_packet(int egress_port, PortClassQueue& queue, const Packet& packet, Time now);
  void on_queue_overflow(int egress_port, Packet& packet, WorkerContext& context);
  void send_next_packet(int egress_port, Time now, WorkerContext& context);
  /// Frees the buffer space of a dequeued packet.
  void release_buffer(int egress_port, PortClassQueue& queue, const Packet& packet, Time now,
                      WorkerContext& context);
  void transmit_packet(int egress_port, Packet& packet, Time now, WorkerContext& context);
  void drop_packet(int egress_port, const Packet& packet, WorkerContext& context);

  // PFC watchdog functions, defined in switch_watchdog.cpp.
  [[gnu::noinline]] void on_pause_with_watchdog(const Packet& frame);
  [[gnu::noinline]] void run_watchdog(Time now, WorkerContext& context);
  /// Flushes the queue of `egress_port` and `traffic_class` if it has been paused for `pfc_watchdog_timeout`.
  /// Returns the time of its next check.
  Time check_paused_queue(int egress_port, int traffic_class, Time now, WorkerContext& context);

  // In-network reduction functions, defined in switch_reduction.cpp.
  [[gnu::noinline]] void reduce_packet(Packet& packet, WorkerContext& context);
  void send_reduction_result(ReductionNode& root, const Packet& reduced_packet, WorkerContext& context);
  void multicast_packet(const ReductionNode& node, const Packet& packet, WorkerContext& context);

  network::NodeId node_;
  int first_link_index_;
  LoadBalancing load_balancing_;
  /// The routes if they are ClosRoutes, whose lookup is inlined; otherwise null.
  const network::ClosRoutes* clos_routes_;
  /// Traffic classes by flow control mechanism, copied from the configuration. In a NIC-internal switch, all
  /// classes use credits.
  network::ClassSet lossless_classes_;
  network::ClassSet credit_classes_;
  network::ClassSet pause_classes_;
  bool is_nic_switch_;
  network::SharedBuffer buffer_;
  std::vector<Bytes> headroom_by_port_;
  std::vector<BlockingPortEstimator> blocking_port_estimators_;

  Time watchdog_deadline_ = Time::infinity();
  /// One entry per queue, allocated when the watchdog first checks it.
  std::vector<PfcWatchdogState> watchdog_states_;

  std::vector<Flowlet> flowlets_;
  /// Each port's cumulative `sent_bytes` at the previous and the latest load sample.
  std::vector<std::pair<std::int64_t, std::int64_t>> load_samples_;
  Time last_sample_time_;

  std::vector<ReductionNode> reduction_nodes_;
};

}  // namespace fabricast::engine::packet
