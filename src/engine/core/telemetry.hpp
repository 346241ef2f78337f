// Measurements of a run: times, rates and counters. Telemetry never identifies a fault; the explain analysis
// infers faults from it. Its size depends on the cluster and the job, and is bounded by TelemetryLimits
// regardless of run length.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/histogram.hpp"
#include "engine/core/engine.hpp"

namespace fabricast::engine {

struct TelemetryLimits {
  /// Maximum number of raw flows recorded; the slowest are retained.
  std::size_t max_flows = 65'536;
  /// Maximum number of segments stored for one job's candidate critical paths. The oldest segments are
  /// dropped first.
  std::size_t max_path_segments = 1U << 20U;
  std::size_t max_spans = 200'000;
  /// Maximum number of transfer kinds that get a duration histogram.
  std::size_t max_histograms = 64;
  int sample_count = 400;
};

/// Links and NIC pairs that a second run samples in detail, selected from the results of a first run.
struct TelemetryFocus {
  Duration run_duration;
  std::vector<network::LinkId> links;
  std::vector<NicPair> nic_pairs;
};

enum class StallKind : std::uint8_t {
  None,
  /// Limited by the sender's NIC, which does not count as lost time.
  SenderLimited,
  SharedLink,
  SlowLink,
  Paused,
  /// The link dropped all of the transfer's packets.
  LinkDown,
  Timeout,
};

/// `link` limited a transfer's rate for `duration`, which delayed its completion by `lost_time`.
struct StallRecord {
  network::LinkId link;
  StallKind kind = StallKind::None;
  Duration duration;
  Duration lost_time;
};
/// The three longest stalls of a transfer.
using StallRecords = std::array<StallRecord, 3>;

/// Transfers with equal expected duration: one job's raw flows, or its collective calls of one purpose and
/// size.
struct TransferKind {
  int source_index = 0;
  std::string name;
  /// Purpose of the communicator set; empty for raw flows.
  std::string purpose;
  std::int64_t transfer_count = 0;
  Duration total_duration;
  Duration min_duration;
  Duration max_duration;
  /// Index into Telemetry::duration_histograms, or -1 if the kind has no histogram.
  int histogram_index = -1;
};

/// One raw flow, or all runs of one collective operation.
struct TransferRecord {
  int kind_index = -1;
  bool crosses_fabric = true;
  workload::Flow flow;
  /// The collective operation, which has no instances for a raw flow. Its plans and groups are in
  /// Telemetry::operation_storage.
  CollectiveOperation operation;
  std::int64_t run_count = 0;
  Time first_start_time;
  Time last_end_time;
  Duration max_duration;
  /// Stalls of the longest run. Flow engine only.
  StallRecords stalls;

