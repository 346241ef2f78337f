#include "workload/replay/task_graph.hpp"

#include <algorithm>
#include <map>

namespace fabricast::workload {
namespace {

// The following constants are assumed from typical delays of the CUDA and HIP runtimes.
/// Maximum amount by which profiler timestamps may be out of order.
constexpr Duration kTimestampTolerance = microseconds(2);
/// Delay from a launch until an idle GPU starts the kernel.
constexpr Duration kLaunchLatency = microseconds(10);
/// Maximum delay from the end of a kernel's last dependency to its start.
constexpr Duration kMaxStartLatency = microseconds(100);
/// In-flight kernel count from which a slow launch is attributed to a full launch queue (capacity about
/// 1,000).
constexpr std::ptrdiff_t kFullLaunchQueueDepth = 256;

constexpr Time kTimeBeforeTrace = Time(Duration(-Time::get_horizon().get_elapsed().count()));

struct LaunchRecord {
  const Activity* activity;
  /// Host launch time: the minimum of the recorded launch time, the kernel's start and the next launch time
  /// on its stream.
  Time launch_time;
};

/// Returns the activities of `rank` in launch order. The order is consistent with each stream's order, and no
/// launch time is later than the kernel's start.
std::vector<LaunchRecord> sort_by_launch_time(const RankTrace& rank, bool uses_steps = false) {
  std::vector<LaunchRecord> order(rank.activities.size());
  std::vector<Time> next_launch_times(rank.stream_count, Time::infinity());
  for (std::size_t i = order.size(); i-- > 0;) {
    const Activity& activity = rank.activities[i];
    next_launch_times[activity.stream_index] =
        std::min({next_launch_times[activity.stream_index], activity.launch_start, activity.start});
    order[i] = {&activity, next_launch_times[activity.stream_index]};
  }
  // Kernels launched before the recording began belong to no step, so their launch time is set to
  // kTimeBeforeTrace.
  if (uses_steps) {
    std::vector<bool> awaits_first_launch(rank.stream_count);
    for (const Activity& activity : rank.activities) {
      if (activity.has_launch()) awaits_first_launch[activity.stream_index] = true;
    }
    for (LaunchRecord& record : order) {
      if (record.activity->has_launch()) awaits_first_launch[record.activity->stream_index] = false;
      if (awaits_first_launch[record.activity->stream_index]) record.launch_time = kTimeBeforeTrace;
    }
  }
  std::ranges::stable_sort(order, {}, &LaunchRecord::launch_time);
  return order;
}

bool is_gradient_reduction(CallKind kind) {
  return kind == CallKind::AllReduce || kind == CallKind::ReduceScatter || kind == CallKind::Reduce ||
         kind == CallKind::Unknown;
}

class DependencyFinder {
 public:
  DependencyFinder(const RankTrace& rank, std::size_t index, const CallMatching& matching,
                   const std::vector<bool>& is_asynchronous)
      : rank_(rank),
        rank_index_(index),
        matching_(matching),
        is_asynchronous_(is_asynchronous),
        streams_(rank.stream_count) {}

