#include "formats/trace/timeline_builder.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <tuple>

#include "base/statistics.hpp"
#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/trace/process_groups.hpp"

namespace fabricast::formats {
namespace {

constexpr std::int64_t kPicosecondsPerNanosecond = 1000;
constexpr std::int64_t kMaxTraceDurationNs = kMaxTraceDuration.count() / kPicosecondsPerNanosecond;
/// Multiple of the baseline launch duration above which a launch may have blocked on the GPU.
constexpr double kSlowLaunchFactor = 3;

void merge_collective_metadata(CollectiveMetadata& metadata, const CollectiveMetadata& fallback) {
  TracedCall& call = metadata.call;
  if (call.kind == CallKind::Unknown) call.kind = fallback.call.kind;
  if (!call.input_size)
    std::tie(call.input_size, call.size) = std::tie(fallback.call.input_size, fallback.call.size);
  if (call.peer_rank < 0) call.peer_rank = fallback.call.peer_rank;
  if (metadata.group_name.empty()) metadata.group_name = fallback.group_name;
  if (metadata.group_description.empty()) metadata.group_description = fallback.group_description;
  if (metadata.group_ranks.empty()) metadata.group_ranks = fallback.group_ranks;
  if (metadata.group_size == 0) metadata.group_size = fallback.group_size;
}

}  // namespace

/// Builds the timeline of one device.
class TimelineBuilder::DeviceBuilder {
 public:
  DeviceBuilder(const TimelineBuilder& process, std::deque<PendingGpuEvent>& events)
      : timeline_builder_(process), events_(events) {}

  RecordedRank build_timeline() {
    std::ranges::stable_sort(events_, {}, [](const PendingGpuEvent& event) { return event.span.start; });
    set_time_origin();
    trace_.file = timeline_builder_.file_name_;
    trace_.activity_names = timeline_builder_.kernel_names_;
    for (const auto& [number, span] : timeline_builder_.step_spans_) {
      if (is_in_time_range(span))
        trace_.steps.push_back({number, to_trace_time(span.start), to_trace_time(span.end)});
    }
    std::ranges::stable_sort(trace_.steps, {}, &TracedStep::start);
    trace_.activities.reserve(events_.size());
    for (; !events_.empty(); events_.pop_front()) add_activity(events_.front());
    add_recorded_waits();
    add_host_waits();
    add_slow_launches();
    std::ranges::stable_sort(trace_.host_syncs, {}, &HostSync::end);
    std::ranges::stable_sort(trace_.stream_waits, {}, &StreamWait::time);
    trace_.stream_count = static_cast<int>(stream_indices_.size());
    return std::move(rank_);
  }

 private:
  /// Sets `rank_.origin_ns` to kMaxTraceDurationNs / 2 before the first GPU event, so that earlier host
  /// events are in range. Throws InputError if a GPU event is out of range.
  void set_time_origin() {
    rank_.origin_ns = events_.front().span.start - kMaxTraceDurationNs / 2;
    if (std::ranges::all_of(events_,
                            [&](const PendingGpuEvent& event) { return is_in_time_range(event.span); }))
      return;
    throw InputError({timeline_builder_.file_name_},
                     std::format("the GPU's events span more than {} hours, so some of their times are wrong",
                                 to_seconds(kMaxTraceDuration) / 2 / 3600),
                     "record a few steps again");
  }
  bool is_in_time_range(RawSpan span) const {
    return span.start >= rank_.origin_ns && span.end - rank_.origin_ns <= kMaxTraceDurationNs;
  }
  Time to_trace_time(std::int64_t ns) const {
    return Time(Duration((ns - rank_.origin_ns) * kPicosecondsPerNanosecond));
  }
  const HostCall* find_host_call(std::int64_t correlation_id) const {
    const HostCall* call = timeline_builder_.find_host_call(correlation_id);
    return call != nullptr && is_in_time_range(call->span) ? call : nullptr;
  }
  int get_stream_index(std::int64_t id) {
    return stream_indices_.try_emplace(id, stream_indices_.size()).first->second;
  }

  int find_step_index(Time time) const {
    const auto next_step = std::ranges::upper_bound(trace_.steps, time, {}, &TracedStep::start);
    const bool is_inside_step = next_step != trace_.steps.begin() && time < std::prev(next_step)->end;
    return is_inside_step ? static_cast<int>(next_step - trace_.steps.begin()) - 1 : -1;
  }

