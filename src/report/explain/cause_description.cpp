#include "report/explain/cause_description.hpp"

#include <algorithm>
#include <format>
#include <variant>
#include <vector>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"

namespace fabricast::report {
namespace {

constexpr std::ptrdiff_t kMaxHeadingLocations = 3;

/// Visitor that converts each alternative of explain::CauseEvidence to a SlowdownDescription.
class CauseEvidenceDescriber {
 public:
  explicit CauseEvidenceDescriber(const explain::SlowdownCause& cause)
      : cause_kind_(cause.kind), first_location_(cause.locations.empty() ? "" : cause.locations.front()) {}

  SlowdownDescription operator()(const explain::UnexplainedEvidence& /*evidence*/) const {
    return {"unexplained", "Unattributed delay",
            "Transfers took longer than they would in isolation, but no link or device is an outlier.",
            "See the slowest flows and the hottest links."};
  }

  SlowdownDescription operator()(const explain::SlowLinkEvidence& evidence) const {
    return {"slow-link", "Slow link",
            std::format("{} transmitted at {} for {}; its nominal rate is {}.", first_location_,
                        format_bit_rate(evidence.achieved_rate), format_quantity(evidence.degraded_time),
                        format_bit_rate(evidence.nominal_rate)),
            "Check the negotiated speed and lane width of its ports, and its cable and optics."};
  }

  SlowdownDescription operator()(const explain::FailedLinkEvidence& evidence) const {
    if (!evidence.dropped_packets) {
      return {"link-down", "Link failure",
              first_location_ + " is down, and its parallel links carried the traffic.", "Repair it."};
    }
    return {
        "black-hole", "Link failure",
        std::format("Packets sent on {} were lost until routing converged or it recovered.", first_location_),
        "Repair it. A shorter timeout or reroute_time reduces the cost of the next failure."};
  }

  SlowdownDescription operator()(const explain::PausingNicEvidence& evidence) const {
    const bool is_lossless = evidence.flow_control != FlowControl::None;
    const bool was_blocked = evidence.blocked_time > Duration();
    const char* action =
        evidence.flow_control == FlowControl::Credit ? "returned no credits to" : "sent PFC pauses to";
    std::string text = std::format("{} {} {}", first_location_,
                                   is_lossless && was_blocked ? action : "accepted no packets from",
                                   evidence.ingress_link_name);
    if (was_blocked) text += ", which blocked transfers for up to " + format_quantity(evidence.blocked_time);
    if (evidence.timeout_count > 0)
      text += ". It discarded the packets that reached it, and the run had " +
              format_count(evidence.timeout_count, "timeout");
    return {"pausing-nic", "Pausing NIC", text + ".",
            std::format("Check that NIC and its PCIe link.{}",
                        is_lossless ? " A short pfc_watchdog keeps the pause from spreading." : "")};
  }

  SlowdownDescription operator()(const explain::CorruptionEvidence& evidence) const {
    const auto format_packet_count = [&](std::int64_t count) {
      return (evidence.retransmission_count ? "" : "about ") + format_count(count, "packet");
    };
    std::string recovery = evidence.timed_out ? " Senders waited for retransmission timeouts." : "";
    if (evidence.retransmission_count) {
      recovery = std::format(" The run had {} and {}.",
                             format_count(*evidence.retransmission_count, "retransmission"),
                             format_count(evidence.timeout_count, "timeout"));
    }
    if (!evidence.outlier_packet_count) {
      return {"fabric-wide-corruption", "Packet loss",
              std::format("{} corrupted {}, and none is an outlier.{}",
                          format_count(evidence.cable_count, "cable"),
                          format_packet_count(evidence.total_packet_count), recovery),
              "Selective retransmission, link_retry or a shorter timeout would reduce the cost."};
    }
    return {"cable-corruption", "Packet loss",
            std::format("{} corrupted {}, of {} on the entire fabric.{}", first_location_,
                        format_packet_count(*evidence.outlier_packet_count),
                        format_integer(evidence.total_packet_count), recovery),
            "Clean or replace its optics and cable."};
  }