  TaskGraph build_graph(std::optional<StepRange> steps) {
    const std::vector<LaunchRecord> all_launches = sort_by_launch_time(rank_, steps.has_value());
    Time from = all_launches.front().launch_time;
    Time until = Time::infinity();
    if (steps) {
      from = std::ranges::find(rank_.steps, steps->first_step, &TracedStep::step_number)->start;
      until = std::max(from, std::ranges::find(rank_.steps, steps->last_step, &TracedStep::step_number)->end);
    }
    const std::span launches(std::ranges::lower_bound(all_launches, from, {}, &LaunchRecord::launch_time),
                             std::ranges::lower_bound(all_launches, until, {}, &LaunchRecord::launch_time));
    // The host may run steps ahead of the GPU, so `start_time` is when the kernels launched before `from`
    // have ended, or when the first replayed kernel starts if that is earlier.
    graph_.start_time = from;
    for (const LaunchRecord& earlier :
         std::span(all_launches.begin(), all_launches.begin() + (launches.data() - all_launches.data())))
      graph_.start_time = std::max(graph_.start_time, earlier.activity->end);
    for (const LaunchRecord& record : launches)
      graph_.start_time = std::min(graph_.start_time, record.activity->start);
    graph_.end_time = host_clock_ = graph_.start_time;
    graph_.stream_count = rank_.stream_count + 1;
    next_sync_ = std::ranges::lower_bound(rank_.host_syncs, from, {}, &HostSync::end);
    next_wait_ = std::ranges::lower_bound(rank_.stream_waits, from, {}, &StreamWait::time);

    for (const LaunchRecord& record : launches) {
      process_host_events(record.launch_time);
      add_activity(*record.activity, record.launch_time);
    }
    if (steps) {
      process_host_events(until);
      advance_host_clock(until);
    }
    return std::move(graph_);
  }

 private:
  struct QueuedTask {
    int task_index;
    Time launch_time;
    Time end_time;
  };
  struct StreamState {
    std::vector<QueuedTask> queued_tasks;
    /// Communication calls on which no task depends yet.
    std::vector<int> unawaited_calls;
    /// Stream waits as (time, awaited task). Entries from index `satisfied_wait_count` block the stream's
    /// next kernel.
    std::vector<std::pair<Time, int>> waits;
    std::size_t satisfied_wait_count = 0;
  };

  const Activity& get_activity(int task) const { return *graph_.tasks[task].activity; }
  bool has_ended_by(int task, Time time) const { return task_end_times_[task] <= time + kTimestampTolerance; }
  void add_dependency_if_ended(int task, Time time) {
    if (task >= 0 && has_ended_by(task, time)) pending_dependencies_.push_back(task);
  }
  Time get_dependency_end_time(Time min_time) const {
    for (const int task : pending_dependencies_) min_time = std::max(min_time, task_end_times_[task]);
    return min_time;
  }

  int add_task(const TraceTask& task, Time end) {
    const auto index = static_cast<int>(graph_.tasks.size());
    for (const int dependency : pending_dependencies_) {
      graph_.dependencies.emplace_back(index, dependency);
      const TraceTask& other = graph_.tasks[dependency];
      if (other.activity != nullptr && other.stream_index != task.stream_index && task.activity != nullptr &&
          task.activity->call_index < 0)
        std::erase_if(streams_[other.stream_index].unawaited_calls,
                      [&](int call) { return call <= dependency; });
    }
    pending_dependencies_.clear();
    graph_.tasks.push_back(task);
    task_end_times_.push_back(end);
    graph_.end_time = std::max(graph_.end_time, end);
    return index;
  }

  /// Adds a host task that ends no earlier than `to`, and returns its index. All host threads form one
  /// stream, since the autograd thread and the main thread alternate.
  int advance_host_clock(Time to) {
    const Time from = get_dependency_end_time(host_clock_);
    host_clock_ = std::max(from, to);
    return add_task({.stream_index = rank_.stream_count, .delay = host_clock_ - from}, host_clock_);
  }

  void process_host_events(Time to) {
    for (;;) {
      const Time sync = next_sync_ == rank_.host_syncs.end() ? Time::infinity() : next_sync_->end;
      const Time wait = next_wait_ == rank_.stream_waits.end() ? Time::infinity() : next_wait_->time;
      if (std::min(sync, wait) > to) return;
      wait <= sync ? process_stream_wait(*next_wait_++) : process_host_sync(*next_sync_++);
    }
  }

