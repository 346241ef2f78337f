#include "workload/training/reference_interpreter.hpp"

#include <algorithm>
#include <deque>
#include <span>

#include "base/error.hpp"

namespace fabricast::workload {
namespace {

void unroll_repeats(std::span<const Operation> operations, std::deque<Operation>& output) {
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (const auto* repeat = std::get_if<op::Repeat>(&operations[index])) {
      for (int iteration = 0; iteration < repeat->repeat_count; ++iteration)
        unroll_repeats(operations.subspan(index + 1, repeat->operation_count), output);
      index += repeat->operation_count;
    } else {
      output.push_back(operations[index]);
    }
  }
}

class ReferenceInterpreter {
 public:
  ReferenceInterpreter(const Job& job, Rate rate) : job_(job), rate_(rate) {
    for (const RankGroup& rank_group : job.rank_groups) {
      for (const CommunicatorSetId set_id : rank_group.communicator_sets) ++participant_counts_[set_id];
      for (const Stream& stream : job.programs[rank_group.role].streams) {
        unroll_repeats(stream,
                       cursors_.emplace_back(ReferenceStreamCursor{&rank_group}).remaining_operations);
      }
    }
  }

  ReferenceResult run() {
    for (bool has_progressed = true; has_progressed;) {
      has_progressed = false;
      for (ReferenceStreamCursor& cursor : cursors_) {
        while (!cursor.remaining_operations.empty() && !cursor.is_blocked && execute_next_operation(cursor))
          has_progressed = true;
      }
    }
    result_.is_complete =
        std::ranges::all_of(
            cursors_,
            [](const ReferenceStreamCursor& cursor) { return cursor.remaining_operations.empty(); }) &&
        std::ranges::all_of(signals_, [](const auto& entry) { return entry.second.empty(); });
    for (const ReferenceStreamCursor& cursor : cursors_)
      result_.finish_time = std::max(result_.finish_time, cursor.now);
    return result_;
  }

 private:
  struct ReferenceStreamCursor {
    const RankGroup* rank_group;
    std::deque<Operation> remaining_operations;
    Duration now;
    bool is_blocked = false;
  };

  bool execute_next_operation(ReferenceStreamCursor& cursor) {
    const Operation next = cursor.remaining_operations.front();
    if (const auto* communicate = std::get_if<op::Communicate>(&next)) {
      return join_rendezvous(cursor, communicate->communicator_index,
                             communicate->size * communicate->repeat_count, communicate->overlapped_compute);
    }
    if (const auto* send = std::get_if<op::Send>(&next))
      return join_point_to_point(0, cursor, send->communicator_index, send->size);
    if (const auto* receive = std::get_if<op::Receive>(&next)) {
      return join_point_to_point(1, cursor, receive->communicator_index, receive->size);
    }
    if (const auto* compute = std::get_if<op::Compute>(&next)) {
      cursor.now += compute->duration;
      result_.compute_seconds += to_seconds(compute->duration) * job_.ranks_per_group;
    }
    if (const auto* signal = std::get_if<op::Signal>(&next)) {
      signals_[{cursor.rank_group, signal->semaphore}].push_back(cursor.now);
    }
    if (const auto* wait = std::get_if<op::Wait>(&next)) {
      std::deque<Duration>& times = signals_[{cursor.rank_group, wait->semaphore}];
      if (times.empty()) return false;
      cursor.now = std::max(cursor.now, times.front());
      times.pop_front();
    }
    cursor.remaining_operations.pop_front();
    return true;
  }

  bool join_point_to_point(int member, ReferenceStreamCursor& cursor, CommunicatorIndex communicator_index,
                           Bytes size) {
    const int rank = job_.communicator_sets[cursor.rank_group->communicator_sets[communicator_index]]
                         .communicator.get_rank(member);
    ensure(&job_.rank_groups[rank / job_.ranks_per_group] == cursor.rank_group,
           "member 0 sends and member 1 receives");
    return join_rendezvous(cursor, communicator_index, size, {});
  }

  bool join_rendezvous(ReferenceStreamCursor& cursor, CommunicatorIndex communicator_index, Bytes size,
                       Duration overlapped_compute) {
    const CommunicatorSetId set_id = cursor.rank_group->communicator_sets[communicator_index];
    ensure(set_id.is_valid() && size > Bytes(), "an operation has a team and a size");
    auto& [arrived_cursors, operation_size] = rendezvous_[set_id];
    ensure(arrived_cursors.empty() || size == operation_size, "a team agrees on the size");
    operation_size = size;
    arrived_cursors.push_back(&cursor);
    cursor.is_blocked = true;
    result_.compute_seconds += to_seconds(overlapped_compute) * job_.ranks_per_group;
    if (std::ssize(arrived_cursors) < participant_counts_[set_id]) return true;

    const Duration start = (*std::ranges::max_element(arrived_cursors, {}, &ReferenceStreamCursor::now))->now;
    for (ReferenceStreamCursor* member : arrived_cursors) {
      member->now = start + std::max(size / rate_, overlapped_compute);
      member->is_blocked = false;
      member->remaining_operations.pop_front();
    }
    arrived_cursors.clear();
    result_.bytes_by_purpose[job_.communicator_sets[set_id].purpose] +=
        size.to_double() * job_.communicator_sets[set_id].instance_count;
    return true;
  }

  const Job& job_;
  Rate rate_;
  std::vector<ReferenceStreamCursor> cursors_;
  std::map<CommunicatorSetId, int> participant_counts_;
  std::map<CommunicatorSetId, std::pair<std::vector<ReferenceStreamCursor*>, Bytes>> rendezvous_;
  std::map<std::pair<const RankGroup*, Semaphore>, std::deque<Duration>> signals_;
  ReferenceResult result_;
};

}  // namespace

ReferenceResult run_reference_interpreter(const Job& job, Rate rate) {
  return ReferenceInterpreter(job, rate).run();
}

}  // namespace fabricast::workload
