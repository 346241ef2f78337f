// Assembles the profiler events of one process, given in any order, into one timeline per GPU.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/abseil.hpp"
#include "formats/trace/kernel_names.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Time interval in nanoseconds of the profiler's clock. Epoch timestamps would overflow the picosecond count
/// of Time.
struct RawSpan {
  std::int64_t start = 0;
  std::int64_t end = 0;

  /// Maximum timestamp. The sum or difference of two timestamps up to this value fits in std::int64_t.
  static constexpr std::int64_t kMaxTimeNs = 3'000'000'000'000'000'000;
};

/// Metadata of a communication call, from a kernel or from a host range that encloses its launch. Any field
/// may be missing.
struct CollectiveMetadata {
  TracedCall call;
  std::string group_name;
  std::string group_description;
  /// Rank list in the syntax of parse_rank_list().
  std::string group_ranks;
  int group_size = 0;
  /// True if the range describes kernels that use only NVLink.
  bool is_scale_up = false;
};

struct GpuEvent {
  RawSpan span;
  std::int64_t device = 0;
  std::int64_t stream = 0;
  /// Correlation id of the host call that launched the event; negative if there is none.
  std::int64_t correlation_id = -1;
  std::string_view name;
  bool is_kernel = true;
  /// True for a copy from or to pageable memory, which blocks the host.
  bool uses_pageable_memory = false;
};

class TimelineBuilder {
 public:
  TimelineBuilder(std::string file, std::span<const std::string> comm_kernels)
      : file_name_(std::move(file)), comm_kernel_patterns_(comm_kernels) {}

  void add_gpu_event(const GpuEvent& event, const CollectiveMetadata* metadata = nullptr);
  /// Records a CUDA or HIP runtime or driver call.
  void add_host_call(std::string_view name, RawSpan span, std::int64_t thread_id,
                     std::int64_t correlation_id);
  void add_range(CollectiveMetadata metadata, RawSpan span, std::int64_t thread_id);
  /// Records `span` as a step if `name` is a step marker such as "ProfilerStep#4"; otherwise does nothing.
  void add_step(std::string_view name, RawSpan span);
  /// Records that the host call `wait_correlation_id` makes `stream` wait for the work queued on
  /// `source_stream` at the call `record_correlation_id`.
  void add_stream_wait(std::int64_t wait_correlation_id, std::int64_t stream,
                       std::int64_t record_correlation_id, std::int64_t source_stream);
  /// Records that the host call `wait_correlation_id` synchronizes with `stream`.
  void add_stream_sync(std::int64_t wait_correlation_id, std::int64_t stream) {
    synced_streams_[wait_correlation_id] = stream;
  }

  /// Returns one rank per device that ran a kernel, keyed by device id.
  std::map<std::int64_t, RecordedRank> build_ranks(Warnings& warnings);

 private:
  class DeviceBuilder;

  enum class HostCallRole : std::uint8_t {
    Ignored,
    Launch,
    BlockingCopy,
    EventRecord,
    StreamWaitEvent,
    DeviceSync,
    StreamSync,
    EventSync
  };
  struct HostCall {
    RawSpan span;
    std::int64_t thread_id;
    std::int64_t correlation_id;
    HostCallRole role;
  };
  struct PendingGpuEvent {
    RawSpan span;
    std::int64_t stream;
    std::int64_t correlation_id;
    int name_index;
    /// Index into metadata_, or -1.
    int metadata_index;
    bool uses_pageable_memory;
  };
  struct HostRange {
    RawSpan span;
    int metadata_index;
  };
  struct RecordedStreamWait {
    std::int64_t wait_correlation_id;
    std::int64_t stream;
    std::int64_t record_correlation_id;
    std::int64_t source_stream;
  };

  static HostCallRole classify_host_call(std::string_view call);
  /// Returns the host call with `correlation_id`, or null if none was recorded.
  const HostCall* find_host_call(std::int64_t correlation_id) const;
  /// Returns the metadata of the ranges that enclose `call`, innermost first.
  std::vector<const CollectiveMetadata*> find_enclosing_metadata(const HostCall& call) const;

  std::string file_name_;
  std::span<const std::string> comm_kernel_patterns_;
  absl::flat_hash_map<std::string, int> name_indices_;
  std::vector<std::string> kernel_names_;
  std::vector<KernelTraits> kernel_traits_;
  absl::flat_hash_map<std::string, HostCallRole> roles_by_call_name_;
  // `events_by_device_`, `host_calls_` and `metadata_` use std::deque to avoid the peak memory of a
  // std::vector reallocation.
  std::map<std::int64_t, std::deque<PendingGpuEvent>> events_by_device_;
  std::deque<HostCall> host_calls_;
  std::deque<CollectiveMetadata> metadata_;
  /// Host ranges by thread id.
  std::map<std::int64_t, std::vector<HostRange>> ranges_by_thread_;
  std::map<int, RawSpan> step_spans_;
  std::vector<RecordedStreamWait> recorded_waits_;
  absl::flat_hash_map<std::int64_t, std::int64_t> synced_streams_;
};

}  // namespace fabricast::formats
