#include "engine/packet/packet_network.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <utility>

#include "base/option_reference.hpp"
#include "engine/core/run_recorder.hpp"

namespace fabricast::engine::packet {
namespace {

constexpr std::size_t kBatchesPerThread = 32;
/// Maximum number of worker threads. Each thread has an inbox for every node, so the cost of collecting
/// arrivals grows with the thread count.
constexpr int kMaxPacketThreads = 16;

int count_nics_per_domain(const SimulationContext& context) {
  const Server& server = context.placement.get_server();
  return std::max(1, divide_round_up(server.scaleup_domain, server.gpus_per_node) * server.nics_per_node);
}

}  // namespace

PacketNetwork::PacketNetwork(const SimulationContext& context, const PacketOptions& options)
    : topology_(context.topology),
      network_state_(context.network_state),
      options_(options),
      config_(context),
      lookahead_(
          std::min({config_.compute_min_link_delay(), std::max(options.min_tail_latency, nanoseconds(10)),
                    ArrivalSorter::kMaxWindowLength})),
      window_length_(lookahead_ / options.window_subdivisions),
      nics_per_host_(count_nics_per_domain(context)),
      host_count_(std::max(
          divide_round_up(topology_.get_nic_count(), nics_per_host_),
          divide_round_up(context.placement.get_gpu_count(), context.placement.get_server().scaleup_domain))),
      header_pool_(config_.congestion_requirements.header_memory_size),
      wakeups_(host_count_ + topology_.get_nodes().size() - topology_.get_nic_count()) {
  if (options.recorder != nullptr) {
    const std::optional<TelemetryFocus>& focus = options.recorder->get_telemetry().focus;
    config_.tracks_blocking_ports = true;
    is_sampling_ = focus.has_value();
    if (focus) config_.traced_nic_pairs = focus->nic_pairs;
  }
  for (const network::Node& node : topology_.get_nodes()) {
    if (std::cmp_greater_equal(node.links.count, Packet::kNoPort)) {
      throw InputError({refer_to_option("engine") + " packet"},
                       std::format("a switch has {} ports", node.links.count),
                       "use the flow engine, or switches of fewer than 65,535 ports");
    }
    Rate rate(1);
    for (int port = 0; port < node.links.count; ++port)
      rate = std::max(rate, topology_.get_link(node.links[port]).rate);
    max_node_rates_.emplace_back(std::max(rate, gigabits_per_second(0.001)));
  }
  for (int host = 0; host < host_count_; ++host) {
    std::vector<Port> ports;
    for (int nic = host * nics_per_host_;
         nic < std::min(topology_.get_nic_count(), (host + 1) * nics_per_host_); ++nic)
      ports.push_back(make_port(topology_.get_uplink(network::NicId(nic))));
    hosts_.emplace_back(config_, network::NicId(host * nics_per_host_), std::move(ports));
  }
  switches_.reserve(topology_.get_nodes().size() - topology_.get_nic_count());
  for (int node = topology_.get_nic_count(); node < topology_.get_nodes().size(); ++node) {
    const network::LinkRange links = topology_.get_node(network::NodeId(node)).links;
    std::vector<Port> ports(links.count);
    for (int port = 0; port < links.count; ++port) ports[port] = make_port(links[port]);
    switches_.emplace_back(config_, network::NodeId(node), std::move(ports));
  }
  workers_.emplace_back(header_pool_, get_node_count());
}

/// Returns the index of the node that transmits on the link.
int PacketNetwork::get_source_node(network::LinkId id) const {
  const int from = topology_.get_link(id).from.get_index();
  return from < topology_.get_nic_count() ? from / nics_per_host_
                                          : host_count_ + from - topology_.get_nic_count();
}

int PacketNetwork::get_source_port(network::LinkId id) const {
  const network::NodeId from = topology_.get_link(id).from;
  return topology_.is_nic(from) ? from.get_index() % nics_per_host_
                                : id.get_index() - topology_.get_node(from).links.first.get_index();
}

Port PacketNetwork::make_port(network::LinkId id) const {
  const network::Link& link = topology_.get_link(id);
  const TraceConfig& trace_config = options_.trace_config;
  const LinkState state = network_state_ != nullptr ? network_state_->get_link_state(id) : LinkState();
  Port port{.serialization_rate = network::SerializationRate(link.rate / state.slowdown),
            .link_delay = config_.get_link_delay(id),
            .frame_delay = config_.get_frame_delay(id),
            .peer_node = get_source_node(link.reverse),
            .peer_port = static_cast<std::uint16_t>(get_source_port(link.reverse)),
            .link = id};
  const bool enters_nic = link.to < topology_.get_first_switch();
  port.leads_to_nic = topology_.is_nic(link.to);
  port.is_last_hop = enters_nic && link.from >= topology_.get_first_switch();
  port.forwarding_delay_per_byte =
      port.leads_to_nic || !config_.fabric.switch_settings.cut_through
          ? port.serialization_rate
          : port.serialization_rate.subtract_saturating(max_node_rates_[link.to.get_index()]);
  port.credit_classes =
      !enters_nic ? config_.credit_classes : (topology_.is_nic(link.from) ? network::kAllClasses : 0);
  port.is_traced =
      !config_.traced_nic_pairs.empty() || (trace_config.packet_observer != nullptr &&
                                            (trace_config.link == id || trace_config.link == link.reverse));
  port.is_degraded = state.slowdown > 1;
  port.is_faulty =
      state.is_down || state.bit_error_rate > 0 || (port.is_last_hop && config_.context.loss_rate > 0);
  return port;
}

void PacketNetwork::apply_link_events() {
  for (const LinkEvent& event : network_state_->apply_next_events()) {
    const int node = get_source_node(event.link);
    const int port = get_source_port(event.link);
    NetworkDevice& device =
        node < host_count_ ? static_cast<NetworkDevice&>(hosts_[node]) : switches_[node - host_count_];
    if (options_.recorder != nullptr) update_link_stats(event.link);
    device.update_port(port, make_port(event.link));
    const bool has_pause_storm = network_state_->get_link_state(event.link).has_pause_storm;
    if (has_pause_storm ? !storm_links_.insert(event.link).second : storm_links_.erase(event.link) == 0)
      continue;
    if (has_pause_storm) activate_traffic_class(config_.fabric.classes.data_class);
    for (int traffic_class = 0; traffic_class < kTrafficClassCount; ++traffic_class) {
      if (config_.queue_index_by_class[traffic_class] >= 0 && config_.is_lossless(traffic_class))
        switches_[node - host_count_].on_pause_storm(port, traffic_class, has_pause_storm, event.time);
    }
    wake_node(node, event.time);
  }
}

void PacketNetwork::activate_traffic_class(int traffic_class) {
  const TrafficClasses& classes = config_.fabric.classes;
  const int ack_class = classes.ack_class.value_or(traffic_class);
  for (const int used_class : {traffic_class, ack_class,
                               config_.congestion_requirements.min_notification_interval
                                   ? classes.notification_class.value_or(ack_class)
                                   : ack_class}) {
    if ((config_.second_lane_classes & network::to_class_bit(used_class)) != 0) {
      throw InputError({refer_to_option("engine") + " packet"},
                       std::format("this topology needs class {} as the second virtual lane of class {}",
                                   used_class, config_.paired_class[used_class]),
                       "give the jobs lower traffic classes, and at most four different ones");
    }
    if (config_.queue_index_by_class[used_class] >= 0) continue;
    add_class_queues(used_class);
    if (config_.context.routes.has_second_virtual_lane() && config_.is_lossless(used_class))
      add_second_virtual_lane(used_class);
  }
}

void PacketNetwork::add_class_queues(int traffic_class) {
  config_.queue_index_by_class[traffic_class] = std::ranges::max(config_.queue_index_by_class) + 1;
  for (Host& host : hosts_) host.add_class_queues();
  for (Switch& device : switches_) device.add_class_queues();
}

/// The highest unused traffic class becomes the second virtual lane and inherits the settings of
/// `traffic_class`.
void PacketNetwork::add_second_virtual_lane(int traffic_class) {
  const TrafficClasses& classes = config_.fabric.classes;
  int paired_class = kTrafficClassCount - 1;
  while (paired_class >= 0 &&
         (config_.queue_index_by_class[paired_class] >= 0 || !config_.is_lossless(paired_class) ||
          paired_class == classes.data_class || paired_class == classes.ack_class ||
          paired_class == classes.notification_class))
    --paired_class;
  if (paired_class < 0) {
    throw InputError({refer_to_option("engine") + " packet"},
                     "this topology needs two virtual lanes for each lossless class, and none is left",
                     "use fewer traffic classes, or fewer lossy_classes");
  }
  config_.paired_class[traffic_class] = static_cast<std::uint8_t>(paired_class);
  config_.paired_class[paired_class] = static_cast<std::uint8_t>(traffic_class);
  config_.first_lane_classes |= network::to_class_bit(traffic_class);
  config_.second_lane_classes |= network::to_class_bit(paired_class);
  config_.arbiter.copy_class_settings(paired_class, traffic_class);
  add_class_queues(paired_class);
}

Time PacketNetwork::get_next_event_time() const {
  Time next = wakeups_.get_earliest_time();
  for (const WorkerState& worker : workers_)
    next = std::min(next, worker.mailboxes[read_mailbox_index_].get_earliest_time());
  return next;
}

void PacketNetwork::run_window(Time end_time, std::vector<CompletionEvent>& completions) {
  window_start_ = get_next_event_time();
  if (is_sampling_) end_time = std::min(end_time, record_samples(window_start_));
  window_end_ = end_time;
  collect_active_nodes();
  std::size_t packet_count = 0;
  for (const WorkerState& worker : workers_)
    packet_count += worker.mailboxes[read_mailbox_index_].estimate_packet_count();
  const int thread_count = std::min(options_.thread_count, kMaxPacketThreads);
  const bool is_parallel = thread_count > 1 && packet_count >= options_.min_parallel_packets;
  if (is_parallel && !worker_pool_) {
    while (std::ssize(workers_) < thread_count) workers_.emplace_back(header_pool_, get_node_count());
    worker_pool_.emplace(thread_count, [this](int worker) { process_node_batches(workers_[worker]); });
  }

  incoming_mailboxes_.clear();
  for (WorkerState& worker : workers_) {
    if (worker.mailboxes[read_mailbox_index_].estimate_packet_count() > 0)
      incoming_mailboxes_.push_back(&worker.mailboxes[read_mailbox_index_]);
    worker.context.outgoing_mailbox = &worker.mailboxes[1 - read_mailbox_index_];
  }
  if (is_parallel) {
    next_active_index_ = 0;
    node_batch_size_ = divide_round_up(active_nodes_.size(), kBatchesPerThread * workers_.size());
    worker_pool_->run_round();
  } else {
    for (const int node : active_nodes_) process_node(node, workers_.front());
  }

  for (WorkerState& worker : workers_) {
    worker.mailboxes[read_mailbox_index_].clear();
    for (const auto& [node, time] : worker.wakeup_updates) wakeups_.set_wakeup_time(node, time);
    worker.wakeup_updates.clear();
    WorkerContext& context = worker.context;
    completions.insert(completions.end(), context.completions.begin(), context.completions.end());
    context.completions.clear();
    if (context.retry_error)
      retry_error_ = std::min(retry_error_.value_or(*context.retry_error), *context.retry_error);
  }
  read_mailbox_index_ = 1 - read_mailbox_index_;
  if (options_.trace_config.packet_observer != nullptr || options_.trace_config.value_observer != nullptr)
    flush_observers(end_time);
}

/// Fills `active_nodes_` in descending index order: switches first, so that the shorter host tasks balance
/// the thread loads at the end of the window.
void PacketNetwork::collect_active_nodes() {
  NodeSet& active_set = workers_.front().mailboxes[read_mailbox_index_].get_pending_nodes();
  for (std::size_t other = 1; other < workers_.size(); ++other) {
    NodeSet& other_set = workers_[other].mailboxes[read_mailbox_index_].get_pending_nodes();
    for (std::size_t word_index = 0; word_index < active_set.size(); ++word_index)
      active_set[word_index] |= std::exchange(other_set[word_index], 0);
  }
  wakeups_.for_each_before(window_end_,
                           [&](int node) { active_set[node / 64] |= std::uint64_t{1} << (node % 64); });
  active_nodes_.clear();
  for (auto word_index = static_cast<int>(active_set.size()) - 1; word_index >= 0; --word_index) {
    while (active_set[word_index] != 0) {
      const int bit = 63 - std::countl_zero(active_set[word_index]);
      active_set[word_index] ^= std::uint64_t{1} << bit;
      active_nodes_.push_back(word_index * 64 + bit);
    }
  }
}

void PacketNetwork::process_node_batches(WorkerState& worker) {
  for (std::size_t first = next_active_index_.fetch_add(node_batch_size_); first < active_nodes_.size();
       first = next_active_index_.fetch_add(node_batch_size_)) {
    for (std::size_t i = first; i < std::min(first + node_batch_size_, active_nodes_.size()); ++i)
      process_node(active_nodes_[i], worker);
  }
}

[[gnu::flatten]] void PacketNetwork::process_node(int node, WorkerState& worker) {
  WorkerContext& context = worker.context;
  context.arrival_sorter.collect_arrivals(node, incoming_mailboxes_, window_start_, window_end_,
                                          *context.outgoing_mailbox);
  Time next = node < host_count_ ? hosts_[node].run_window(window_end_, context)
                                 : switches_[node - host_count_].run_window(window_end_, context);
  if (next < window_end_ + window_length_)
    context.outgoing_mailbox->mark_node_pending(node, std::exchange(next, Time::infinity()));
  // Keep an obsolete `current_wakeup` unless it precedes `window_end_`, because a spurious visit is cheaper
  // than updating `wakeups_`.
  if (const Time current_wakeup = wakeups_.get_wakeup_time(node);
      next < current_wakeup || current_wakeup < window_end_)
    worker.wakeup_updates.emplace_back(node, next);
}

void PacketNetwork::flush_observers(Time end_time) {
  for (WorkerState& worker : workers_) {
    for (const TracedValue& value : worker.context.traced_values)
      options_.trace_config.value_observer->on_value(value);
    worker.context.traced_values.clear();
    packet_records_.insert(packet_records_.end(), worker.context.packet_records.begin(),
                           worker.context.packet_records.end());
    worker.context.packet_records.clear();
  }
  std::ranges::sort(packet_records_, {}, [](const PacketRecord& packet) {
    return std::tuple(packet.time, packet.link, packet.kind, packet.traffic_class, packet.returned_credits);
  });
  const auto first_deferred = std::ranges::lower_bound(packet_records_, end_time, {}, &PacketRecord::time);
  for (auto packet = packet_records_.begin(); packet != first_deferred; ++packet)
    options_.trace_config.packet_observer->on_packet(*packet);
  packet_records_.erase(packet_records_.begin(), first_deferred);
}

std::int64_t PacketNetwork::count_delivered_packets() const {
  std::int64_t packet_count = 0;
  for (const WorkerState& worker : workers_) packet_count += worker.context.data_packet_count;
  return packet_count;
}

NetworkTotals PacketNetwork::finish_run(Time end_time) {
  flush_observers(Time::infinity());
  NetworkTotals totals;
  PacketTotals& packet_totals = totals.packets.emplace();
  for (const Host& host : hosts_) {
    totals.payload_bytes += host.get_payload_bytes();
    totals.spine_bytes += host.get_spine_bytes();
    host.append_link_totals(end_time, packet_totals.links);
  }
  totals.payload_bytes = std::round(totals.payload_bytes);
  totals.spine_bytes = std::round(totals.spine_bytes);
  for (const Switch& device : switches_) device.append_link_totals(end_time, packet_totals.links);
  for (const LinkTotals& link : packet_totals.links) packet_totals += link;
  packet_totals.data_packet_count = count_delivered_packets();
  packet_totals.initial_timeout = config_.retransmission_timeout;
  DurationHistogram latencies;
  for (const WorkerState& worker : workers_) {
    packet_totals.retransmit_count += worker.context.retransmit_count;
    packet_totals.timeout_count += worker.context.timeout_count;
    packet_totals.congestion_notification_count += worker.context.congestion_notification_count;
    latencies += worker.context.latency_histogram;
  }
  packet_totals.latency_median = latencies.compute_quantile(0.5);
  packet_totals.latency_p99 = latencies.compute_quantile(0.99);
  packet_totals.latency_p999 = latencies.compute_quantile(0.999);
  if (options_.recorder != nullptr) fill_telemetry(end_time, latencies);
  return totals;
}

}  // namespace fabricast::engine::packet