  void process_stream_wait(const StreamWait& wait) {
    // Maximum number of waits propagated through a stream that runs no kernels; traces rarely have more.
    constexpr int kMaxPropagatedWaits = 8;
    if (wait.stream < 0) {
      has_unresolved_wait_ = true;
      return;
    }
    has_explicit_waits_ = true;
    if (wait.stream == wait.event_stream) return;
    const StreamState& source = streams_[wait.event_stream];
    auto& waits = streams_[wait.stream].waits;
    Time since = kTimeBeforeTrace;
    if (const auto after = std::ranges::upper_bound(source.queued_tasks, wait.event_record_time, {},
                                                    &QueuedTask::launch_time);
        after != source.queued_tasks.begin()) {
      waits.emplace_back(wait.time, std::prev(after)->task_index);
      since = std::prev(after)->launch_time;
    }
    auto earlier =
        std::ranges::upper_bound(source.waits, wait.event_record_time, {}, &std::pair<Time, int>::first);
    for (int propagated_count = 0; propagated_count < kMaxPropagatedWaits &&
                                   earlier != source.waits.begin() && (--earlier)->first >= since;
         ++propagated_count)
      waits.emplace_back(wait.time, earlier->second);
  }

  void process_host_sync(const HostSync& sync) {
    if (sync.kind == HostSync::Kind::SlowLaunch &&
        count_in_flight_kernels(sync.start) < kFullLaunchQueueDepth)
      return;
    advance_host_clock(sync.start);
    const int stream = sync.stream >= 0 ? sync.stream : last_compute_stream_;
    if (sync.kind == HostSync::Kind::Device) {
      for (const StreamState& stream_state : streams_)
        add_dependency_if_ended(find_last_task(stream_state), sync.end);
    } else if (sync.kind == HostSync::Kind::SingleStream && stream >= 0) {
      add_dependency_if_ended(find_last_task(streams_[stream]), sync.end);
      add_explicit_wait_dependencies(streams_[stream], sync.end);
      if (has_unresolved_wait_) add_awaited_call_dependencies(stream, sync.end);
    }
    // If no pending dependency ends within kMaxStartLatency of `sync.end`, the sync is assumed to have waited
    // for the last task that ended during it, on any stream.
    if (get_dependency_end_time(sync.start) + kMaxStartLatency < sync.end || pending_dependencies_.empty())
      add_last_ended_dependency(get_dependency_end_time(sync.start), sync.end, -1);
    advance_host_clock(sync.end);
  }

  static int find_last_task(const StreamState& stream_state) {
    return stream_state.queued_tasks.empty() ? -1 : stream_state.queued_tasks.back().task_index;
  }

  std::ptrdiff_t count_in_flight_kernels(Time time) const {
    std::ptrdiff_t count = 0;
    for (const StreamState& stream_state : streams_)
      count += stream_state.queued_tasks.end() -
               std::ranges::upper_bound(stream_state.queued_tasks, time, {}, &QueuedTask::end_time);
    return count;
  }

  /// Adds a dependency on the last task to end between `after` and `until`, on any stream except
  /// `excluded_stream`.
  void add_last_ended_dependency(Time after, Time until, int excluded_stream) {
    int last = -1;
    for (int stream = 0; stream < rank_.stream_count; ++stream) {
      const std::vector<QueuedTask>& queued_tasks = streams_[stream].queued_tasks;
      const auto upper =
          std::ranges::upper_bound(queued_tasks, until + kTimestampTolerance, {}, &QueuedTask::end_time);
      if (stream == excluded_stream || upper == queued_tasks.begin() || std::prev(upper)->end_time <= after)
        continue;
      after = std::prev(upper)->end_time;
      last = std::prev(upper)->task_index;
    }
    if (last >= 0) pending_dependencies_.push_back(last);
  }

  void add_explicit_wait_dependencies(const StreamState& stream_state, Time time) {
    for (const auto& wait : std::span(stream_state.waits).subspan(stream_state.satisfied_wait_count))
      add_dependency_if_ended(wait.second, time);
  }

