// Executes the programs of one placed job's rank groups, and matches their collective calls.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/abseil.hpp"
#include "engine/core/overlap_interference.hpp"
#include "engine/core/placed_job.hpp"

namespace fabricast::engine {

/// Identifies one stream of one rank group.
using CursorId = Id<struct CursorTag>;

/// Time spent in the operations of all communicator sets with one purpose, whether overlapped with compute or
/// not.
struct CommunicatorSetTotals {
  std::string purpose;
  bool crosses_fabric = false;
  /// Mean busy time per communicator set.
  Duration busy_time;
};

class CriticalPathTracker;

class JobExecutor {
 public:
  /// Services that the driver provides to the executor.
  class Runtime {
   public:
    virtual ~Runtime() = default;
    virtual Time get_time() const = 0;
    virtual void schedule_wakeup(Time time, CursorId cursor) = 0;
    virtual CollectiveOperationId prepare_operation(CollectiveOperation operation) = 0;
    virtual void start_transfer(CollectiveOperationId operation,
                                workload::CommunicatorSetId communicator_set) = 0;
  };

  /// `stragglers` must outlive the executor.
  JobExecutor(PlacedJob placed_job, Runtime& runtime, std::span<const Straggler> stragglers);

  const PlacedJob& get_placed_job() const { return placed_job_; }
  bool is_done() const { return running_stream_count_ == 0; }
  /// Returns the fraction of the current launch's instructions that have been executed, from 0 to 1.
  double get_progress() const {
    return static_cast<double>(executed_instruction_count_) / std::max(1.0, total_instruction_count_);
  }

  /// `tracker` must outlive the executor.
  void set_critical_path_tracker(CriticalPathTracker& tracker) { critical_path_tracker_ = &tracker; }

  void launch_job();
  void resume_stream(CursorId cursor);
  void on_transfer_end(workload::CommunicatorSetId set_id);

  /// Returns one line per blocked stream with its wait reason, up to kMaxReportedBlockedStreams.
  std::vector<std::string> describe_blocked_streams() const;
  /// Returns the busy time per communicator purpose, summed over completed launches.
  std::vector<CommunicatorSetTotals> compute_totals() const;

 private:
  struct StreamCursor {
    const Instruction* instructions = nullptr;
    int instruction_count = 0;
    int program_counter = 0;
    int rank_group_index = 0;
    /// Next cursor in the list of those waiting for the same operation.
    CursorId next_waiter;
    Time compute_end_time;
    /// True if the last instruction was compute that ends at `compute_end_time`; false if it was a transfer
    /// that occupied `gpu_fraction` of the GPU.
    bool was_computing = false;
    double gpu_fraction = 0;
    absl::InlinedVector<int, 4> loop_counters;
  };
  struct RankGroupState {
    int first_membership_index = 0;
    int first_semaphore_index = 0;
    OverlapInterference interference;
  };
  struct MembershipState {
    workload::CommunicatorSetId communicator_set;
    /// Number of operations that the rank group has joined.
    int joined_operation_count = 0;
  };
  struct SemaphoreState {
    int signal_count = 0;
    CursorId waiting_cursor;
  };
  struct Rendezvous {
    const CollectiveCall* call = nullptr;
    int arrived_member_count = 0;
    CursorId first_waiter;
  };
  struct CommunicatorSetState {
    int completed_operation_count = 0;
    bool is_running = false;
    Time start_time;
    Duration busy_time;
    /// `busy_time` at the start of the latest launch.
    Duration previous_busy_time;
    /// One entry per unfinished operation, oldest first.
    absl::InlinedVector<Rendezvous, 1> pending_rendezvous;
    absl::InlinedVector<std::pair<CollectiveCall, CollectiveOperationId>, 1> prepared_operations;
  };

  Time get_compute_end_time(CursorId id, const StreamCursor& cursor, Duration work) const;
  CollectiveOperationId prepare_operation(workload::CommunicatorSetId id, const CollectiveCall& call);
  void run_ready_streams();
  void run_stream(CursorId id);
  void begin_compute(StreamCursor& cursor, const Instruction& instruction);
  void begin_interference(StreamCursor& cursor);
  void end_interference(StreamCursor& cursor);
  /// Applies the delay from overlapped transfers. Returns false if `cursor` is suspended until the delay has
  /// elapsed.
  bool apply_interference_delay(CursorId id, StreamCursor& cursor);
  /// Returns false if `instruction` blocks `cursor`.
  bool execute_instruction(CursorId id, StreamCursor& cursor, const Instruction& instruction);
  void join_collective(CursorId id, StreamCursor& cursor, const Instruction& instruction);
  void start_ready_collectives(workload::CommunicatorSetId id);
  void release_members(workload::CommunicatorSetId id);
  std::string describe_wait_reason(const StreamCursor& cursor) const;

  PlacedJob placed_job_;
  Runtime& runtime_;
  CriticalPathTracker* critical_path_tracker_ = nullptr;
  IdVector<CursorId, StreamCursor> cursors_;
  std::vector<RankGroupState> rank_groups_;
  /// Stragglers that affect each rank group, keyed by rank group index.
  std::multimap<int, const Straggler*> stragglers_;
  std::vector<MembershipState> memberships_;
  std::vector<SemaphoreState> semaphores_;
  IdVector<workload::CommunicatorSetId, CommunicatorSetState> communicator_sets_;
  std::vector<CursorId> ready_cursors_;
  int running_stream_count_ = 0;
  std::int64_t executed_instruction_count_ = 0;
  double total_instruction_count_ = 0;
};

}  // namespace fabricast::engine
