// The packet implementation of Engine: starts transfers in hosts and reports their completion.
//
// Every completion is known one window in advance, so the driver can start dependent transfers at exactly
// that time, before any node has reached it.
#pragma once

#include <vector>

#include "engine/packet/collective_builder.hpp"

namespace fabricast::engine::packet {

class PacketEngine final : public Engine {
 public:
  PacketEngine(const SimulationContext& context, const PacketOptions& options);

  CollectiveOperationId prepare_operation(CollectiveOperation operation) override;
  void start_transfer(CollectiveOperationId operation, TransferId transfer) override;
  void start_transfer(const workload::Flow& flow, TransferId transfer) override;
  Time advance_time(Time time_limit, std::vector<TransferId>& completed) override;
  NetworkTotals finish_run() override;

  // Accessors for congestion probes, which build their channels directly.
  PacketNetwork& get_network() { return network_; }
  QueuePairTable& get_queue_pairs() { return queue_pairs_; }
  CollectiveOperationId add_operation(BuiltCollective operation) {
    return operations_.add(std::move(operation));
  }

 private:
  struct ActiveTransfer {
    /// The collective operation; invalid for a raw flow.
    CollectiveOperationId operation;
    int remaining_repeat_count = 0;
    int remaining_part_count = 0;
    Time end_time;

    network::NicId from;
    network::NicId to;
    /// The queue pairs of a raw flow. Each one's `number` is set to 0 when it completes.
    absl::InlinedVector<QueuePair, 1> queue_pairs;
  };

  ActiveTransfer& activate_transfer(TransferId transfer);
  void start_participants(TransferId transfer);
  /// Reserves the reduction trees of `operation`. Returns false if that would exceed `max_reduction_trees` or
  /// `reductions_per_port`; the transfer then waits in FIFO order.
  bool reserve_trees(const BuiltCollective& operation);
  void release_trees(const BuiltCollective& operation);
  void apply_link_events(Time time);
  void record_completion(const CompletionEvent& completion);
  /// Returns false if the transfer repeats or is delayed by a fault.
  bool try_complete_transfer(TransferId transfer);

  SimulationContext context_;
  PacketOptions options_;
  PacketNetwork network_;
  QueuePairTable queue_pairs_;
  Time now_;
  IdVector<CollectiveOperationId, BuiltCollective> operations_;
  IdVector<TransferId, ActiveTransfer> active_transfers_;
  int active_transfer_count_ = 0;
  EventQueue<TransferId> completions_;
  std::vector<CompletionEvent> window_completions_;
  std::int64_t window_count_ = 0;

  ReductionTreeFaultTracker tree_fault_tracker_{context_, network_.get_config().retransmission_timeout};
  int active_tree_count_ = 0;
  absl::flat_hash_map<std::int32_t, int> reduction_counts_by_link_;
  std::vector<TransferId> transfers_awaiting_trees_;
};

}  // namespace fabricast::engine::packet