  /// Returns the stream's last unawaited call that had ended by `time`, or -1 if there is none.
  int find_last_ended_call(const StreamState& stream_state, Time time) const {
    const auto upper = std::ranges::partition_point(stream_state.unawaited_calls,
                                                    [&](int task) { return has_ended_by(task, time); });
    return upper == stream_state.unawaited_calls.begin() ? -1 : *std::prev(upper);
  }

  /// Infers the dependency of a wait on `stream` whose target the trace does not record.
  void add_awaited_call_dependencies(int stream, Time time) {
    const int previous = last_launched_task_;
    const bool follows_call = previous >= 0 && get_activity(previous).call_index >= 0;
    if (follows_call &&
        !is_asynchronous_[matching_.get_call(rank_index_, get_activity(previous)).call_site_index])
      return add_dependency_if_ended(previous, time);
    int latest = -1;
    for (int other = 0; other < rank_.stream_count; ++other) {
      int call = other == stream ? -1 : find_last_ended_call(streams_[other], time);
      if (call >= 0 && call == previous)
        call = streams_[other].unawaited_calls.size() > 1 ? streams_[other].unawaited_calls.end()[-2] : -1;
      // If `follows_call`, the wait may belong to that call's launch. It is then not attributed to a gradient
      // reduction, whose result is not yet needed, but may be attributed to a prefetch.
      if (call >= 0 &&
          !(follows_call && is_gradient_reduction(matching_.get_call(rank_index_, get_activity(call)).kind)))
        latest = std::max(latest, call);
    }
    add_dependency_if_ended(latest, time);
  }

  /// Adds a dependency on the most recently launched compute task of another stream that ended before
  /// `activity` started.
  void add_producer_dependency(const Activity& activity) {
    int latest = -1;
    for (int stream = 0; stream < rank_.stream_count; ++stream) {
      const int last = find_last_task(streams_[stream]);
      if (stream != activity.stream_index && last >= 0 && get_activity(last).call_index < 0 &&
          has_ended_by(last, activity.start))
        latest = std::max(latest, last);
    }
    add_dependency_if_ended(latest, activity.start);
  }

  void add_cross_stream_dependencies(const Activity& activity) {
    StreamState& stream_state = streams_[activity.stream_index];
    add_explicit_wait_dependencies(stream_state, activity.start);
    stream_state.satisfied_wait_count = stream_state.waits.size();
    const bool is_call = activity.call_index >= 0;
    if (is_call) {
      // A group's calls run in order, regardless of their streams.
      const int group = rank_.calls[activity.call_index].group_index;
      if (const auto last = last_call_by_group_.find(group); last != last_call_by_group_.end())
        pending_dependencies_.push_back(last->second);
    }
    if (has_explicit_waits_) return;
    if (is_call || (has_unresolved_wait_ && activity.stream_index != last_compute_stream_))
      add_producer_dependency(activity);
    if (is_call) return;
    if (has_unresolved_wait_) add_awaited_call_dependencies(activity.stream_index, activity.start);
    if (std::exchange(current_step_index_, activity.step_index) == activity.step_index) return;
    for (const StreamState& other : streams_)
      add_dependency_if_ended(find_last_ended_call(other, activity.start), activity.start);
  }

