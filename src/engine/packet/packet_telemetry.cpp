// Copies the port counters into the run's telemetry between windows.
#include <numeric>

#include "engine/core/run_recorder.hpp"
#include "engine/packet/packet_network.hpp"

namespace fabricast::engine::packet {
namespace {

/// Byte count whose serialization time is used to compute a port's rate. 64 KiB makes the rounding error
/// negligible.
constexpr int kRateReferenceBytes = 1 << 16;

}  // namespace

void NetworkDevice::read_port_stats(int port_index, Time end_time, LinkStats& stats) const {
  const Port& port = ports_[port_index];
  stats.dropped_by_link = counters_[port_index].dropped_by_link;
  stats.dropped_by_nic = counters_[port_index].dropped_by_nic;
  stats.corrupted_packet_count = static_cast<double>(counters_[port_index].corrupted_packet_count);
  stats.blocked_time = counters_[port_index].blocked_time;
  double depth_time_integral = 0;
  for (int traffic_class = 0; traffic_class < kTrafficClassCount; ++traffic_class) {
    if (config_.queue_index_by_class[traffic_class] < 0) continue;
    const PortClassQueue& queue = get_queue(port_index, traffic_class);
    depth_time_integral += queue.depth_time_integral;
    if ((port.blocked_classes & port.backlogged_classes & network::to_class_bit(traffic_class)) != 0)
      stats.blocked_time += std::max(Duration(), end_time - queue.blocked_since);
  }
  stats.mean_queueing_delay =
      Duration::from_double(depth_time_integral / std::max(1.0, static_cast<double>(port.sent_bytes)));
}

void NetworkDevice::record_queueing_delay(const Port& port, const Packet& packet, Time now,
                                          WorkerContext& context) const {
  if (packet.kind != PacketKind::Data) return;
  const std::span<const NicPair> nic_pairs = config_.traced_nic_pairs;
  for (int pair_index = 0; pair_index < std::ssize(nic_pairs); ++pair_index) {
    if (nic_pairs[pair_index].to.get_index() != packet.to ||
        nic_pairs[pair_index].from != packet.header->from)
      continue;
    // `delay` is zero on a link from a NIC, because a NIC creates each packet at transmission time.
    const Duration delay = config_.context.topology.is_nic(config_.context.topology.get_link(port.link).from)
                               ? Duration()
                               : now - packet.arrival_time;
    QueueingDelayStats& delay_stats =
        context.queueing_delays[{pair_index, packet.hop_count + hop_count_increment_, port.link}];
    delay_stats = {delay_stats.packet_count + 1,
                   delay_stats.total_delay_ns + std::llround(delay / nanoseconds(1)),
                   std::max(delay_stats.max_delay, delay)};
  }
}

const NetworkDevice& PacketNetwork::get_source_device(network::LinkId link) const {
  const int node = get_source_node(link);
  return node < host_count_ ? static_cast<const NetworkDevice&>(hosts_[node]) : switches_[node - host_count_];
}

void PacketNetwork::update_link_stats(network::LinkId link) {
  // Fraction of the nominal rate below which a link is degraded. It allows for rounding in the port's time
  // per byte.
  constexpr double kMinFullRateFraction = 0.99;
  const Port& port = get_source_device(link).get_ports()[get_source_port(link)];
  LinkStats& stats = options_.recorder->get_telemetry().links[link];
  const double sent_bytes = static_cast<double>(port.sent_bytes) -
                            std::exchange(stats.wire_bytes, static_cast<double>(port.sent_bytes));
  if (sent_bytes == 0) return;
  const Duration reference_time = port.serialization_rate.compute_serialization_time(kRateReferenceBytes);
  const Duration busy_time = reference_time * (sent_bytes / kRateReferenceBytes);
  stats.busy_time += busy_time;
  if (const double rate_fraction =
          Bytes(kRateReferenceBytes) / topology_.get_link(link).rate / reference_time;
      rate_fraction < kMinFullRateFraction) {
    stats.min_rate_fraction = std::min(stats.min_rate_fraction, rate_fraction);
    stats.degraded_time += busy_time;
  }
}

Time PacketNetwork::record_samples(Time now) {
  Telemetry& telemetry = options_.recorder->get_telemetry();
  const int max_sample_count = options_.recorder->get_limits().sample_count;
  for (; sample_count_ < max_sample_count; ++sample_count_) {
    const Time sample_time(telemetry.sample_period * (sample_count_ + 1));
    if (sample_time > now) return sample_time;
    for (std::size_t index = 0; index < telemetry.link_samples.size(); ++index) {
      const network::LinkId link = telemetry.focus->links[index];
      const NetworkDevice& device = get_source_device(link);
      std::int64_t queued_bytes = 0;
      for (int traffic_class = 0; traffic_class < kTrafficClassCount; ++traffic_class) {
        if (config_.queue_index_by_class[traffic_class] >= 0)
          queued_bytes += device.get_queue(get_source_port(link), traffic_class).queued_bytes;
      }
      telemetry.link_samples[index].queued_bytes.push_back(static_cast<double>(queued_bytes));
      // `sent_bytes` is cumulative until the run ends, and excludes the unsent part of the packet in
      // transmission.
      const Port& port = device.get_ports()[get_source_port(link)];
      const double unsent_bytes = std::clamp(
          (port.free_time - sample_time) /
              port.serialization_rate.compute_serialization_time(kRateReferenceBytes) * kRateReferenceBytes,
          0.0, config_.max_packet_size.to_double());
      std::vector<double>& cumulative_bytes = telemetry.link_samples[index].sent_bytes;
      cumulative_bytes[sample_count_] = std::max(sample_count_ > 0 ? cumulative_bytes[sample_count_ - 1] : 0,
                                                 static_cast<double>(port.sent_bytes) - unsent_bytes);
    }
  }
  return Time::infinity();
}

void PacketNetwork::fill_telemetry(Time end_time, const DurationHistogram& latencies) {
  Telemetry& telemetry = options_.recorder->get_telemetry();
  telemetry.packet_latencies = latencies;
  for (int index = 0; index < telemetry.links.size(); ++index) {
    const network::LinkId link(index);
    update_link_stats(link);
    get_source_device(link).read_port_stats(get_source_port(link), end_time, telemetry.links[link]);
    const network::Link& topology_link = topology_.get_link(link);
    if (!topology_.is_nic(topology_link.to))
      telemetry.links[link].blocking_link =
          get_switch(topology_link.to).find_blocking_link(get_source_port(topology_link.reverse));
  }
  if (!telemetry.focus) return;
  record_samples(Time::infinity());
  for (LinkSamples& samples : telemetry.link_samples)
    std::adjacent_difference(samples.sent_bytes.begin(), samples.sent_bytes.end(),
                             samples.sent_bytes.begin());
  for (const WorkerState& worker : workers_) {
    for (const auto& [key, delay_stats] : worker.context.queueing_delays) {
      QueueingDelayStats& total = telemetry.queueing_delays[key];
      total = {total.packet_count + delay_stats.packet_count,
               total.total_delay_ns + delay_stats.total_delay_ns,
               std::max(total.max_delay, delay_stats.max_delay)};
    }
  }
}

}  // namespace fabricast::engine::packet
