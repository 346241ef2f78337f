#include "engine/packet/queue_pair_table.hpp"

namespace fabricast::engine::packet {

std::uint8_t QueuePairTable::activate_traffic_class(int priority) {
  const int traffic_class = priority >= 0 ? priority : network_.get_config().fabric.classes.data_class;
  network_.activate_traffic_class(traffic_class);
  return static_cast<std::uint8_t>(traffic_class);
}

QueuePair QueuePairTable::open_queue_pair(const ConnectionKey& key, int queue_pair_index) {
  const PacketEngineConfig& config = network_.get_config();
  const SimulationContext& context = config.context;
  const QueuePair queue_pair{++opened_queue_pair_count_, get_host(key.from).open_sender(),
                             get_host(key.to).open_receiver()};
  const std::uint8_t traffic_class = activate_traffic_class(key.traffic_class);
  get_host(key.to).get_receiver(queue_pair.receiver).endpoint = {
      queue_pair.number, key.to, key.from, queue_pair.sender.get_index(), traffic_class};

  Sender& sender = get_host(key.from).get_sender(queue_pair.sender);
  sender.endpoint = {queue_pair.number, key.from, key.to, queue_pair.receiver.get_index(), traffic_class};
  const std::uint64_t connection_hash = context.hash_connection(key.connection_id, key.from, key.to);
  sender.flow_label = network::make_flow_label(connection_hash, queue_pair_index, config.ports_per_nic);
  sender.connection_hash = hash_integers(connection_hash, queue_pair_index);
  sender.timeout = config.retransmission_timeout;
  const Fabric& fabric = config.fabric;
  if (config.uses_spraying && network::PathMonitor::is_enabled(fabric.transport))
    sender.path_monitor = std::make_unique<network::PathMonitor>(fabric.transport);
  if (const auto socket_rate = fabric.host_stack.get_socket_rate())
    sender.rate_limit = *socket_rate * (config.path_parameters.packet_size / fabric.mtu);
  sender.is_traced = options_.trace_config.value_observer != nullptr && options_.trace_config.nic == key.from;
  if (config.congestion_control)
    sender.congestion_state = config.congestion_control->create_state(
        context.topology.get_link(context.topology.get_uplink(key.from)).rate);
  if (config.congestion_control && options_.has_warm_connections) sender.congestion_state->warm_up();
  return queue_pair;
}

std::int32_t QueuePairTable::get_persistent_sender(const ConnectionKey& key, int queue_pair_index) {
  const auto [entry, inserted] = persistent_senders_.try_emplace(hash_integers(
      key.connection_id, key.from.get_index(), key.to.get_index(), key.traffic_class, queue_pair_index));
  if (inserted) entry->second = open_queue_pair(key, queue_pair_index).sender.get_index();
  return entry->second;
}

std::int32_t QueuePairTable::open_reduction_sender(network::NicId from, int priority,
                                                   std::int32_t leaf_slot) {
  const SenderId id = get_host(from).open_sender();
  Sender& sender = get_host(from).get_sender(id);
  sender.endpoint = {++opened_queue_pair_count_, from, network::NicId(), leaf_slot,
                     activate_traffic_class(priority)};
  sender.is_reduction = true;
  return id.get_index();
}

void connect_channels(const ConnectionKey& key, std::span<const int> queue_pair_indices,
                      SendChannel send_channel, ReceiveChannel receive_channel, QueuePairTable& queue_pairs) {
  // XORed into `connection_id` so that clear-to-send messages use a different connection from data in the
  // same direction.
  constexpr std::uint64_t kClearToSendSalt = 0x435453;
  CollectiveProxy& sender_proxy = queue_pairs.get_host(key.from).get_proxy();
  CollectiveProxy& receiver_proxy = queue_pairs.get_host(key.to).get_proxy();
  for (const int queue_pair_index : queue_pair_indices)
    send_channel.sender_slots.push_back(queue_pairs.get_persistent_sender(key, queue_pair_index));
  if (send_channel.message_count > send_channel.window_size) {
    receive_channel.cts_sender_slot = queue_pairs.get_persistent_sender(
        {key.connection_id ^ kClearToSendSalt, key.to, key.from, key.traffic_class}, 0);
    receive_channel.cts_remote_channel = static_cast<std::int32_t>(sender_proxy.receive_channels.size());
    sender_proxy.receive_channels.push_back(
        {.message_size = kClearToSendSize,
         .cleared_channel_index = static_cast<std::int32_t>(sender_proxy.send_channels.size())});
    sender_proxy.receive_channels.back().received_bytes.resize(send_channel.window_size);
  }
  send_channel.remote_channel_index = static_cast<std::int32_t>(receiver_proxy.receive_channels.size());
  receiver_proxy.receive_channels.push_back(std::move(receive_channel));
  sender_proxy.send_channels.push_back(std::move(send_channel));
}

}  // namespace fabricast::engine::packet
