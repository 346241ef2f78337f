// Fault representations for the engines and the driver: scheduled link events and straggler GPUs.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "network/routing/fault_aware_routing.hpp"
#include "network/topology/rank_placement.hpp"
#include "scenario/mechanisms.hpp"

namespace fabricast::engine {

struct NicPair {
  network::NicId from;
  network::NicId to;
};

/// The start or end of a fault on one directed link.
struct LinkEvent {
  enum class Kind {
    /// The link drops all packets.
    Down,
    /// The link is withdrawn from routing.
    Withdrawn,
    /// `value` is the factor by which serialization time increases.
    Slow,
    /// `value` is the bit error rate.
    BitErrors,
    /// The destination NIC pauses the link continuously and accepts no packets.
    PauseStorm,
  };
  Time time;
  network::LinkId link;
  Kind kind = Kind::Down;
  bool is_start = true;
  double value = 0;
};

struct LinkState {
  bool is_down = false;
  bool has_pause_storm = false;
  double slowdown = 1;
  double bit_error_rate = 0;

  /// Returns the probability that a packet of `packet_size` has at least one bit error at `bit_error_rate`.
  double compute_loss_rate(Bytes packet_size) const {
    return -std::expm1(packet_size.to_double() * 8 * std::log1p(-bit_error_rate));
  }
};

/// Current link states and routes of one run. The engine advances it in simulated time.
class NetworkState {
 public:
  NetworkState(const network::Topology& topology, const network::Routes& baseline_routes,
               std::vector<LinkEvent> events);

  const network::Routes& get_routes() const { return routes_; }
  const LinkState& get_link_state(network::LinkId link) const { return link_states_[link]; }
  Time get_next_event_time() const {
    return next_event_index_ < events_.size() ? events_[next_event_index_].time : Time::infinity();
  }
  /// Applies and returns all events scheduled at get_next_event_time().
  std::span<const LinkEvent> apply_next_events();

 private:
  void update_link_state(network::LinkId link);

  network::FaultAwareRouting routes_;
  std::vector<LinkEvent> events_;
  std::size_t next_event_index_ = 0;
  /// Start events of the active faults, keyed by link. One link can have multiple active faults.
  std::multimap<network::LinkId, LinkEvent> active_events_;
  IdVector<network::LinkId, LinkState> link_states_;
};

struct RetryAttempt {
  Time time;
  /// If true, the connection fails at `time` instead of retrying.
  bool limit_exceeded = false;
};
/// Returns the first retry at or after `earliest_time` of a sender that has received no ACK since
/// `last_ack_time`.
RetryAttempt compute_first_retry(const TransportSettings& transport, Duration first_timeout,
                                 Time last_ack_time, Time earliest_time);

struct Straggler {
  network::GpuId first_gpu;
  int gpu_count = 1;
  Time start_time;
  Time end_time = Time::infinity();
  double slowdown = 1;

  bool contains_gpu(network::GpuId gpu) const {
    return gpu >= first_gpu && gpu.get_index() < first_gpu.get_index() + gpu_count;
  }
  /// Returns the end time of compute that begins at `start` and takes `work` at full speed.
  Time compute_end_time(Time start, Duration work) const;
};

}  // namespace fabricast::engine