  void add_activity(const Activity& activity, Time launch_time) {
    StreamState& stream_state = streams_[activity.stream_index];
    const Time stream_idle_time =
        stream_state.queued_tasks.empty() ? graph_.start_time : stream_state.queued_tasks.back().end_time;
    // Clamp `start` to `stream_idle_time`, because recorded kernels of one stream overlap if a kernel is
    // allowed to start early.
    const Time start = std::max(activity.start, stream_idle_time);
    const Time end = std::max(activity.end, start);
    add_cross_stream_dependencies(activity);
    Time earliest_start =
        activity.has_launch() ? std::min(start, launch_time + kLaunchLatency) : graph_.start_time;
    if (const Time ready = get_dependency_end_time(std::max(stream_idle_time, earliest_start));
        ready + kLaunchLatency < start)
      add_last_ended_dependency(std::max(ready, start + kMaxStartLatency * -1), start, activity.stream_index);

    if (activity.has_launch()) {
      // Add the launch latency to the host task, not to the kernel's delay; otherwise queued kernels would
      // incur it again.
      if (get_dependency_end_time(stream_idle_time) <= earliest_start &&
          start <= activity.launch_end + kMaxStartLatency)
        earliest_start = start;
      std::vector<int> saved_dependencies = std::exchange(pending_dependencies_, {});
      saved_dependencies.push_back(advance_host_clock(earliest_start));
      pending_dependencies_ = std::move(saved_dependencies);
    }
    const Duration gap = std::max(Duration(), start - get_dependency_end_time(stream_idle_time));
    const Duration delay = std::min(gap, kMaxStartLatency);
    last_launched_task_ = add_task({activity.stream_index, &activity, delay, gap - delay, end - start}, end);
    stream_state.queued_tasks.push_back({last_launched_task_, launch_time, end});
    has_unresolved_wait_ = false;
    if (activity.call_index < 0) {
      last_compute_stream_ = activity.stream_index;
    } else {
      stream_state.unawaited_calls.push_back(last_launched_task_);
      last_call_by_group_[rank_.calls[activity.call_index].group_index] = last_launched_task_;
    }
  }

  const RankTrace& rank_;
  std::size_t rank_index_;
  const CallMatching& matching_;
  const std::vector<bool>& is_asynchronous_;

  TaskGraph graph_;
  /// Recorded end time of each task.
  std::vector<Time> task_end_times_;
  /// Dependencies of the next task to be added.
  std::vector<int> pending_dependencies_;
  std::vector<StreamState> streams_;
  std::map<int, int> last_call_by_group_;
  std::vector<HostSync>::const_iterator next_sync_;
  std::vector<StreamWait>::const_iterator next_wait_;
  Time host_clock_;
  int last_launched_task_ = -1;
  int last_compute_stream_ = -1;
  int current_step_index_ = -1;
  /// True if a wait that names no stream has occurred since the last launch.
  bool has_unresolved_wait_ = false;
  /// True if the trace's waits name their streams, so that no wait needs to be inferred.
  bool has_explicit_waits_ = false;
};

}  // namespace

TaskGraph build_explicit_graph(const RankTrace& rank) {
  TaskGraph graph{.dependencies = rank.dependencies, .stream_count = rank.stream_count};
  for (const Activity& activity : rank.activities) {
    graph.tasks.push_back(
        {.stream_index = activity.stream_index, .activity = &activity, .duration = activity.get_duration()});
    graph.end_time = std::max(graph.end_time, activity.end);
  }
  return graph;
}

std::vector<bool> find_asynchronous_sites(const Trace& trace, const CallMatching& matching) {
  std::vector<bool> is_asynchronous(matching.call_site_count);
  for (std::size_t rank = 0; rank < trace.ranks.size(); ++rank) {
    const std::vector<LaunchRecord> order = sort_by_launch_time(trace.ranks[rank]);
    const Activity* next = nullptr;
    for (std::size_t i = order.size(); i-- > 0;) {
      const Activity& activity = *order[i].activity;
      if (activity.call_index < 0) {
        next = &activity;
      } else if (next != nullptr && next->start + kTimestampTolerance < activity.end) {
        is_asynchronous[matching.get_call(rank, activity).call_site_index] = true;
      }
    }
  }
  return is_asynchronous;
}

TaskGraph infer_task_graph(const Trace& trace, std::size_t rank, const CallMatching& matching,
                           const std::vector<bool>& is_asynchronous, std::optional<StepRange> steps) {
  return DependencyFinder(trace.ranks[rank], rank, matching, is_asynchronous).build_graph(steps);
}

}  // namespace fabricast::workload
