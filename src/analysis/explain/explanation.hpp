// Explains a run's duration from its telemetry. See docs/guides/explain.md.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/cause_evidence.hpp"
#include "base/enum_names.hpp"
#include "sim/simulation_result.hpp"

namespace fabricast::explain {

enum class CauseKind {
  HashCollision,
  RouteCollision,
  Incast,
  Oversubscription,
  SlowLink,
  DeadLink,
  PausingNic,
  Straggler,
  Loss,
  Overflow,
  Backoff,
  IdlePorts,
  SpuriousRetransmissions,
  Unexplained,
};
constexpr auto get_enum_names(CauseKind /*unused*/) {
  using enum CauseKind;
  return make_enum_names<CauseKind>({{HashCollision, "hash-collision"},
                                     {RouteCollision, "route-collision"},
                                     {Incast, "incast"},
                                     {Oversubscription, "oversubscription"},
                                     {SlowLink, "slow-link"},
                                     {DeadLink, "dead-link"},
                                     {PausingNic, "pausing-nic"},
                                     {Straggler, "straggler"},
                                     {Loss, "loss"},
                                     {Overflow, "buffer-overflow"},
                                     {Backoff, "backoff"},
                                     {IdlePorts, "idle-ports"},
                                     {SpuriousRetransmissions, "needless-resends"},
                                     {Unexplained, "unexplained"}});
}

struct SlowdownCause {
  CauseKind kind = CauseKind::Incast;
  /// Up to kMaxListedLocations of the `location_count` locations, most affected first. Empty if the cause is
  /// fabric-wide.
  std::vector<std::string> locations;
  std::int64_t location_count = 0;
  /// Critical-path time attributed to the cause; unset if the telemetry does not determine it.
  std::optional<Duration> attributed_time;
  CauseEvidence evidence;
};

struct CriticalPathInterval {
  Time start;
  Time end;
  /// "compute", or the name of a transfer.
  std::string name;
  /// The ranks that computed or arrived last, or the endpoints of a flow.
  std::string participants;
};

struct CriticalPath {
  struct Component {
    /// "compute", or the purpose of a communicator set.
    std::string name;
    Duration total_time;
    std::int64_t transfer_count = 0;
    /// The part of `total_time` attributed to slowdown causes.
    Duration lost_time;
  };

  int job_index = 0;
  Time start;
  Duration duration;
  /// Duration of the initial part of the path that was discarded because of
  /// TelemetryLimits::max_path_segments.
  Duration truncated_time;
  std::vector<Component> components;
  /// `rank_group_count` counts the rank groups on the path; `busiest_rank_group` has the largest compute time
  /// on it, `busiest_compute_time`.
  int rank_group_count = 0;
  std::string busiest_rank_group;
  Duration busiest_compute_time;
  /// The longest intervals in time order: up to kMaxListedIntervals, or up to kMaxDetailedIntervals if
  /// detailed telemetry was recorded.
  std::vector<CriticalPathInterval> intervals;
};

/// A raw flow, or one connection of a collective.
struct NamedFlow {
  int job_index = 0;
  std::string transfer_name;
  std::string from;
  std::string to;
  /// Payload bytes per run of the transfer.
  Bytes payload_size;
  /// Duration of the transfer's longest run.
  Duration max_duration;
};

struct SlowFlow : NamedFlow {
  struct Hop {
    /// Name of the slowest of the `link_count` links that the flow uses at the hop.
    std::string link_name;
    int link_count = 1;
    Duration link_delay;
    /// Flow engine: time for which the hop was the flow's bottleneck. Packet engine: mean queueing delay per
    /// packet.
    Duration bottleneck_or_queueing_time;
    /// Maximum queueing delay; set only if it was measured on the flow's own packets rather than on all
    /// packets of the link.
    std::optional<Duration> max_queueing_delay;
    Duration blocked_time;
  };

