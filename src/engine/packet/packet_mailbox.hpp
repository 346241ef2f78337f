// Buffers packets in flight by destination node. One thread posts during a window, and any thread collects
// during the next window.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/packet/packet.hpp"

namespace fabricast::engine::packet {

/// Bitset with one bit per node.
using NodeSet = std::vector<std::uint64_t>;

class PacketMailbox {
 public:
  explicit PacketMailbox(int node_count)
      : inboxes_(node_count), pending_nodes_(divide_round_up(node_count, 64)) {}

  void post_packet(int node, const Packet& packet) { allocate_packet(node, packet.arrival_time) = packet; }
  /// Returns storage for a packet that arrives at `arrival_time`. Modifying the packet in place is faster
  /// than copying a modified one, whose narrow stores would stall the wide load.
  Packet& allocate_packet(int node, Time arrival_time) {
    Inbox& inbox = inboxes_[node];
    if (inbox.head_packet_count == kPacketsPerChunk) add_chunk(inbox, node);
    earliest_time_ = std::min(earliest_time_, arrival_time);
    return inbox.head_chunk->packets[inbox.head_packet_count++];
  }
  /// Schedules `node` for processing in the next window, even if it has no packet.
  void mark_node_pending(int node, Time time) {
    pending_nodes_[node / 64] |= std::uint64_t{1} << (node % 64);
    earliest_time_ = std::min(earliest_time_, time);
  }

  /// Calls `visit(first, count)` for contiguous batches of the node's packets, in unspecified order. The
  /// packets are valid until clear().
  template <class Visitor>
  void collect_packets(int node, Visitor visit) {
    Inbox& inbox = inboxes_[node];
    if (inbox.head_chunk == nullptr) return;
    int count = inbox.head_packet_count;
    for (Chunk* chunk = inbox.head_chunk; chunk != nullptr;
         chunk = chunk->next_chunk, count = kPacketsPerChunk)
      visit(chunk->packets.data(), count);
    inbox = Inbox();
  }

  Time get_earliest_time() const { return earliest_time_; }
  /// Returns an upper bound on the number of buffered packets.
  std::size_t estimate_packet_count() const { return used_chunk_count_ * kPacketsPerChunk; }
  NodeSet& get_pending_nodes() { return pending_nodes_; }
  /// Releases all chunks for reuse. Call after all packets have been collected.
  void clear() {
    used_chunk_count_ = 0;
    earliest_time_ = Time::infinity();
  }

 private:
  static constexpr int kPacketsPerChunk = 15;
  static constexpr std::size_t kChunksPerBlock = 256;

  struct alignas(64) Chunk {
    Chunk* next_chunk = nullptr;
    std::array<Packet, kPacketsPerChunk> packets;
  };
  struct Inbox {
    Chunk* head_chunk = nullptr;
    int head_packet_count = kPacketsPerChunk;
  };

  [[gnu::cold, gnu::noinline]] void add_block() { blocks_.push_back(std::make_unique<Block>()); }
  void add_chunk(Inbox& inbox, int node) {
    if (used_chunk_count_ == blocks_.size() * kChunksPerBlock) add_block();
    Chunk& chunk = (*blocks_[used_chunk_count_ / kChunksPerBlock])[used_chunk_count_ % kChunksPerBlock];
    ++used_chunk_count_;
    chunk.next_chunk = inbox.head_chunk;
    inbox = {&chunk, 0};
    mark_node_pending(node, Time::infinity());
  }

  using Block = std::array<Chunk, kChunksPerBlock>;
  std::vector<Inbox> inboxes_;
  NodeSet pending_nodes_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::size_t used_chunk_count_ = 0;
  Time earliest_time_ = Time::infinity();
};

}  // namespace fabricast::engine::packet
