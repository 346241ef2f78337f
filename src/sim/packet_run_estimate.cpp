#include "sim/packet_run_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/abseil.hpp"
#include "workload/collective/edges.hpp"

namespace fabricast::sim {
namespace {

/// An engine that counts packets and completes every transfer immediately.
class PacketCounter final : public engine::Engine {
 public:
  PacketCounter(const engine::SimulationContext& context, PacketRunEstimate& estimate)
      : context_(context), estimate_(estimate), is_sender_(context.topology.get_nic_count()) {}

  engine::CollectiveOperationId prepare_operation(engine::CollectiveOperation operation) override {
    TransferCounts counts;
    absl::flat_hash_set<std::uint64_t> connections;
    std::int64_t queue_pair_count = 0;
    for (const engine::CollectiveInstance& instance : operation.instances) {
      const workload::CollectivePlan& plan = *instance.plan;
      // Each message beyond the window needs a clear-to-send packet on a separate queue pair.
      const std::int64_t clear_to_send_count =
          std::max<std::int64_t>(0, plan.message_count - plan.message_costs.window_size);
      const auto count_edge = [&](const workload::Edge& edge) {
        if (edge.kind == workload::EdgeKind::Local) return;
        const bool is_reduction = edge.kind == workload::EdgeKind::Reduction;
        const auto message_count = static_cast<double>(plan.message_count);
        const double message_bytes = plan.size.to_double() *
                                     (is_reduction ? edge.return_fraction : edge.payload_fraction) *
                                     plan.get_wire_overhead_factor() / message_count;
        counts.packet_count += message_count * count_packets(Bytes::from_double(message_bytes)) +
                               (is_reduction ? 0 : static_cast<double>(clear_to_send_count));
        if (connections
                .insert(hash_integers(edge.channel, edge.from_nic.get_index(), edge.to_nic.get_index()))
                .second)
          queue_pair_count += is_reduction ? 1
                                           : context_.count_queue_pairs(plan) +
                                                 std::min<std::int64_t>(clear_to_send_count, 1);
        ++estimate_.stream_count;
        is_sender_[edge.from_nic.get_index()] = true;
        if (!counts.lowest_sender.is_valid() || edge.from_nic < counts.lowest_sender)
          counts.lowest_sender = edge.from_nic;
        if (!estimate_.first_algorithm_selection)
          estimate_.first_algorithm_selection = static_cast<const workload::AlgorithmSelection&>(plan);
      };
      workload::for_each_edge(plan, *instance.gpu_group, count_edge);
    }
    counts.packet_count *= operation.repeat_count;
    std::int64_t& max_queue_pair_count = queue_pairs_by_communicator_[operation.communicator_id];
    max_queue_pair_count = std::max(max_queue_pair_count, queue_pair_count);
    return operations_.add(counts);
  }

  void start_transfer(engine::CollectiveOperationId operation_id, engine::TransferId transfer) override {
    record_transfer(operations_[operation_id], transfer);
  }

  void start_transfer(const workload::Flow& flow, engine::TransferId transfer) override {
    is_sender_[flow.from.get_index()] = true;
    flow_queue_pair_count_ += context_.count_queue_pairs(flow);
    record_transfer({count_packets(flow.size), flow.from}, transfer);
  }

  Time advance_time(Time limit, std::vector<engine::TransferId>& completed) override {
    if (started_transfers_.empty()) return now_ = limit;
    completed.insert(completed.end(), started_transfers_.begin(), started_transfers_.end());
    started_transfers_.clear();
    max_flow_queue_pair_count_ =
        std::max(max_flow_queue_pair_count_, std::exchange(flow_queue_pair_count_, 0));
    is_first_sender_known_ = estimate_.first_sender_nic.is_valid();
    return now_;
  }

  engine::NetworkTotals finish_run() override {
    estimate_.queue_pair_count = max_flow_queue_pair_count_;
    for (const auto& entry : queue_pairs_by_communicator_) estimate_.queue_pair_count += entry.second;
    estimate_.sending_nic_count = static_cast<int>(std::count(is_sender_.begin(), is_sender_.end(), true));
    return {};
  }

 private:
  struct TransferCounts {
    double packet_count = 0;
    network::NicId lowest_sender;
  };

  double count_packets(Bytes size) const { return std::max(1.0, std::ceil(size / context_.fabric.mtu)); }

  void record_transfer(const TransferCounts& counts, engine::TransferId transfer) {
    estimate_.packet_count += counts.packet_count;
    network::NicId& first_sender = estimate_.first_sender_nic;
    if (!is_first_sender_known_ && counts.lowest_sender.is_valid() &&
        (!first_sender.is_valid() || counts.lowest_sender < first_sender))
      first_sender = counts.lowest_sender;
    started_transfers_.push_back(transfer);
  }

  engine::SimulationContext context_;
  PacketRunEstimate& estimate_;
  Time now_;
  IdVector<engine::CollectiveOperationId, TransferCounts> operations_;
  std::vector<engine::TransferId> started_transfers_;
  std::vector<bool> is_sender_;
  bool is_first_sender_known_ = false;
  /// Maximum queue pair count of each communicator. A communicator's operations share their connections,
  /// whereas a flow's connections close when it ends.
  absl::flat_hash_map<std::uint64_t, std::int64_t> queue_pairs_by_communicator_;
  std::int64_t flow_queue_pair_count_ = 0;
  std::int64_t max_flow_queue_pair_count_ = 0;
};

}  // namespace

PacketRunEstimate estimate_packet_run(const Scenario& scenario, const Fabric& fabric,
                                      const design::Network& network, std::span<const PreparedJob> jobs,
                                      std::uint64_t seed) {
  PacketRunEstimate estimate;
  if (fabric.is_instant) return estimate;
  const auto make_counter = [&](const engine::SimulationContext& context) {
    return std::make_unique<PacketCounter>(context, estimate);
  };
  Simulation(scenario, fabric, network, {.seed = seed, .engine_factory = make_counter}).run(jobs);
  return estimate;
}

}  // namespace fabricast::sim
