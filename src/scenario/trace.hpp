// Format-independent representation of a recorded or synthetic GPU execution trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/enum_names.hpp"
#include "base/units.hpp"
#include "scenario/nccl.hpp"

namespace fabricast::inline scenario {

enum class TraceFormat { Kineto, Nsight, Chakra, Aicb };
constexpr auto get_enum_names(TraceFormat /*unused*/) {
  using enum TraceFormat;
  return make_enum_names<TraceFormat>(
      {{Kineto, "PyTorch profiler"}, {Nsight, "Nsight Systems"}, {Chakra, "Chakra"}, {Aicb, "SimAI/AICB"}});
}

enum class CallKind : std::uint8_t {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  SendRecv,
  Gather,
  Scatter,
  Barrier,
  Send,
  Receive,
  Unknown
};
constexpr auto get_enum_names(CallKind /*unused*/) {
  using enum CallKind;
  return make_enum_names<CallKind>({{AllReduce, "all_reduce"},
                                    {AllGather, "all_gather"},
                                    {ReduceScatter, "reduce_scatter"},
                                    {AllToAll, "alltoall"},
                                    {Broadcast, "broadcast"},
                                    {Reduce, "reduce"},
                                    {SendRecv, "sendrecv"},
                                    {Gather, "gather"},
                                    {Scatter, "scatter"},
                                    {Barrier, "barrier"},
                                    {Send, "send"},
                                    {Receive, "receive"},
                                    {Unknown, "unknown"}});
}
/// Returns the collective that puts the same load on the busiest link as a call of `kind`.
Collective to_equivalent_collective(CallKind kind);
constexpr bool is_point_to_point(CallKind kind) {
  return kind == CallKind::Send || kind == CallKind::Receive || kind == CallKind::SendRecv;
}

/// A process group, or a sender and receiver pair of point-to-point messages.
struct TracedGroup {
  std::string name;
  /// The framework's name for the group, such as "mesh_dp".
  std::string description;
  /// Member ranks; empty if the group contains all ranks of the job.
  std::vector<int> ranks;
  /// True if `ranks` was inferred and not recorded.
  bool is_inferred = false;
  /// True if the group's kernels communicate only over NVLink.
  bool is_intra_domain = false;
  /// True if traffic flows only from `ranks[0]` to `ranks[1]`.
  bool is_unidirectional = false;
  /// Whether the group is data-parallel; unset unless the trace format records that property.
  std::optional<bool> is_data_parallel;

  /// Returns the label for tables: `description` if there is one, otherwise `name`.
  std::string get_label() const;
};

/// One rank's call in a collective or point-to-point operation.
struct TracedCall {
  CallKind kind = CallKind::Unknown;
  /// `input_size` is the calling rank's input size; `size` is the full buffer size as nccl-tests defines it.
  std::optional<Bytes> input_size;
  std::optional<Bytes> size;
  /// Index into Trace::groups; during parsing, into the rank's local group list.
  int group_index = 0;
  /// Peer rank of a send or receive; -1 if unknown.
  int peer_rank = -1;
  int tag = 0;
};

/// Activity category. Compute kernels are classified by name as Matmul (compute-bound), MemoryBound or
/// Unclassified.
enum class ActivityKind : std::uint8_t { Matmul, MemoryBound, Unclassified, Communication, Copy, Host };
constexpr bool is_compute(ActivityKind kind) { return kind <= ActivityKind::Unclassified; }

/// A kernel, memcpy or memset; in a graph trace, any node.
struct Activity {
  Time start;
  Time end;
  /// Start and end of the host launch call; Time::infinity() if not recorded.
  Time launch_start = Time::infinity();
  Time launch_end = Time::infinity();
  /// Zero-based stream index.
  int stream_index = 0;
  /// Indices into RankTrace::activity_names, RankTrace::calls and RankTrace::steps; -1 for none.
  int name_index = -1;
  int call_index = -1;
  int step_index = -1;
  ActivityKind kind = ActivityKind::Unclassified;

  Duration get_duration() const { return end - start; }
  bool has_launch() const { return launch_start != Time::infinity(); }
};

/// A host call that may have blocked on the GPU.
struct HostSync {
  /// SlowLaunch is a launch call that may have blocked on a full launch queue.
  enum class Kind : std::uint8_t { Device, SingleStream, Event, SlowLaunch };

  Time start;
  Time end;
  Kind kind = Kind::SingleStream;
  /// Stream index; -1 if unknown.
  int stream = -1;
};

/// A host call that makes `stream` wait for an event on `event_stream`. Most traces record only `time`.
struct StreamWait {
  Time time;
  int stream = -1;
  int event_stream = -1;
  Time event_record_time;
};

struct TracedStep {
  int step_number = 0;
  /// Start and end times of the step on the host.
  Time start;
  Time end;
};

struct RankTrace {
  int rank = 0;
  std::string file;
  /// In a timeline trace, activities are sorted by start time. In a graph trace they are in topological
  /// order, with the times that the rank would have in isolation.
  std::vector<Activity> activities;
  std::vector<std::string> activity_names;
  /// Communication calls, in the order of their activities.
  std::vector<TracedCall> calls;
  int stream_count = 0;

  // Steps, host synchronizations and stream waits, each sorted by time; empty for a graph trace.
  std::vector<TracedStep> steps;
  std::vector<HostSync> host_syncs;
  std::vector<StreamWait> stream_waits;

  /// Graph traces only: (activity, prerequisite) index pairs, sorted by activity.
  std::vector<std::pair<int, int>> dependencies;
  /// Record counts of the file, labelled with the format's terminology.
  std::vector<std::pair<std::string, std::int64_t>> record_counts;
};

struct Trace {
  TraceFormat format = TraceFormat::Kineto;
  /// The first input path.
  std::string path;
  /// Schema version or workload parallelism policy.
  std::string version;
  /// `device_name` is the GPU name reported by the driver (empty if unknown), and `device_memory` is its
  /// memory capacity.
  std::string device_name;
  Bytes device_memory;
  /// GPUs per server as inferred from the files; 0 if unknown.
  int gpus_per_host = 0;
  /// Number of ranks in the job, including unrecorded ranks.
  int world_size = 1;
  /// If false, `world_size` is the minimum consistent with the files.
  bool is_world_size_known = false;
  std::vector<TracedGroup> groups;
  /// Traces of the recorded ranks, sorted by rank.
  std::vector<RankTrace> ranks;

  bool is_graph() const { return format == TraceFormat::Chakra || format == TraceFormat::Aicb; }
  bool has_every_rank() const { return std::ssize(ranks) == world_size; }
  /// Returns true if any communication activity in `ranks` has a positive duration. A synthetic workload has
  /// none.
  bool has_transfer_times() const;

  int get_group_size(const TracedGroup& group) const {
    return group.ranks.empty() ? world_size : static_cast<int>(group.ranks.size());
  }
  /// Returns true if `group` spans more than one scale-up domain, assuming `domain_size` consecutive ranks
  /// per domain.
  bool is_inter_domain(const TracedGroup& group, int domain_size) const;
};

}  // namespace fabricast::inline scenario
