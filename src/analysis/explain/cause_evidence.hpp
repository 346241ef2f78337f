// The measurements that support each slowdown cause. They describe the first entry of
// SlowdownCause::locations.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/units.hpp"
#include "scenario/fabric.hpp"

namespace fabricast::explain {

struct UnexplainedEvidence {};

struct SlowLinkEvidence {
  Duration degraded_time;
  Rate achieved_rate;
  Rate nominal_rate;
};

struct FailedLinkEvidence {
  /// False if routing avoided the link for the entire run.
  bool dropped_packets = false;
};

struct PausingNicEvidence {
  /// Name of the link into the NIC.
  std::string ingress_link_name;
  FlowControl flow_control = FlowControl::None;
  Duration blocked_time;
  /// Timeouts of the run if the NIC discarded packets, and otherwise zero.
  std::int64_t timeout_count = 0;
};

struct CorruptionEvidence {
  std::int64_t cable_count = 0;
  /// Corrupted packets on all cables. The flow engine reports expected values, rounded up.
  std::int64_t total_packet_count = 0;
  /// Number of corrupted packets on the cable with the highest count; unset if no cable is an outlier.
  std::optional<std::int64_t> outlier_packet_count;
  bool timed_out = false;
  /// Number of retransmissions, including link-level retries. Packet engine only.
  std::optional<std::int64_t> retransmission_count;
  std::int64_t timeout_count = 0;
};

struct StragglerEvidence {
  /// The ranks and GPUs of the slowest rank group.
  std::string rank_group_name;
  int rank_count = 1;
  Duration nominal_time;
  Duration actual_time;
};

struct OverflowEvidence {
  std::int64_t drop_count = 0;
  bool is_lossless_class = false;
  std::int64_t timeout_count = 0;
};

struct SpuriousRetransmissionEvidence {
  std::int64_t retransmission_count = 0;
  std::int64_t timeout_count = 0;
  bool reorders_packets = false;
};

struct BackoffEvidence {
  /// Packets that were ECN-marked or trimmed.
  std::int64_t marked_packet_count = 0;
  Duration busy_time;
};

struct IdleSenderPortsEvidence {
  int queue_pair_count = 1;
  int port_count = 1;
};

/// Evidence for incast, collisions, oversubscription and idle receiver ports.
struct CongestedLinkEvidence {
  std::string link_name;
  Rate link_rate;
  bool is_nic_ingress = false;
  Duration busy_time;
  /// `flow_count` and `sender_count` count the concurrent flows on the link and their senders.
  /// `max_send_time` is the send time of the busiest sender at its nominal rate.
  std::int64_t flow_count = 0;
  int sender_count = 0;
  Duration max_send_time;
  /// Source and destination names of the slowest concurrent flows.
  std::vector<std::pair<std::string, std::string>> flow_endpoints;
  /// Number of parallel links that are up, including the congested link.
  std::int64_t parallel_link_count = 0;
  Duration mean_parallel_busy_time;
  bool has_failed_parallel_link = false;
  /// Downlink capacity over uplink capacity; set only if the link's tier is oversubscribed.
  std::optional<double> oversubscription_ratio;
  /// Number of dropped packets, excluding corrupted packets.
  std::int64_t drop_count = 0;
  /// `backoff_time` is the time lost to congestion control backoff, set if it exceeds
  /// kMinSignificantBackoffFraction of the lost time. Otherwise `idle_fraction`, the fraction of the flows'
  /// duration for which the link was idle, is set if kMinIdleLinkDurationRatio is exceeded.
  std::optional<Duration> backoff_time;
  std::optional<double> idle_fraction;
};

using CauseEvidence =
    std::variant<UnexplainedEvidence, SlowLinkEvidence, FailedLinkEvidence, PausingNicEvidence,
                 CorruptionEvidence, StragglerEvidence, OverflowEvidence, SpuriousRetransmissionEvidence,
                 BackoffEvidence, IdleSenderPortsEvidence, CongestedLinkEvidence>;

}  // namespace fabricast::explain