  /// Serialization time of the flow's bytes at the NIC's rate.
  Duration line_rate_time;
  /// Flow engine only: time stalled by timeouts, pauses or failed links.
  Duration stall_time;
  std::vector<Hop> hops;
};

struct HotLink {
  std::string name;
  /// Fraction of the run during which the link was transmitting.
  double utilization = 0;
  Duration lost_time;
  Duration mean_queueing_delay;
  /// `flow_count` and `sender_count` count the flows concurrent with the link's slowest flow and their
  /// senders. `flows` lists the slowest kMaxFlowsPerHotLink of them.
  std::int64_t flow_count = 0;
  int sender_count = 0;
  std::vector<NamedFlow> flows;
};

enum class PauseRootState { Congested, Slow, PausedByNic, InCycle };
constexpr auto get_enum_names(PauseRootState /*unused*/) {
  using enum PauseRootState;
  return make_enum_names<PauseRootState>({{Congested, "congested"},
                                          {Slow, "slow"},
                                          {PausedByNic, "paused by its NIC"},
                                          {InCycle, "in a cycle"}});
}

struct PauseTree {
  struct Branch {
    std::string link_name;
    /// Name of the downstream link that blocks `link_name`.
    std::string parent_link_name;
    int depth = 1;
    Duration blocked_time;
  };

  std::string root_link_name;
  PauseRootState root_state = PauseRootState::Congested;
  bool uses_credits = false;
  std::int64_t link_count = 0;
  /// Blocked links of the tree, in depth-first order.
  std::vector<Branch> branches;
  /// `root_flow_count` counts the flows that traverse the root link; `victim_count` counts the delayed flows
  /// that traverse only a branch.
  std::int64_t root_flow_count = 0;
  std::int64_t victim_count = 0;
  std::vector<NamedFlow> victims;
};

struct LatencyDistribution {
  /// Index of the job, or -1 for the packet latency distribution, which covers all jobs.
  int job_index = -1;
  std::string name;
  std::int64_t sample_count = 0;
  Duration median;
  Duration p99;
  Duration p999;
  Duration max_latency;
  /// Pairs of latency and cumulative fraction; empty unless detailed telemetry was recorded.
  std::vector<std::pair<Duration, double>> cdf;
};

/// Data for file export, collected in a second run.
struct ExplanationDetail {
  struct FlowRow : NamedFlow {
    Time start;
    Time end;
    std::int64_t run_count = 1;
    /// Flow engine only: the transfer's main bottleneck link, and the transfer's total lost time.
    std::string bottleneck_link;
    Duration lost_time;
  };
  struct LinkTimeSeries {
    std::string link_name;
    Rate link_rate;
    engine::LinkSamples samples;
  };

  network::Topology topology;
  IdVector<network::LinkId, engine::LinkStats> links;
  /// Recorded flows, sorted by descending duration.
  std::vector<FlowRow> flows;
  bool flows_truncated = false;
  std::vector<engine::RankSpan> spans;
  /// Name of each transfer kind, indexed by RankSpan::kind_index.
  std::vector<std::string> span_names;
  bool spans_truncated = false;
  Duration sample_period;
  std::vector<LinkTimeSeries> link_time_series;
};

struct Explanation {
  bool uses_packet_engine = false;
  Duration simulated_time;
  /// Slowdown causes, sorted by descending attributed time. Empty if the run is healthy.
  std::vector<SlowdownCause> causes;
  std::vector<CriticalPath> paths;
  std::vector<SlowFlow> slowest_flows;
  std::vector<HotLink> hot_links;
  std::vector<PauseTree> pause_trees;
  std::vector<LatencyDistribution> latencies;
  /// True if some flows were not recorded or indexed, so that flow counts are lower bounds.
  bool flows_truncated = false;
  /// Links and NIC pairs for which a second run should record detailed telemetry.
  engine::TelemetryFocus focus;
  std::shared_ptr<const ExplanationDetail> detail;
};

/// Builds the explanation of `result`, whose `recording` must be set.
Explanation explain_run(const sim::SimulationResult& result);

}  // namespace fabricast::explain