  SlowdownDescription operator()(const explain::StragglerEvidence& evidence) const {
    return {"straggler", "Straggler",
            std::format("Compute that nominally takes {} took {} for {}{}.",
                        format_quantity(evidence.nominal_time), format_quantity(evidence.actual_time),
                        evidence.rank_group_name,
                        evidence.rank_count > 1 ? ", which run in lockstep, so one slow GPU delays all" : ""),
            "Check clocks, power and cooling there, or drain that server."};
  }

  SlowdownDescription operator()(const explain::OverflowEvidence& evidence) const {
    const bool is_lossless = evidence.is_lossless_class;
    return {
        is_lossless ? "headroom-overflow" : "buffer-overflow", "Buffer overflow",
        std::format("{} dropped {}{}, and the run had {}.", first_location_,
                    format_count(evidence.drop_count, "packet"), is_lossless ? " of a lossless class" : "",
                    format_count(evidence.timeout_count, "timeout")),
        is_lossless ? "Raise the fabric's PFC headroom."
                    : "Lower the ECN thresholds, or give the queue more buffer."};
  }

  SlowdownDescription operator()(const explain::SpuriousRetransmissionEvidence& evidence) const {
    return {"spurious-retransmissions", "Spurious retransmissions",
            std::format("No packet was lost, yet the run had {} and {}: packets {}were queued for longer "
                        "than the timeout.",
                        format_count(evidence.retransmission_count, "retransmission"),
                        format_count(evidence.timeout_count, "timeout"),
                        evidence.reorders_packets ? "were reordered across paths, or " : ""),
            evidence.reorders_packets
                ? "Use NICs that accept out-of-order packets (reorder_limit), or keep each flow on one path."
                : "Raise the timeout, or keep the queues shorter."};
  }

  SlowdownDescription operator()(const explain::BackoffEvidence& evidence) const {
    return {
        "backoff", "Congestion control backoff",
        std::format("{} ECN-marked or trimmed {} although it was busy for only {}, and senders reduced their "
                    "rates more than necessary.",
                    first_location_, format_count(evidence.marked_packet_count, "packet"),
                    format_quantity(evidence.busy_time)),
        "Raise the ECN thresholds, or make congestion control recover faster."};
  }

  SlowdownDescription operator()(const explain::IdleSenderPortsEvidence& evidence) const {
    return {"idle-sender-ports", "Idle ports",
            std::format("The last flow had {}, and so used {} of the {} ports of {}.",
                        format_count(evidence.queue_pair_count, "queue pair"), evidence.queue_pair_count,
                        evidence.port_count, first_location_),
            std::format("Use at least {} queue pairs (qps), or packet spraying.", evidence.port_count)};
  }

  SlowdownDescription operator()(const explain::CongestedLinkEvidence& evidence) const {
    SlowdownDescription description = describe_congestion(evidence);
    std::string& text = description.evidence;
    if (evidence.oversubscription_ratio)
      text += std::format(" That tier is {:.3g}:1 oversubscribed.", *evidence.oversubscription_ratio);
    if (evidence.has_failed_parallel_link) text += " A parallel link is down.";
    if (evidence.drop_count > 0)
      text += std::format(" The link dropped {}.", format_count(evidence.drop_count, "packet"));
    if (evidence.backoff_time)
      text += std::format(" Excess congestion control backoff then cost {}.",
                          format_quantity(*evidence.backoff_time));
    if (evidence.idle_fraction)
      text += std::format(" The link was still idle for {} of its flows' duration.",
                          format_percent(*evidence.idle_fraction));
    return description;
  }

