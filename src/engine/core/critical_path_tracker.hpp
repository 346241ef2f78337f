// Tracks one job's critical path during the run. Each cursor references the last transfer that it waited for,
// and each transfer references its predecessor on the last member to arrive; the time between two transfers
// is compute. Unreferenced chains are garbage collected.
#pragma once

#include <vector>

#include "engine/core/run_recorder.hpp"

namespace fabricast::engine {

class CriticalPathTracker {
 public:
  /// Cursor indices match those of JobExecutor. `placed_job` and `recorder` must outlive the tracker.
  CriticalPathTracker(const PlacedJob& placed_job, RunRecorder& recorder);

  void on_launch(int source_index, Time now);
  void register_operation(CollectiveOperationId id, CollectiveOperation operation,
                          workload::CommunicatorSetId communicator_set, const CollectiveCall& call);
  void on_compute(int cursor, Duration work, Time now, Time end) {
    if (work == Duration()) return;
    ComputeSlowdown& slowdown = compute_slowdowns_[cursor_heads_[cursor].rank_group_index];
    slowdown.nominal_time += work;
    slowdown.actual_time += end - now;
    if (span_stride_ > 0) add_span(cursor, now, end, -1);
  }
  /// Records that `cursor` joined a collective on `communicator_set`, which must have no running operation.
  void on_arrival(int cursor, workload::CommunicatorSetId communicator_set) {
    communicator_set_heads_[communicator_set] = cursor_heads_[cursor];
  }
  /// Appends the recorder's last segment to the path of `communicator_set`. Call immediately after
  /// RunRecorder::on_transfer_end().
  void on_transfer_end(workload::CommunicatorSetId communicator_set);
  /// Records that `cursor` left a completed collective. `waited` is false if its overlapped compute ends
  /// after the transfer.
  void on_release(int cursor, workload::CommunicatorSetId communicator_set, bool waited) {
    if (waited) cursor_heads_[cursor].segment_index = communicator_set_heads_[communicator_set].segment_index;
    if (span_stride_ > 0) add_transfer_span(cursor, communicator_set);
  }
  void on_signal(int waiter, int signaller) {
    cursor_heads_[waiter].segment_index = cursor_heads_[signaller].segment_index;
  }
  /// Records the path that ends at `cursor`, the last cursor to finish, at `now`, unless an earlier launch of
  /// the source took at least as long.
  void on_job_end(int cursor, Time now);
  void finish_run();

 private:
  static constexpr int kNoSegment = -1;
  static constexpr int kDroppedSegment = -2;

  struct PathHead {
    int segment_index = kNoSegment;
    int rank_group_index = 0;
  };
  struct LinkedSegment {
    CriticalPathSegment segment;
    int predecessor_index = kNoSegment;
  };

  int get_first_rank(int rank_group) const {
    return placed_job_.get_first_rank() + rank_group * placed_job_.get_job().ranks_per_group;
  }
  void add_span(int cursor, Time start, Time end, int kind_index);
  void add_transfer_span(int cursor, workload::CommunicatorSetId communicator_set);
  void collect_garbage();

  const PlacedJob& placed_job_;
  RunRecorder& recorder_;
  int source_index_ = 0;
  Time launch_time_;
  std::vector<PathHead> cursor_heads_;
  IdVector<workload::CommunicatorSetId, PathHead> communicator_set_heads_;
  std::vector<LinkedSegment> segments_;
  std::size_t gc_threshold_;
  /// Nominal and actual compute times, indexed by rank group.
  std::vector<ComputeSlowdown> compute_slowdowns_;
  /// Spans are recorded for the rank groups whose index is a multiple of `span_stride_`; 0 disables span
  /// recording.
  int span_stride_ = 0;
};

}  // namespace fabricast::engine
