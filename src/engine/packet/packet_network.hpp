// All hosts and switches, advanced in conservative lookahead windows. A window is no longer than the minimum
// link delay, so no packet is sent and received in the same window, and its nodes can run in any order on any
// thread.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "engine/packet/host.hpp"
#include "engine/packet/node_wakeup_tree.hpp"
#include "engine/packet/packet_options.hpp"
#include "engine/packet/switch.hpp"
#include "engine/packet/worker_pool.hpp"

namespace fabricast::engine::packet {

class PacketNetwork {
 public:
  PacketNetwork(const SimulationContext& context, const PacketOptions& options);

  const PacketEngineConfig& get_config() const { return config_; }
  /// Minimum time between a node's event and any transfer completion that it causes.
  Duration get_lookahead() const { return lookahead_; }
  Duration get_window_length() const { return window_length_; }
  Time get_next_event_time() const;
  /// Runs all events from get_next_event_time() up to `end_time`, which must be at most one window later.
  /// Appends the resulting future completions to `completions`.
  void run_window(Time end_time, std::vector<CompletionEvent>& completions);
  std::int64_t count_delivered_packets() const;
  const std::optional<RetryExceededError>& get_retry_error() const { return retry_error_; }

  // The following functions must be called between windows.
  int get_host_index(network::NicId nic) const { return nic.get_index() / nics_per_host_; }
  Host& get_host(int index) { return hosts_[index]; }
  Switch& get_switch(network::NodeId node) { return switches_[node.get_index() - topology_.get_nic_count()]; }
  const Switch& get_switch(network::NodeId node) const {
    return switches_[node.get_index() - topology_.get_nic_count()];
  }
  /// Schedules host `host_index` to run at `time`. Call after adding an event at that time to the host.
  void wake_node(int host_index, Time time) {
    wakeups_.set_wakeup_time(host_index, std::min(wakeups_.get_wakeup_time(host_index), time));
  }
  /// Returns the time of the next link event. No window may extend past it until apply_link_events() has been
  /// called.
  Time get_next_link_event_time() const {
    return network_state_ != nullptr ? network_state_->get_next_event_time() : Time::infinity();
  }
  void apply_link_events();
  /// Allocates the queues of `traffic_class` and of its ACK and notification classes. Call before any of its
  /// data is sent.
  void activate_traffic_class(int traffic_class);

  /// Returns the totals of a run that ended at `end_time`, and flushes the remaining records to the
  /// observers.
  NetworkTotals finish_run(Time end_time);

 private:
  struct WorkerState {
    WorkerState(TransportHeaderPool& pool, int node_count)
        : context(pool), mailboxes{PacketMailbox(node_count), PacketMailbox(node_count)} {}

    WorkerContext context;
    std::array<PacketMailbox, 2> mailboxes;
    std::vector<std::pair<int, Time>> wakeup_updates;
  };

  Port make_port(network::LinkId id) const;
  int get_source_node(network::LinkId id) const;
  int get_source_port(network::LinkId id) const;
  void add_class_queues(int traffic_class);
  void add_second_virtual_lane(int traffic_class);
  int get_node_count() const { return static_cast<int>(hosts_.size() + switches_.size()); }
  void collect_active_nodes();
  void process_node_batches(WorkerState& worker);
  void process_node(int node, WorkerState& worker);
  void flush_observers(Time end_time);

  // Telemetry functions, defined in packet_telemetry.cpp.
  const NetworkDevice& get_source_device(network::LinkId link) const;
  /// Adds the bytes that `link` has sent since the last call to its LinkStats, at the port's current rate.
  void update_link_stats(network::LinkId link);
  /// Records the samples that are due at `now`, and returns the time of the next sample.
  Time record_samples(Time now);
  void fill_telemetry(Time end_time, const DurationHistogram& latencies);

  const network::Topology& topology_;
  NetworkState* network_state_;
  PacketOptions options_;
  PacketEngineConfig config_;
  Duration lookahead_;
  Duration window_length_;
  int nics_per_host_;
  int host_count_;
  /// Serialization rate of each node's fastest link.
  std::vector<network::SerializationRate> max_node_rates_;
  /// Links into NICs that are in a pause storm.
  std::set<network::LinkId> storm_links_;
  /// Hosts have the lowest node indices, followed by switches.
  std::deque<Host> hosts_;
  std::vector<Switch> switches_;

  TransportHeaderPool header_pool_;
  std::deque<WorkerState> workers_;
  NodeWakeupTree wakeups_;
  /// Index of the mailbox that the next window reads.
  int read_mailbox_index_ = 0;
  std::vector<PacketMailbox*> incoming_mailboxes_;
  std::vector<int> active_nodes_;
  std::atomic<std::size_t> next_active_index_ = 0;
  std::size_t node_batch_size_ = 1;
  Time window_start_;
  Time window_end_;
  std::optional<RetryExceededError> retry_error_;
  std::vector<PacketRecord> packet_records_;
  bool is_sampling_ = false;
  int sample_count_ = 0;
  /// Thread pool, created for the first window with at least PacketOptions::min_parallel_packets packets.
  std::optional<WorkerPool> worker_pool_;
};

}  // namespace fabricast::engine::packet
