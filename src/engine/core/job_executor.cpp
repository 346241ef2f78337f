#include "engine/core/job_executor.hpp"

#include <algorithm>
#include <format>

#include "base/quantity_format.hpp"
#include "engine/core/critical_path_tracker.hpp"

namespace fabricast::engine {
namespace {

constexpr std::size_t kMaxReportedBlockedStreams = 12;

std::string format_collective_call(const CollectiveCall& call) {
  return std::format("{} of {}", call.is_one_way ? "a send" : get_enum_name(call.collective),
                     format_quantity(call.size));
}

}  // namespace

JobExecutor::JobExecutor(PlacedJob placed_job, Runtime& runtime, std::span<const Straggler> stragglers)
    : placed_job_(std::move(placed_job)),
      runtime_(runtime),
      communicator_sets_(placed_job_.get_job().communicator_sets.size()) {
  for (const workload::RankGroup& rank_group : placed_job_.get_job().rank_groups) {
    const CompiledProgram& program = placed_job_.get_program(rank_group.role);
    for (const auto& stream : program.streams) {
      StreamCursor& cursor = cursors_[cursors_.add_default()];
      cursor.instructions = stream.data();
      cursor.instruction_count = static_cast<int>(stream.size());
      cursor.rank_group_index = static_cast<int>(rank_groups_.size());
    }
    for (const Straggler& straggler : stragglers) {
      const auto group_index = static_cast<int>(rank_groups_.size());
      for (int rank = 0; rank < placed_job_.get_job().ranks_per_group; ++rank) {
        if (straggler.contains_gpu(
                placed_job_.get_gpu(group_index * placed_job_.get_job().ranks_per_group + rank)))
          stragglers_.emplace(group_index, &straggler);
      }
    }
    rank_groups_.push_back({static_cast<int>(memberships_.size()), static_cast<int>(semaphores_.size())});
    for (const workload::CommunicatorSetId communicator_set : rank_group.communicator_sets)
      memberships_.push_back({communicator_set});
    semaphores_.resize(semaphores_.size() + program.semaphore_count);
    total_instruction_count_ += program.executed_instruction_count;
  }
}

void JobExecutor::launch_job() {
  ensure(is_done(), "a job is launched again only once it is done");
  running_stream_count_ = cursors_.size();
  executed_instruction_count_ = 0;
  for (CommunicatorSetState& state : communicator_sets_) state.previous_busy_time = state.busy_time;
  std::ranges::fill(semaphores_, SemaphoreState());
  for (int id = cursors_.size() - 1; id >= 0; --id) {
    cursors_[CursorId(id)].program_counter = 0;
    ready_cursors_.emplace_back(id);
  }
  run_ready_streams();
}

void JobExecutor::resume_stream(CursorId cursor) {
  ready_cursors_.push_back(cursor);
  run_ready_streams();
}

void JobExecutor::on_transfer_end(workload::CommunicatorSetId set_id) {
  communicator_sets_[set_id].busy_time += runtime_.get_time() - communicator_sets_[set_id].start_time;
  if (critical_path_tracker_ != nullptr) critical_path_tracker_->on_transfer_end(set_id);
  release_members(set_id);
  start_ready_collectives(set_id);
  run_ready_streams();
}

/// Returns the latest end time of `work` over the stragglers in the rank group of `cursor`, because a group's
/// ranks run in lockstep.
Time JobExecutor::get_compute_end_time(CursorId id, const StreamCursor& cursor, Duration work) const {
  Time end = runtime_.get_time() + work;
  for (auto [entry, last] = stragglers_.equal_range(cursor.rank_group_index); entry != last; ++entry)
    end = std::max(end, entry->second->compute_end_time(runtime_.get_time(), work));
  if (critical_path_tracker_ != nullptr)
    critical_path_tracker_->on_compute(id.get_index(), work, runtime_.get_time(), end);
  return end;
}

void JobExecutor::run_ready_streams() {
  while (!ready_cursors_.empty()) {
    const CursorId id = ready_cursors_.back();
    ready_cursors_.pop_back();
    run_stream(id);
  }
}

void JobExecutor::run_stream(CursorId id) {
  StreamCursor& cursor = cursors_[id];
  if (!apply_interference_delay(id, cursor)) return;
  while (cursor.program_counter < cursor.instruction_count) {
    ++executed_instruction_count_;
    if (!execute_instruction(id, cursor, cursor.instructions[cursor.program_counter++])) return;
  }
  cursor.program_counter = cursor.instruction_count + 1;
  if (--running_stream_count_ == 0 && critical_path_tracker_ != nullptr)
    critical_path_tracker_->on_job_end(id.get_index(), runtime_.get_time());
}

void JobExecutor::begin_compute(StreamCursor& cursor, const Instruction& instruction) {
  const bool is_folded_transfer =
      instruction.kind == Instruction::Kind::Compute && instruction.gpu_fraction > 0;
  cursor.was_computing = instruction.duration > Duration() && !is_folded_transfer;
  if (cursor.was_computing)
    rank_groups_[cursor.rank_group_index].interference.begin_compute(runtime_.get_time(),
                                                                     cursor.compute_end_time);
  if (is_folded_transfer) begin_interference(cursor);
}

void JobExecutor::begin_interference(StreamCursor& cursor) {
  cursor.gpu_fraction = cursor.instructions[cursor.program_counter - 1].gpu_fraction;
  if (cursor.gpu_fraction > 0)
    rank_groups_[cursor.rank_group_index].interference.add_transfer(runtime_.get_time(), cursor.gpu_fraction);
}

void JobExecutor::end_interference(StreamCursor& cursor) {
  if (cursor.gpu_fraction > 0)
    rank_groups_[cursor.rank_group_index].interference.add_transfer(runtime_.get_time(),
                                                                    -std::exchange(cursor.gpu_fraction, 0));
}

bool JobExecutor::apply_interference_delay(CursorId id, StreamCursor& cursor) {
  end_interference(cursor);
  if (!std::exchange(cursor.was_computing, false)) return true;
  const Time resume_time =
      cursor.compute_end_time +
      rank_groups_[cursor.rank_group_index].interference.take_pending_delay(runtime_.get_time());
  if (resume_time > runtime_.get_time()) runtime_.schedule_wakeup(resume_time, id);
  return resume_time <= runtime_.get_time();
}

bool JobExecutor::execute_instruction(CursorId id, StreamCursor& cursor, const Instruction& instruction) {
  const auto get_semaphore = [&]() -> SemaphoreState& {
    return semaphores_[rank_groups_[cursor.rank_group_index].first_semaphore_index + instruction.operand];
  };
  switch (instruction.kind) {
    case Instruction::Kind::Compute:
      cursor.compute_end_time = get_compute_end_time(id, cursor, instruction.duration);
      begin_compute(cursor, instruction);
      runtime_.schedule_wakeup(cursor.compute_end_time, id);
      return false;
    case Instruction::Kind::Join:
      join_collective(id, cursor, instruction);
      return false;
    case Instruction::Kind::Signal:
      if (get_semaphore().waiting_cursor.is_valid()) {
        if (critical_path_tracker_ != nullptr)
          critical_path_tracker_->on_signal(get_semaphore().waiting_cursor.get_index(), id.get_index());
        ready_cursors_.push_back(std::exchange(get_semaphore().waiting_cursor, CursorId()));
      } else {
        ++get_semaphore().signal_count;
      }
      return true;
    case Instruction::Kind::Wait:
      if (get_semaphore().signal_count == 0) {
        ensure(!std::exchange(get_semaphore().waiting_cursor, id).is_valid(),
               "only one stream waits on a semaphore");
        return false;
      }
      --get_semaphore().signal_count;
      return true;
    case Instruction::Kind::Loop:
      cursor.loop_counters.push_back(instruction.operand);
      return true;
    case Instruction::Kind::EndLoop:
      if (--cursor.loop_counters.back() > 0) {
        cursor.program_counter = instruction.operand;
      } else {
        cursor.loop_counters.pop_back();
      }
      return true;
  }
  return true;
}

void JobExecutor::join_collective(CursorId id, StreamCursor& cursor, const Instruction& instruction) {
  MembershipState& membership =
      memberships_[rank_groups_[cursor.rank_group_index].first_membership_index + instruction.operand];
  CommunicatorSetState& state = communicator_sets_[membership.communicator_set];
  const auto rendezvous_index =
      static_cast<std::size_t>(membership.joined_operation_count++ - state.completed_operation_count);
  if (rendezvous_index == state.pending_rendezvous.size())
    state.pending_rendezvous.push_back({&instruction.call});
  Rendezvous& rendezvous = state.pending_rendezvous[rendezvous_index];
  if (*rendezvous.call != instruction.call) {
    throw StallError(std::format("rank group {} starts {} where the rest of its {} communicator started {}",
                                 cursor.rank_group_index, format_collective_call(instruction.call),
                                 placed_job_.get_job().communicator_sets[membership.communicator_set].purpose,
                                 format_collective_call(*rendezvous.call)));
  }
  cursor.compute_end_time = get_compute_end_time(id, cursor, instruction.duration);
  begin_compute(cursor, instruction);
  cursor.next_waiter = std::exchange(rendezvous.first_waiter, id);
  ++rendezvous.arrived_member_count;
  if (critical_path_tracker_ != nullptr && !state.is_running)
    critical_path_tracker_->on_arrival(id.get_index(), membership.communicator_set);
  start_ready_collectives(membership.communicator_set);
}

CollectiveOperationId JobExecutor::prepare_operation(workload::CommunicatorSetId id,
                                                     const CollectiveCall& call) {
  CollectiveOperation operation = placed_job_.make_operation(id, call);
  if (critical_path_tracker_ == nullptr) return runtime_.prepare_operation(std::move(operation));
  const CollectiveOperationId operation_id = runtime_.prepare_operation(operation);
  critical_path_tracker_->register_operation(operation_id, std::move(operation), id, call);
  return operation_id;
}

void JobExecutor::start_ready_collectives(workload::CommunicatorSetId id) {
  CommunicatorSetState& state = communicator_sets_[id];
  while (!state.is_running && !state.pending_rendezvous.empty() &&
         state.pending_rendezvous.front().arrived_member_count == placed_job_.count_members(id)) {
    if (placed_job_.has_zero_cost(id)) {
      release_members(id);
      continue;
    }
    const CollectiveCall& call = *state.pending_rendezvous.front().call;
    auto found = std::ranges::find(state.prepared_operations, call,
                                   &std::pair<CollectiveCall, CollectiveOperationId>::first);
    if (found == state.prepared_operations.end()) {
      found = state.prepared_operations.emplace(found, call, prepare_operation(id, call));
    }
    for (CursorId member = state.pending_rendezvous.front().first_waiter; member.is_valid();
         member = cursors_[member].next_waiter)
      begin_interference(cursors_[member]);
    state.is_running = true;
    state.start_time = runtime_.get_time();
    runtime_.start_transfer(found->second, id);
  }
}

void JobExecutor::release_members(workload::CommunicatorSetId id) {
  CommunicatorSetState& state = communicator_sets_[id];
  for (CursorId member = state.pending_rendezvous.front().first_waiter; member.is_valid();
       member = cursors_[member].next_waiter) {
    end_interference(cursors_[member]);
    if (critical_path_tracker_ != nullptr)
      critical_path_tracker_->on_release(member.get_index(), id,
                                         cursors_[member].compute_end_time <= runtime_.get_time());
    if (cursors_[member].compute_end_time > runtime_.get_time()) {
      runtime_.schedule_wakeup(cursors_[member].compute_end_time, member);
    } else {
      ready_cursors_.push_back(member);
    }
  }
  state.pending_rendezvous.erase(state.pending_rendezvous.begin());
  ++state.completed_operation_count;
  state.is_running = false;
}

std::string JobExecutor::describe_wait_reason(const StreamCursor& cursor) const {
  const Instruction& instruction = cursor.instructions[cursor.program_counter - 1];
  if (instruction.kind == Instruction::Kind::Compute) return "its compute";
  if (instruction.kind == Instruction::Kind::Wait) return "another of its streams";
  const workload::CommunicatorSetId id =
      memberships_[rank_groups_[cursor.rank_group_index].first_membership_index + instruction.operand]
          .communicator_set;
  const CommunicatorSetState& state = communicator_sets_[id];
  if (state.pending_rendezvous.empty()) return "its compute";
  return std::format("{} in its {} communicator, which {} of {} members have reached",
                     format_collective_call(*state.pending_rendezvous.front().call),
                     placed_job_.get_job().communicator_sets[id].purpose,
                     state.pending_rendezvous.front().arrived_member_count, placed_job_.count_members(id));
}

std::vector<std::string> JobExecutor::describe_blocked_streams() const {
  const workload::Job& job = placed_job_.get_job();
  std::vector<std::string> lines;
  for (const StreamCursor& cursor : cursors_) {
    if (cursor.program_counter > cursor.instruction_count) continue;
    if (lines.size() == kMaxReportedBlockedStreams) {
      lines.push_back(std::format("and {} more streams",
                                  running_stream_count_ - static_cast<int>(kMaxReportedBlockedStreams)));
      break;
    }
    lines.push_back(std::format("rank {} ({}) waits for {}",
                                placed_job_.get_first_rank() + cursor.rank_group_index * job.ranks_per_group,
                                job.programs[job.rank_groups[cursor.rank_group_index].role].role,
                                describe_wait_reason(cursor)));
  }
  return lines;
}

std::vector<CommunicatorSetTotals> JobExecutor::compute_totals() const {
  struct BusyTimeSum {
    double seconds = 0;
    int set_count = 0;
    bool crosses_fabric = false;
  };
  std::map<std::string, BusyTimeSum> sums;
  for (int index = 0; index < communicator_sets_.size(); ++index) {
    const workload::CommunicatorSetId id(index);
    if (communicator_sets_[id].completed_operation_count == 0) continue;
    BusyTimeSum& sum = sums[placed_job_.get_job().communicator_sets[id].purpose];
    sum = {sum.seconds + to_seconds(is_done() ? communicator_sets_[id].busy_time
                                              : communicator_sets_[id].previous_busy_time),
           sum.set_count + 1, sum.crosses_fabric || placed_job_.crosses_fabric(id)};
  }
  std::vector<CommunicatorSetTotals> totals;
  totals.reserve(sums.size());
  for (const auto& [purpose, sum] : sums)
    totals.push_back({purpose, sum.crosses_fabric, seconds(sum.seconds / sum.set_count)});
  return totals;
}

}  // namespace fabricast::engine
