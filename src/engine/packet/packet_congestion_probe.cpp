#include "engine/packet/packet_congestion_probe.hpp"

#include <algorithm>

#include "engine/packet/packet_engine.hpp"
#include "network/topology/clos.hpp"

namespace fabricast::engine {
namespace {

/// Maximum total packet count of a probe. A larger transfer is truncated to this count and is assigned the
/// truncated transfer's efficiency.
constexpr std::int64_t kMaxProbePackets = 120'000;
constexpr int kMaxProbeRounds = 10;
constexpr int kMaxProbeSenders = 256;

/// Returns the minimum number of senders that can offer `key.overload_ratio`, up to kMaxProbeSenders. The
/// count is minimized because each sender may fill its ingress allocation of the switch buffer, for which
/// other ports compete in a real switch.
int count_probe_senders(const ProbeKey& key) {
  const int queue_pairs_per_sender = std::max(1, static_cast<int>(key.queue_pair_count / key.overload_ratio));
  return std::min(divide_round_up(key.queue_pair_count, queue_pairs_per_sender), kMaxProbeSenders);
}

/// An incast to NIC 0 from senders on one switch.
class ProbeSimulation {
 public:
  ProbeSimulation(const Fabric& fabric, Rate line_rate, const ProbeKey& key, Bytes bytes)
      : sender_count_(count_probe_senders(key)),
        server_{.gpus_per_node = 1, .scaleup_domain = 1, .nics_per_node = 1, .nic_rate = line_rate},
        placement_(server_, sender_count_ + 1, PlacementKind::Packed, 1),
        shape_{sender_count_ + 1, 1, 1, {{.child_count = sender_count_ + 1}}},
        topology_(network::build_clos(shape_, line_rate)),
        routes_(shape_, topology_),
        engine_({placement_, topology_, routes_, fabric, nccl_}, {.has_warm_connections = key.is_warm}),
        operation_(engine_.add_operation(build_incast(key, bytes, line_rate / key.queue_pair_count))) {}

  /// Runs the incast after `idle_gap`, and returns its duration.
  Duration run_round(Duration idle_gap) {
    std::vector<TransferId> completed;
    const Time start = engine_.advance_time(now_ + idle_gap, completed);
    engine_.start_transfer(operation_, TransferId(0));
    now_ = engine_.advance_time(Time::infinity(), completed);
    return now_ - start - engine_.get_network().get_lookahead();
  }

  bool has_pfc_pauses() { return engine_.finish_run().packets->pause_count > 0; }

 private:
  packet::BuiltCollective build_incast(const ProbeKey& key, Bytes bytes, Rate fair_share) {
    const MessageWindowParams message_window = key.message_window.value_or(MessageWindowParams{bytes});
    const std::int64_t message_count = divide_round_up(bytes.count(), message_window.message_size.count());
    packet::SendChannel send_channel{.message_count = message_count,
                                     .window_size = static_cast<std::int32_t>(
                                         std::min<std::int64_t>(message_window.window_size, message_count)),
                                     .message_size = bytes / message_count,
                                     .posting_delay = message_window.posting_delay,
                                     .delays_first_message = false};
    if (key.pacing_ratio)
      send_channel.message_interval = send_channel.message_size / (fair_share * *key.pacing_ratio);
    packet::ReceiveChannel receive_channel{
        .state_index = 0, .message_count = message_count, .message_size = send_channel.message_size};
    receive_channel.received_bytes.resize(send_channel.window_size);
    for (int queue_pair_index = 0; queue_pair_index < key.queue_pair_count; ++queue_pair_index) {
      const packet::ConnectionKey connection_key{static_cast<std::uint64_t>(queue_pair_index),
                                                 network::NicId(1 + queue_pair_index % sender_count_),
                                                 network::NicId(0)};
      packet::QueuePairTable& queue_pairs = engine_.get_queue_pairs();
      packet::connect_channels(connection_key, std::array{0}, send_channel, receive_channel, queue_pairs);
      packet::Sender& sender =
          queue_pairs.get_host(connection_key.from)
              .get_sender(packet::SenderId(queue_pairs.get_persistent_sender(connection_key, 0)));
      if (key.overload_ratio < key.queue_pair_count) sender.rate_limit = fair_share * key.overload_ratio;
    }

    packet::BuiltCollective collective;
    for (int host = 0; host <= sender_count_; ++host) {
      packet::CollectiveProxy& proxy = engine_.get_network().get_host(host).get_proxy();
      proxy.collective_states.push_back(
          {.end_send_channel = static_cast<std::int32_t>(proxy.send_channels.size()),
           .end_receive_channel = static_cast<std::int32_t>(proxy.receive_channels.size()),
           .tail_latency = engine_.get_network().get_lookahead()});
      collective.participants.push_back({host, 0});
    }
    return collective;
  }

  int sender_count_;
  Server server_;
  network::RankPlacement placement_;
  network::ClosShape shape_;
  network::Topology topology_;
  network::ClosRoutes routes_;
  NcclSettings nccl_;
  packet::PacketEngine engine_;
  CollectiveOperationId operation_;
  Time now_;
};

}  // namespace

PacketCongestionProbe::PacketCongestionProbe(const ProbeConfig& config)
    : fabric_(config.make_fabric()), line_rate_(config.line_rate), timeout_(config.retransmission_timeout) {}

ProbeResult PacketCongestionProbe::run_probe(const ProbeKey& key) {
  std::unique_lock lock(mutex_);
  CacheEntry& entry = cache_[key];
  lock.unlock();
  std::call_once(entry.init_flag, [&] { entry.result = measure_efficiency(key); });
  return entry.result;
}

ProbeResult PacketCongestionProbe::measure_efficiency(const ProbeKey& key) const {
  const Bytes budget = fabric_.mtu * kMaxProbePackets / key.queue_pair_count;
  const Bytes bytes = std::clamp(key.bytes_per_queue_pair, Bytes(1), key.idle_gap ? budget / 2 : budget);
  const int round_count =
      key.idle_gap ? static_cast<int>(std::min<double>(kMaxProbeRounds, budget / bytes)) : 1;
  ProbeSimulation simulation(fabric_, line_rate_, key, bytes);
  Duration elapsed_time = simulation.run_round(Duration());
  if (round_count > 1) {
    elapsed_time = Duration();
    for (int round = 1; round < round_count; ++round)
      elapsed_time += simulation.run_round(*key.idle_gap) / (round_count - 1);
  }

  // Subtract the time that the flow engine already models: the link-limited or window-limited time, plus one
  // network crossing.
  const MessageWindowParams message_window = key.message_window.value_or(MessageWindowParams{bytes});
  const Duration one_way_latency = fabric_.hop_latency + fabric_.nic_latency;
  const Duration serialization_time =
      bytes * (key.queue_pair_count * ((fabric_.mtu + fabric_.header_size) / fabric_.mtu)) / line_rate_;
  const Duration window_limited_time =
      (message_window.posting_delay + one_way_latency * 2) *
      (bytes / (message_window.message_size * message_window.window_size) - 1);
  const Duration paced_time =
      key.pacing_ratio ? bytes * key.queue_pair_count / (line_rate_ * *key.pacing_ratio) : Duration();
  const Duration lost_time = elapsed_time - message_window.posting_delay - one_way_latency -
                             std::max({serialization_time, window_limited_time, paced_time});
  return {std::max(serialization_time, paced_time) /
              (std::max(serialization_time, paced_time) + std::max(lost_time, Duration())),
          simulation.has_pfc_pauses()};
}

}  // namespace fabricast::engine
