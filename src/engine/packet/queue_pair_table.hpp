// Opens queue pairs, and caches those of collectives for reuse between operations.
#pragma once

#include <cstdint>

#include "base/abseil.hpp"
#include "engine/packet/packet_network.hpp"

namespace fabricast::engine::packet {

struct QueuePair {
  std::uint32_t number = 0;
  SenderId sender;
  ReceiverId receiver;
};

struct ConnectionKey {
  /// Flow ID, or communicator ID plus channel index; the input of SimulationContext::hash_connection().
  std::uint64_t connection_id = 0;
  network::NicId from;
  network::NicId to;
  /// Traffic class, or -1 for the fabric's data class.
  int traffic_class = -1;
};

class QueuePairTable {
 public:
  QueuePairTable(PacketNetwork& network, const PacketOptions& options)
      : network_(network), options_(options) {}

  /// Opens a new queue pair with initial congestion control state.
  QueuePair open_queue_pair(const ConnectionKey& key, int queue_pair_index);
  /// Returns the sender slot of a persistent queue pair, which is opened on first use and never closed.
  std::int32_t get_persistent_sender(const ConnectionKey& key, int queue_pair_index);
  /// Opens a sender that feeds the reduction tree node at `leaf_slot`.
  std::int32_t open_reduction_sender(network::NicId from, int priority, std::int32_t leaf_slot);

  Host& get_host(network::NicId nic) { return network_.get_host(network_.get_host_index(nic)); }

 private:
  std::uint8_t activate_traffic_class(int priority);

  PacketNetwork& network_;
  const PacketOptions& options_;
  std::uint32_t opened_queue_pair_count_ = 0;
  absl::flat_hash_map<std::uint64_t, std::int32_t> persistent_senders_;
};

/// Appends `send_channel` and `receive_channel` to their hosts' proxies and connects them over the persistent
/// queue pairs in `queue_pair_indices`. If the messages exceed one window, one more queue pair carries the
/// clear-to-send messages.
void connect_channels(const ConnectionKey& key, std::span<const int> queue_pair_indices,
                      SendChannel send_channel, ReceiveChannel receive_channel, QueuePairTable& queue_pairs);

}  // namespace fabricast::engine::packet