  void add_activity(const PendingGpuEvent& event) {
    const KernelTraits& traits = timeline_builder_.kernel_traits_[event.name_index];
    Activity activity{.start = to_trace_time(event.span.start),
                      .end = to_trace_time(event.span.end),
                      .stream_index = get_stream_index(event.stream),
                      .name_index = event.name_index,
                      .kind = traits.kind};
    const HostCall* launch = find_host_call(event.correlation_id);
    if (launch != nullptr) {
      activity.launch_start = to_trace_time(launch->span.start);
      activity.launch_end = to_trace_time(launch->span.end);
      activity.step_index = find_step_index(activity.launch_start);
      launching_thread_ids_.insert(launch->thread_id);
      if (event.uses_pageable_memory || launch->role == HostCallRole::BlockingCopy)
        trace_.host_syncs.push_back({activity.launch_start, activity.launch_end, HostSync::Kind::SingleStream,
                                     activity.stream_index});
      if (traits.blocks_host && activity.launch_end < activity.end)
        trace_.host_syncs.push_back(
            {activity.launch_end, activity.end, HostSync::Kind::SingleStream, activity.stream_index});
    }
    if (traits.kind == ActivityKind::Communication) {
      activity.call_index = static_cast<int>(trace_.calls.size());
      trace_.calls.push_back(make_call(event, launch));
    }
    trace_.activities.push_back(activity);
  }

  TracedCall make_call(const PendingGpuEvent& event, const HostCall* launch) {
    const KernelTraits& traits = timeline_builder_.kernel_traits_[event.name_index];
    CollectiveMetadata metadata =
        event.metadata_index >= 0 ? timeline_builder_.metadata_[event.metadata_index] : CollectiveMetadata();
    if (launch != nullptr) {
      for (const CollectiveMetadata* enclosing : timeline_builder_.find_enclosing_metadata(*launch)) {
        if (traits.is_scale_up || !enclosing->is_scale_up) merge_collective_metadata(metadata, *enclosing);
      }
    }
    // Use the call kind from the kernel name only as a fallback, because all-to-all runs as a SendRecv
    // kernel.
    if (metadata.call.kind == CallKind::Unknown) metadata.call.kind = traits.call_kind;

    // Key an unnamed group by `event.stream`, because each process group uses a separate stream.
    const bool is_unnamed = metadata.group_name.empty() && metadata.group_ranks.empty();
    const auto [entry, inserted] = group_indices_.try_emplace(
        {metadata.group_name, metadata.group_ranks, is_unnamed ? event.stream : 0, traits.is_scale_up},
        group_indices_.size());
    if (inserted) {
      TracedGroup group{metadata.group_name, metadata.group_description,
                        parse_rank_list(metadata.group_ranks)};
      group.is_intra_domain = traits.is_scale_up;
      rank_.groups.push_back({std::move(group), metadata.group_size});
    }
    metadata.call.group_index = entry->second;
    return metadata.call;
  }

  void add_recorded_waits() {
    for (const RecordedStreamWait& wait : timeline_builder_.recorded_waits_) {
      const HostCall* wait_call = find_host_call(wait.wait_correlation_id);
      const HostCall* record_call = find_host_call(wait.record_correlation_id);
      if (wait_call == nullptr || record_call == nullptr ||
          !launching_thread_ids_.contains(wait_call->thread_id))
        continue;
      trace_.stream_waits.push_back(
          {to_trace_time(wait_call->span.start), get_stream_index(wait.stream),
           get_stream_index(wait.source_stream),
           to_trace_time(std::min(record_call->span.start, wait_call->span.start))});
    }
  }

  /// Adds the host's stream waits and synchronizations to `trace_`. Ignores threads that are not in
  /// `launching_thread_ids_`, such as a watchdog, because they cannot delay the GPU.
  void add_host_waits() {
    const bool has_recorded_waits = !trace_.stream_waits.empty();
    for (const HostCall& call : timeline_builder_.host_calls_) {
      if (call.role < HostCallRole::StreamWaitEvent || !launching_thread_ids_.contains(call.thread_id) ||
          !is_in_time_range(call.span))
        continue;
      HostSync sync{to_trace_time(call.span.start), to_trace_time(call.span.end)};
      if (call.role == HostCallRole::StreamWaitEvent) {
        if (!has_recorded_waits) trace_.stream_waits.push_back({sync.start});
        continue;
      }
      if (call.role == HostCallRole::DeviceSync) sync.kind = HostSync::Kind::Device;
      if (call.role == HostCallRole::EventSync) sync.kind = HostSync::Kind::Event;
      if (const auto synced = timeline_builder_.synced_streams_.find(call.correlation_id);
          synced != timeline_builder_.synced_streams_.end()) {
        sync.stream = get_stream_index(synced->second);
      }
      trace_.host_syncs.push_back(sync);
    }
  }