  bool is_flow() const { return operation.instances.empty(); }
};

/// A transfer on a critical path, preceded by compute on `rank`.
struct CriticalPathSegment {
  Time start;
  Time end;
  /// `lost_time`, `link` and `stall_kind` are copied from the transfer's StallRecord with the largest
  /// `lost_time`.
  Duration lost_time;
  network::LinkId link;
  StallKind stall_kind = StallKind::None;
  /// Index into Telemetry::transfers.
  int transfer_index = 0;
  /// First rank of the last rank group that joined the transfer.
  int rank = 0;
};

/// The dependency chain that ended a source's longest launch; for raw traffic, the last flow to complete.
struct RecordedCriticalPath {
  Time start;
  /// Start of the retained segments; later than `start` if the oldest segments were dropped.
  Time tracked_start_time;
  Time end;
  std::vector<CriticalPathSegment> segments;
  /// First rank of the rank group that finished last, or -1 for raw traffic.
  int last_rank = -1;
  int ranks_per_group = 1;
  /// Role name of each rank group on the path, keyed by its first rank.
  std::map<int, std::string> role_by_rank;
};

/// Compute times of a rank group that ran slower than nominal.
struct ComputeSlowdown {
  int rank_count = 1;
  Duration nominal_time;
  Duration actual_time;
};

struct LinkStats {
  double wire_bytes = 0;
  Duration busy_time;
  /// Minimum transmit rate as a fraction of the nominal rate, and the time spent sending below the nominal
  /// rate.
  double min_rate_fraction = 1;
  Duration degraded_time;
  /// Number of packets corrupted on the link. The flow engine reports the expected value.
  double corrupted_packet_count = 0;
  /// Total time lost by the transfers that the link stalled. Flow engine only.
  Duration lost_time;
  /// Time spent paused or without credits.
  Duration blocked_time;
  /// Queueing delay averaged over the bytes sent.
  Duration mean_queueing_delay;
  /// The egress link at the downstream switch for which the link's lossless packets waited longest.
  network::LinkId blocking_link;
  /// True if packets sent on the link never arrived.
  bool dropped_by_link = false;
  /// True if the destination NIC discarded packets that arrived on the link.
  bool dropped_by_nic = false;
};

struct RankSpan {
  Time start;
  Time end;
  int first_rank = 0;
  int rank_count = 1;
  int stream_index = 0;
  /// Index into Telemetry::transfer_kinds, or -1 for compute.
  int kind_index = -1;
};

/// Time series of one link in TelemetryFocus::links, with one value per sample period.
struct LinkSamples {
  std::vector<double> sent_bytes;
  /// Queue depth at the end of each period. Packet engine only.
  std::vector<double> queued_bytes;
};

/// Queueing delay at one link of the data packets of one NIC pair in TelemetryFocus::nic_pairs.
struct QueueingDelayStats {
  std::int64_t packet_count = 0;
  /// Sum of the delays in integer nanoseconds, so that it neither overflows nor depends on summation order.
  std::int64_t total_delay_ns = 0;
  Duration max_delay;
};
/// Queueing delay statistics, keyed by NIC pair index, hop count and link.
using QueueingDelayMap = std::map<std::tuple<int, int, network::LinkId>, QueueingDelayStats>;

/// The plans and groups to which the recorded operations refer.
struct OperationStorage {
  std::deque<workload::CollectivePlan> plans;
  std::deque<workload::GpuGroup> groups;
};

/// The links that each collective operation used at the end of a run. A resource is a link or, under
/// per-packet load balancing, a trunk of parallel links.
struct OperationRoutes {
  IdVector<network::LinkId, int> resource_by_link;
  /// The sorted resources of each distinct route.
  std::vector<std::vector<int>> routes;
  /// Indices into `routes`, by operation ID.
  std::vector<int> route_by_operation;

  bool uses_link(int operation_index, network::LinkId link) const {
    return std::ranges::binary_search(routes[route_by_operation[operation_index]], resource_by_link[link]);
  }
};

/// All measurements of one run. It holds no reference to the engine or the driver; its GPU groups reference
/// the run's RankPlacement.
struct Telemetry {
  std::vector<TransferKind> transfer_kinds;
  std::vector<DurationHistogram> duration_histograms;
  /// Collective operations, indexed by ID, followed by raw flows.
  std::vector<TransferRecord> transfers;
  std::int64_t omitted_flow_count = 0;
  /// Critical path of each source, keyed by source index.
  std::map<int, RecordedCriticalPath> critical_paths;
  /// Rank groups that computed slower than nominal, keyed by first rank.
  std::map<int, ComputeSlowdown> slow_rank_groups;
  IdVector<network::LinkId, LinkStats> links;
  Duration run_duration;

  std::shared_ptr<const OperationStorage> operation_storage;
  /// Links used by each collective operation. Flow engine only.
  std::optional<OperationRoutes> operation_routes;
  /// Histogram of data packet latencies. Packet engine only.
  std::optional<DurationHistogram> packet_latencies;

  // The remaining members are empty unless `focus` is set.
  std::optional<TelemetryFocus> focus;
  std::vector<RankSpan> rank_spans;
  bool has_omitted_spans = false;
  Duration sample_period;
  std::vector<LinkSamples> link_samples;
  QueueingDelayMap queueing_delays;
};

}  // namespace fabricast::engine
