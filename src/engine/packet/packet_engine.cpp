#include "engine/packet/packet_engine.hpp"

#include <algorithm>

#include "base/interruption.hpp"
#include "engine/packet/packet_engine_factory.hpp"
#include "engine/packet/stall_diagnosis.hpp"

namespace fabricast::engine::packet {
namespace {

constexpr int kWindowsPerProgressReport = 16;

}  // namespace

PacketEngine::PacketEngine(const SimulationContext& context, const PacketOptions& options)
    : context_(context), options_(options), network_(context_, options), queue_pairs_(network_, options_) {
  if (network_.get_next_link_event_time() == Time()) network_.apply_link_events();
}

CollectiveOperationId PacketEngine::prepare_operation(CollectiveOperation operation) {
  return add_operation(build_packet_collective(operation, network_, queue_pairs_));
}

PacketEngine::ActiveTransfer& PacketEngine::activate_transfer(TransferId transfer) {
  while (active_transfers_.size() <= transfer.get_index()) active_transfers_.add_default();
  ++active_transfer_count_;
  ActiveTransfer& active = active_transfers_[transfer];
  active.operation = CollectiveOperationId();
  active.queue_pairs.clear();
  return active;
}

void PacketEngine::start_transfer(CollectiveOperationId operation, TransferId transfer) {
  ActiveTransfer& active = activate_transfer(transfer);
  active.operation = operation;
  active.remaining_repeat_count = operations_[operation].repeat_count;
  reserve_trees(operations_[operation]) ? start_participants(transfer)
                                        : transfers_awaiting_trees_.push_back(transfer);
}

void PacketEngine::start_participants(TransferId transfer) {
  ActiveTransfer& active = active_transfers_[transfer];
  const auto& participants = operations_[active.operation].participants;
  active.remaining_part_count = static_cast<int>(participants.size());
  tree_fault_tracker_.track_transfer(transfer, operations_[active.operation].tree_branches, now_);
  for (const auto& [host_index, state_index] : participants) {
    network_.get_host(host_index).get_proxy().schedule_start(now_, state_index, transfer.get_index());
    network_.wake_node(host_index, now_);
  }
}

bool PacketEngine::reserve_trees(const BuiltCollective& operation) {
  const SwitchSettings& switching = context_.fabric.switch_settings;
  const auto is_link_full = [&](network::LinkId link) {
    return reduction_counts_by_link_[link.get_index()] >= switching.reductions_per_port;
  };
  const bool exceeds_tree_limit = operation.tree_count > 0 && active_tree_count_ > 0 &&
                                  active_tree_count_ + operation.tree_count > switching.max_reduction_trees;
  if (exceeds_tree_limit || std::ranges::any_of(operation.tree_links, is_link_full)) return false;
  active_tree_count_ += operation.tree_count;
  for (const network::LinkId link : operation.tree_links) ++reduction_counts_by_link_[link.get_index()];
  return true;
}

void PacketEngine::release_trees(const BuiltCollective& operation) {
  if (operation.tree_count == 0) return;
  active_tree_count_ -= operation.tree_count;
  for (const network::LinkId link : operation.tree_links) --reduction_counts_by_link_[link.get_index()];
  for (const TransferId waiter : std::exchange(transfers_awaiting_trees_, {}))
    reserve_trees(operations_[active_transfers_[waiter].operation])
        ? start_participants(waiter)
        : transfers_awaiting_trees_.push_back(waiter);
}

/// Opens new queue pairs for `flow` and divides its packets evenly among them.
void PacketEngine::start_transfer(const workload::Flow& flow, TransferId transfer) {
  ActiveTransfer& active = activate_transfer(transfer);
  active.from = flow.from;
  active.to = flow.to;
  const int queue_pair_count = active.remaining_part_count = context_.count_queue_pairs(flow);
  const Bytes mtu = context_.fabric.mtu;
  const std::int64_t packet_count =
      std::max<std::int64_t>(1, divide_round_up(flow.size.count(), mtu.count()));
  for (int queue_pair_index = 0; queue_pair_index < queue_pair_count; ++queue_pair_index) {
    const QueuePair queue_pair =
        queue_pairs_.open_queue_pair({flow.flow_id, flow.from, flow.to, flow.priority}, queue_pair_index);
    const std::int64_t first_psn = packet_count * queue_pair_index / queue_pair_count;
    const std::int64_t end_psn = packet_count * (queue_pair_index + 1) / queue_pair_count;
    Receiver& receiver = queue_pairs_.get_host(flow.to).get_receiver(queue_pair.receiver);
    receiver.transfer_index = transfer.get_index();
    receiver.final_psn = end_psn - first_psn;
    queue_pairs_.get_host(flow.from).schedule_send(now_, queue_pair.sender,
                                                   std::min(flow.size, mtu * end_psn) - mtu * first_psn);
    active.queue_pairs.push_back(queue_pair);
  }
  network_.wake_node(network_.get_host_index(flow.from), now_);
}

Time PacketEngine::advance_time(Time time_limit, std::vector<TransferId>& completed) {
  for (const std::size_t initial_count = completed.size();;) {
    const Time next_stop_time = std::min(time_limit, completions_.get_next_time());
    const Time link_event_time = network_.get_next_link_event_time();
    const Time next_event_time = std::min(network_.get_next_event_time(), link_event_time);
    if (network_.get_retry_error() || (next_event_time == Time::infinity() &&
                                       next_stop_time == Time::infinity() && active_transfer_count_ > 0))
      throw diagnose_stall(network_);
    if (next_event_time > Time::get_horizon() ||
        next_stop_time < next_event_time + network_.get_window_length()) {
      now_ = next_stop_time;
      if (now_ > Time::get_horizon()) return std::min(now_, next_event_time);
      while (completions_.get_next_time() == now_) {
        if (const TransferId transfer = completions_.pop(); try_complete_transfer(transfer))
          completed.push_back(transfer);
      }
      if (completed.size() > initial_count || now_ == time_limit) return now_;
      continue;
    }
    if (link_event_time == next_event_time) {
      apply_link_events(link_event_time);
      continue;
    }
    network_.run_window(std::min(next_event_time + network_.get_window_length(), link_event_time),
                        window_completions_);
    for (const CompletionEvent& completion : window_completions_) record_completion(completion);
    window_completions_.clear();
    if (++window_count_ % kWindowsPerProgressReport != 0) continue;
    InterruptScope::throw_if_stop_requested();
    if (options_.on_progress) options_.on_progress(network_.count_delivered_packets());
  }
}

void PacketEngine::apply_link_events(Time time) {
  network_.apply_link_events();
  for (const auto& [transfer, end_time] : tree_fault_tracker_.on_link_events(time))
    completions_.push(end_time, transfer);
}

void PacketEngine::record_completion(const CompletionEvent& completion) {
  const TransferId transfer(completion.transfer_index);
  ActiveTransfer& active = active_transfers_[transfer];
  if (completion.queue_pair_number != 0) {
    const auto queue_pair =
        std::ranges::find(active.queue_pairs, completion.queue_pair_number, &QueuePair::number);
    if (queue_pair == active.queue_pairs.end()) return;
    queue_pair->number = 0;
  }
  active.end_time = std::max(active.end_time, completion.time);
  if (--active.remaining_part_count == 0) completions_.push(active.end_time, transfer);
}

bool PacketEngine::try_complete_transfer(TransferId transfer) {
  ActiveTransfer& active = active_transfers_[transfer];
  if (active.operation.is_valid()) {
    if (const Time end_time = tree_fault_tracker_.resolve_completion_time(transfer, now_); end_time > now_) {
      if (end_time != Time::infinity()) completions_.push(end_time, transfer);
      return false;
    }
    if (--active.remaining_repeat_count > 0) {
      start_participants(transfer);
      return false;
    }
    release_trees(operations_[active.operation]);
  } else {
    for (const QueuePair& queue_pair : active.queue_pairs) {
      queue_pairs_.get_host(active.from).schedule_close(now_, queue_pair.sender);
      queue_pairs_.get_host(active.to).schedule_close(now_, queue_pair.receiver);
    }
    for (const network::NicId nic : {active.from, active.to})
      network_.wake_node(network_.get_host_index(nic), now_);
  }
  --active_transfer_count_;
  return true;
}

NetworkTotals PacketEngine::finish_run() {
  // Process all remaining events up to `now_`, so that the counters do not depend on where the last window
  // ended.
  while (network_.get_next_event_time() <= now_) network_.run_window(now_ + Duration(1), window_completions_);
  return network_.finish_run(now_);
}

}  // namespace fabricast::engine::packet

namespace fabricast::engine {

std::unique_ptr<Engine> make_packet_engine(const SimulationContext& context, const PacketOptions& options) {
  return std::make_unique<packet::PacketEngine>(context, options);
}

}  // namespace fabricast::engine