  void add_slow_launches() {
    // Quantile of the launch durations that serves as the baseline. With a full launch queue, the median may
    // be a blocked launch.
    constexpr double kBaselineQuantile = 0.25;
    std::vector<double> launch_durations;
    for (const Activity& activity : trace_.activities) {
      if (activity.has_launch())
        launch_durations.push_back((activity.launch_end - activity.launch_start).to_double());
    }
    if (launch_durations.empty()) return;
    const Duration baseline_duration =
        Duration::from_double(compute_quantile(std::move(launch_durations), kBaselineQuantile));
    Time last_launch_time = Time::infinity();
    for (const Activity& activity : trace_.activities) {
      if (!activity.has_launch() ||
          activity.launch_end - activity.launch_start <= baseline_duration * kSlowLaunchFactor)
        continue;
      // The kernels of a CUDA graph share one launch call, so add one HostSync per distinct `launch_start`.
      if (std::exchange(last_launch_time, activity.launch_start) != activity.launch_start)
        trace_.host_syncs.push_back(
            {activity.launch_start + baseline_duration, activity.launch_end, HostSync::Kind::SlowLaunch});
    }
  }

  const TimelineBuilder& timeline_builder_;
  std::deque<PendingGpuEvent>& events_;
  RecordedRank rank_;
  RankTrace& trace_ = rank_.trace;
  absl::flat_hash_map<std::int64_t, int> stream_indices_;
  std::set<std::int64_t> launching_thread_ids_;
  std::map<std::tuple<std::string, std::string, std::int64_t, bool>, int> group_indices_;
};

TimelineBuilder::HostCallRole TimelineBuilder::classify_host_call(std::string_view call) {
  if (contains_any(call, {"Launch", "Memset"})) return HostCallRole::Launch;
  if (call.contains("Memcpy"))
    return call.contains("Async") ? HostCallRole::Launch : HostCallRole::BlockingCopy;
  if (call.contains("EventRecord")) return HostCallRole::EventRecord;
  if (call.contains("StreamWaitEvent")) return HostCallRole::StreamWaitEvent;
  if (call.contains("StreamSynchronize")) return HostCallRole::StreamSync;
  if (call.contains("EventSynchronize")) return HostCallRole::EventSync;
  if (call.contains("Synchronize")) return HostCallRole::DeviceSync;
  // Treat "INVALID" as a launch: old profilers write that name for unknown functions, such as newer launch
  // APIs.
  return call == "INVALID" ? HostCallRole::Launch : HostCallRole::Ignored;
}

void TimelineBuilder::add_gpu_event(const GpuEvent& event, const CollectiveMetadata* metadata) {
  auto name_entry = name_indices_.find(absl::string_view(event.name.data(), event.name.size()));
  if (name_entry == name_indices_.end()) {
    name_entry = name_indices_.emplace(std::string(event.name), kernel_names_.size()).first;
    kernel_names_.emplace_back(event.name);
    kernel_traits_.push_back(event.is_kernel ? classify_kernel(event.name, comm_kernel_patterns_)
                                             : KernelTraits{ActivityKind::Copy});
  }
  if (metadata != nullptr) metadata_.push_back(*metadata);
  events_by_device_[event.device].push_back(
      {event.span, event.stream, event.correlation_id, name_entry->second,
       metadata != nullptr ? static_cast<int>(metadata_.size()) - 1 : -1, event.uses_pageable_memory});
}

void TimelineBuilder::add_host_call(std::string_view name, RawSpan span, std::int64_t thread_id,
                                    std::int64_t correlation_id) {
  auto entry = roles_by_call_name_.find(absl::string_view(name.data(), name.size()));
  if (entry == roles_by_call_name_.end())
    entry = roles_by_call_name_.emplace(std::string(name), classify_host_call(name)).first;
  if (entry->second != HostCallRole::Ignored)
    host_calls_.push_back({span, thread_id, correlation_id, entry->second});
}

void TimelineBuilder::add_range(CollectiveMetadata metadata, RawSpan span, std::int64_t thread_id) {
  ranges_by_thread_[thread_id].push_back({span, static_cast<int>(metadata_.size())});
  metadata_.push_back(std::move(metadata));
}

void TimelineBuilder::add_step(std::string_view name, RawSpan span) {
  for (const std::string_view prefix : {"profilerstep", "iteration", "step"}) {
    if (!is_same_name(name.substr(0, prefix.size()), prefix)) continue;
    std::string_view digits = name.substr(0, name.find(',')).substr(prefix.size());
    digits.remove_prefix(std::min(digits.size(), digits.find_first_not_of("#_ ")));
    if (const auto number = parse_bounded_count(digits, 1 << 30)) {
      // If both the framework and the profiler mark a step, keep the longer span.
      RawSpan& step = step_spans_.try_emplace(static_cast<int>(*number), span).first->second;
      if (span.end - span.start > step.end - step.start) step = span;
    }
  }
}

void TimelineBuilder::add_stream_wait(std::int64_t wait_correlation_id, std::int64_t stream,
                                      std::int64_t record_correlation_id, std::int64_t source_stream) {
  if (source_stream >= 0)
    recorded_waits_.push_back({wait_correlation_id, stream, record_correlation_id, source_stream});
}

const TimelineBuilder::HostCall* TimelineBuilder::find_host_call(std::int64_t correlation_id) const {
  const auto call_iterator =
      std::ranges::lower_bound(host_calls_, correlation_id, {}, &HostCall::correlation_id);
  return correlation_id >= 0 && call_iterator != host_calls_.end() &&
                 call_iterator->correlation_id == correlation_id
             ? &*call_iterator
             : nullptr;
}

std::vector<const CollectiveMetadata*> TimelineBuilder::find_enclosing_metadata(const HostCall& call) const {
  // Maximum number of ranges to scan backward from `call`. It exceeds the nesting depth, because grouped
  // sends and receives may lie between the enclosing ranges.
  constexpr int kMaxScannedRanges = 64;
  std::vector<const CollectiveMetadata*> enclosing;
  const auto thread_entry = ranges_by_thread_.find(call.thread_id);
  if (thread_entry == ranges_by_thread_.end()) return enclosing;
  const std::vector<HostRange>& ranges = thread_entry->second;
  auto range = std::ranges::upper_bound(ranges, call.span.start, {},
                                        [](const auto& candidate) { return candidate.span.start; });
  for (int scanned_count = 0; range != ranges.begin() && scanned_count < kMaxScannedRanges; ++scanned_count) {
    if ((--range)->span.end >= call.span.start) enclosing.push_back(&metadata_[range->metadata_index]);
  }
  // Move metadata with a positive `group_size` to the front, because it also has the output size.
  std::ranges::stable_partition(enclosing,
                                [](const CollectiveMetadata* metadata) { return metadata->group_size > 0; });
  return enclosing;
}

std::map<std::int64_t, RecordedRank> TimelineBuilder::build_ranks(Warnings& warnings) {
  std::ranges::sort(host_calls_, {}, [](const HostCall& call) {
    return std::tie(call.correlation_id, call.span.start, call.span.end, call.thread_id, call.role);
  });
  for (auto& [thread_id, ranges] : ranges_by_thread_)
    std::ranges::stable_sort(ranges, {}, [](const HostRange& range) { return range.span.start; });

  std::map<std::int64_t, RecordedRank> ranks;
  for (auto& [device, events] : events_by_device_) {
    // CUPTI reports zero timestamps for events that it could not time.
    const auto untimed_count =
        std::erase_if(events, [](const PendingGpuEvent& event) { return event.span.end == 0; });
    if (untimed_count > 0) {
      warnings.add({file_name_},
                   std::format("skipped {} with no time",
                               format_count(static_cast<std::int64_t>(untimed_count), "GPU event")));
    }
    const auto is_kernel = [&](const PendingGpuEvent& event) {
      return kernel_traits_[event.name_index].kind != ActivityKind::Copy;
    };
    if (std::ranges::any_of(events, is_kernel))
      ranks.emplace(device, DeviceBuilder(*this, events).build_timeline());
  }
  return ranks;
}

}  // namespace fabricast::formats
