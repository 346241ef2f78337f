#include "engine/core/critical_path_tracker.hpp"

#include <algorithm>
#include <cmath>

namespace fabricast::engine {
namespace {

constexpr std::size_t kMinSegmentsBeforeGc = 1U << 16U;

}  // namespace

CriticalPathTracker::CriticalPathTracker(const PlacedJob& placed_job, RunRecorder& recorder)
    : placed_job_(placed_job),
      recorder_(recorder),
      communicator_set_heads_(placed_job.get_job().communicator_sets.size()),
      gc_threshold_(std::min(kMinSegmentsBeforeGc, recorder.get_limits().max_path_segments)),
      compute_slowdowns_(placed_job.get_job().rank_groups.size(), {placed_job.get_job().ranks_per_group}) {
  double instruction_count = 0;
  for (int rank_group = 0; rank_group < std::ssize(compute_slowdowns_); ++rank_group) {
    const CompiledProgram& program =
        placed_job.get_program(placed_job.get_job().rank_groups[rank_group].role);
    cursor_heads_.insert(cursor_heads_.end(), program.streams.size(), {kNoSegment, rank_group});
    instruction_count += program.executed_instruction_count;
  }
  // An odd stride avoids aliasing with power-of-two parallelism sizes.
  if (recorder.get_telemetry().focus)
    span_stride_ = static_cast<int>(
                       std::ceil(instruction_count / static_cast<double>(recorder.get_limits().max_spans))) |
                   1;
  recorder.get_telemetry().has_omitted_spans |= span_stride_ > 1;
}

void CriticalPathTracker::on_launch(int source_index, Time now) {
  source_index_ = source_index;
  launch_time_ = now;
  segments_.clear();
  for (PathHead& cursor : cursor_heads_) cursor.segment_index = kNoSegment;
  for (PathHead& communicator_set : communicator_set_heads_) communicator_set.segment_index = kNoSegment;
}

void CriticalPathTracker::register_operation(CollectiveOperationId id, CollectiveOperation operation,
                                             workload::CommunicatorSetId communicator_set,
                                             const CollectiveCall& call) {
  recorder_.register_operation(
      id, std::move(operation),
      {source_index_, placed_job_.get_job().communicator_sets[communicator_set].purpose, call,
       placed_job_.crosses_fabric(communicator_set)});
}

void CriticalPathTracker::on_transfer_end(workload::CommunicatorSetId communicator_set) {
  if (segments_.size() >= gc_threshold_) collect_garbage();
  segments_.push_back(
      {recorder_.get_last_segment(), communicator_set_heads_[communicator_set].segment_index});
  segments_.back().segment.rank = get_first_rank(communicator_set_heads_[communicator_set].rank_group_index);
  communicator_set_heads_[communicator_set].segment_index = static_cast<int>(segments_.size()) - 1;
}

void CriticalPathTracker::collect_garbage() {
  std::vector<int> new_indices(segments_.size(), kDroppedSegment);
  const auto for_each_path_head = [&](auto visit) {
    for (PathHead& cursor : cursor_heads_) visit(cursor.segment_index);
    for (PathHead& communicator_set : communicator_set_heads_) visit(communicator_set.segment_index);
  };
  const auto mark_reachable = [&](int segment) {
    if (segment >= 0) new_indices[segment] = 0;
  };
  for_each_path_head(mark_reachable);
  // A segment is stored after its predecessors, so one backward pass marks all reachable segments, newest
  // first.
  std::size_t reachable_count = 0;
  for (std::size_t segment = segments_.size(); segment-- > 0;) {
    if (new_indices[segment] < 0) continue;
    if (++reachable_count > recorder_.get_limits().max_path_segments / 2) {
      new_indices[segment] = kDroppedSegment;
    } else {
      mark_reachable(segments_[segment].predecessor_index);
    }
  }
  const auto remap_index = [&](int& segment) { segment = segment >= 0 ? new_indices[segment] : segment; };
  int retained_count = 0;
  for (std::size_t segment = 0; segment < segments_.size(); ++segment) {
    if (new_indices[segment] < 0) continue;
    remap_index(segments_[segment].predecessor_index);
    segments_[retained_count] = segments_[segment];
    new_indices[segment] = retained_count++;
  }
  segments_.resize(retained_count);
  for_each_path_head(remap_index);
  gc_threshold_ = std::min(std::max(kMinSegmentsBeforeGc, 2 * segments_.size() + cursor_heads_.size()),
                           recorder_.get_limits().max_path_segments);
}

void CriticalPathTracker::on_job_end(int cursor, Time now) {
  RecordedCriticalPath& path = recorder_.get_telemetry().critical_paths[source_index_];
  if (path.last_rank >= 0 && now - launch_time_ <= path.end - path.start) return;
  const workload::Job& job = placed_job_.get_job();
  path = {launch_time_,       launch_time_, now, {}, get_first_rank(cursor_heads_[cursor].rank_group_index),
          job.ranks_per_group};
  const auto record_role = [&](int rank) {
    path.role_by_rank.try_emplace(
        rank,
        job.programs[job.rank_groups[(rank - placed_job_.get_first_rank()) / job.ranks_per_group].role].role);
  };
  record_role(path.last_rank);
  int segment = cursor_heads_[cursor].segment_index;
  for (; segment >= 0; segment = segments_[segment].predecessor_index)
    record_role(path.segments.emplace_back(segments_[segment].segment).rank);
  std::ranges::reverse(path.segments);
  if (segment == kDroppedSegment)
    path.tracked_start_time = path.segments.empty() ? now : path.segments.front().start;
}

void CriticalPathTracker::finish_run() {
  for (int rank_group = 0; rank_group < std::ssize(compute_slowdowns_); ++rank_group) {
    const ComputeSlowdown& slowdown = compute_slowdowns_[rank_group];
    if (slowdown.actual_time <= slowdown.nominal_time) continue;
    ComputeSlowdown& total = recorder_.get_telemetry().slow_rank_groups[get_first_rank(rank_group)];
    total = {slowdown.rank_count, total.nominal_time + slowdown.nominal_time,
             total.actual_time + slowdown.actual_time};
  }
}

void CriticalPathTracker::add_span(int cursor, Time start, Time end, int kind_index) {
  const int rank_group = cursor_heads_[cursor].rank_group_index;
  if (rank_group % span_stride_ != 0) return;
  Telemetry& telemetry = recorder_.get_telemetry();
  if (telemetry.rank_spans.size() >= recorder_.get_limits().max_spans) {
    telemetry.has_omitted_spans = true;
    return;
  }
  int stream = 0;
  while (stream < cursor && cursor_heads_[cursor - stream - 1].rank_group_index == rank_group) ++stream;
  telemetry.rank_spans.push_back(
      {start, end, get_first_rank(rank_group), placed_job_.get_job().ranks_per_group, stream, kind_index});
}

void CriticalPathTracker::add_transfer_span(int cursor, workload::CommunicatorSetId communicator_set) {
  if (placed_job_.has_zero_cost(communicator_set)) return;
  const CriticalPathSegment& segment = recorder_.get_last_segment();
  add_span(cursor, segment.start, segment.end,
           recorder_.get_telemetry().transfers[segment.transfer_index].kind_index);
}

}  // namespace fabricast::engine