 private:
  SlowdownDescription describe_congestion(const explain::CongestedLinkEvidence& evidence) const {
    const std::string busy_time = format_quantity(evidence.busy_time);
    if (cause_kind_ == explain::CauseKind::Incast) {
      return {"incast", "Incast",
              std::format("{} sent to {} concurrently. {} was busy for {}, and no sender for more than {}.",
                          format_count(evidence.sender_count, "NIC"), first_location_, evidence.link_name,
                          busy_time, format_quantity(evidence.max_send_time)),
              "Routing cannot avoid the last hop: spread the receivers, or stagger the senders."};
    }
    if (cause_kind_ == explain::CauseKind::IdlePorts) {
      return {"idle-receiver-ports", "Idle ports",
              std::format("One sender kept {} busy for {}, and the ports of that NIC for {} on average.",
                          evidence.link_name, busy_time, format_quantity(evidence.mean_parallel_busy_time)),
              "Use more queue pairs (qps), so that flows spread over the receiver's ports."};
    }
    if (evidence.is_nic_ingress) {
      return {"slow-receiver-link", "Oversubscription",
              std::format("{} runs at {}, which is below its sender's rate.", evidence.link_name,
                          format_bit_rate(evidence.link_rate)),
              "Give the receiver a link as fast as the sender's."};
    }
    if (cause_kind_ == explain::CauseKind::Oversubscription) {
      return {"oversubscription", "Oversubscription",
              std::format("{} from {} shared {}, which was busy for {}.",
                          format_count(evidence.flow_count, "flow"),
                          format_count(evidence.sender_count, "NIC"), evidence.link_name, busy_time),
              "Add links there, or place the job so that less traffic crosses them."};
    }
    if (cause_kind_ == explain::CauseKind::HashCollision) {
      return {"hash-collision", "ECMP hash collision", "ECMP hashing put " + format_collision(evidence),
              "Use more queue pairs (qps), adaptive routing or packet spraying."};
    }
    return {"route-collision", "Route collision", "Static routing put " + format_collision(evidence),
            "Use adaptive routing, or a placement that matches the routes."};
  }

  static std::string format_collision(const explain::CongestedLinkEvidence& evidence) {
    std::vector<std::string> flows;
    flows.reserve(evidence.flow_endpoints.size() + 1);
    for (const auto& [from, to] : evidence.flow_endpoints) flows.push_back(std::format("{} to {}", from, to));
    if (const std::int64_t omitted_count = evidence.flow_count - std::ssize(flows); omitted_count > 0)
      flows.push_back(format_integer(omitted_count) + " more");
    return std::format("{} on {}: {}. It was busy for {}, and the {} there for {} on average.",
                       format_count(evidence.flow_count, "flow"), evidence.link_name, join_list(flows, "and"),
                       format_quantity(evidence.busy_time),
                       format_count(evidence.parallel_link_count, "parallel link"),
                       format_quantity(evidence.mean_parallel_busy_time));
  }

  explain::CauseKind cause_kind_;
  std::string first_location_;
};

}  // namespace

SlowdownDescription describe_slowdown_cause(const explain::SlowdownCause& cause) {
  return std::visit(CauseEvidenceDescriber(cause), cause.evidence);
}

std::string format_cause_heading(const explain::SlowdownCause& cause) {
  const std::string_view title = describe_slowdown_cause(cause).title;
  if (cause.locations.empty()) return std::format("{} across the fabric", title);
  std::vector<std::string> locations(
      cause.locations.begin(),
      cause.locations.begin() + std::min(std::ssize(cause.locations), kMaxHeadingLocations));
  if (const std::int64_t omitted_count = cause.location_count - std::ssize(locations); omitted_count > 0)
    locations.push_back(format_count(omitted_count, "more location"));
  return std::format("{} at {}", title, join_list(locations, "and"));
}

std::string format_cause_evidence(const explain::SlowdownCause& cause) {
  std::string text = describe_slowdown_cause(cause).evidence;
  if (!cause.attributed_time) return text;
  return text + (*cause.attributed_time > Duration() ? std::format(" It added about {} to the critical path.",
                                                                   format_quantity(*cause.attributed_time))
                                                     : " It added nothing to the critical path.");
}

}  // namespace fabricast::report
