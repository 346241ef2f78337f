#include "report/audit/audit_messages.hpp"

#include <format>
#include <span>
#include <utility>

#include "base/option_reference.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/audit/vendor_fixes.hpp"

namespace fabricast::report {
namespace {

constexpr const char* kPacketLossEffect =
    "Under congestion packets are dropped, and the NIC retransmits all that followed each one or waits for a "
    "timeout, so collectives slow down erratically.";
constexpr const char* kLossyJobEffect =
    "All of the job's traffic runs without PFC, and is dropped under congestion.";
constexpr const char* kSmallPacketEffect =
    "Headers then take 7% of the link or more, against 2% at 4,096 B, and the NICs have more packets to "
    "handle.";
constexpr const char* kPauseSpreadEffect =
    "Pauses spread from the congested port to the ports before it, and stop flows that are bound elsewhere.";
constexpr const char* kHeadroomOverflowEffect =
    "The data in flight when a pause is sent does not fit, so the lossless class drops packets just when it "
    "is congested.";
constexpr const char* kQpCountFix = "set NCCL_IB_QPS_PER_CONNECTION to between 4 and 16";

std::string format_reason_suffix(const std::string& reason) {
  return reason.empty() ? "" : " (" + reason + ")";
}
std::string format_exact_bytes(Bytes size) { return format_integer(size.count()) + " B"; }
std::string format_configured_mtu(const audit::ConfiguredMtu& mtu) {
  return format_integer(mtu.size.count()) + format_reason_suffix(mtu.reason);
}

std::string format_packet_marking(audit::PacketMarking marking) {
  using enum audit::PacketMarking::Field;
  switch (marking.field) {
    case Dscp:
      return std::format("DSCP {}", marking.value);
    case Pcp:
      return std::format("VLAN priority {}", marking.value);
    case PortDefault:
      return "traffic, of any DSCP,";
  }
  std::unreachable();
}

/// Formats `dscps`, which must be in ascending order, as a list of values and ranges. Examples: "3 and 4",
/// "24-31".
std::string format_dscp_ranges(std::span<const int> dscps) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < dscps.size();) {
    std::size_t last = first;
    while (last + 1 < dscps.size() && dscps[last + 1] == dscps[last] + 1) ++last;
    if (last == first + 1) last = first;
    ranges.push_back(last > first ? std::format("{}-{}", dscps[first], dscps[last])
                                  : std::to_string(dscps[first]));
    first = last + 1;
  }
  return join_list(ranges, "and");
}

std::string format_port_names(std::vector<std::string> names) {
  if (const std::size_t port_count = names.size(); port_count > 4) {
    names.resize(3);
    names.push_back(std::format("{} more", port_count - 3));
  }
  return join_list(names, "and");
}

/// Visitor that describes `finding.detail`. The returned FindingDescription::fix is used only if
/// `finding.fix` is empty.
struct AuditFindingDescriber {
  const audit::AuditFinding& finding;

  FindingDescription operator()(const audit::LossyClassification& detail) const {
    std::string classification = std::format(
        "{} lands in {}{}, which is lossy{}", format_packet_marking(detail.marking), detail.class_name,
        format_reason_suffix(detail.mapping_reason), format_reason_suffix(detail.lossy_reason));
    if (!detail.lossless_dscps.empty())
      classification += "; the port is lossless only for DSCP " + format_dscp_ranges(detail.lossless_dscps);
    if (finding.check == audit::AuditCheck::EcnWithoutPfc) {
      return {"ecn-without-pfc", std::format("ECN without PFC: RoCE's {}.", classification),
              "Marks slow the senders only after a round trip, so a burst such as an incast still overflows "
              "the queue. That is tolerable only with NICs set up for lossy RoCE."};
    }
    classification += detail.has_ecn ? ". That is ECN without PFC." : ".";
    if (!detail.peer) return {"lossy-classification", "RoCE's " + classification, kPacketLossEffect};
    std::string_view subject = "PFC";
    if (finding.check == audit::AuditCheck::DscpMismatch) subject = "The lossless DSCP";
    if (finding.check == audit::AuditCheck::PriorityMismatch) subject = "The PFC priority";
    return {"classification-conflict",
            std::format("{} differs between devices: {} keeps {} lossless on priority {}, but here {}",
                        subject, detail.peer->device_file, format_packet_marking(detail.peer->marking),
                        detail.peer->priority, classification),
            kPacketLossEffect};
  }

  FindingDescription operator()(const audit::PfcPriorityConflict& detail) const {
    return {
        "pfc-priority-conflict",
        std::format("The PFC priority differs: {} is paused on priority {} here, and on priority {} in {}.",
                    format_packet_marking(detail.marking), detail.priority, detail.other_priority,
                    detail.other_location.to_string()),
        std::format(
            "Each side's pauses name a priority on which the other sends no RoCE, so they stop nothing. {}",
            kPacketLossEffect),
        std::format("put RoCE on priority {}, with PFC for it, on every device", detail.other_priority)};
  }

  FindingDescription operator()(const audit::PcpTrusted& detail) const {
    return {"pcp-trusted",
            std::format("The trust mode differs: the VLAN priority (PCP) is trusted here{}, and DSCP in {}.",
                        format_reason_suffix(detail.reason), detail.other_location.to_string()),
            "One side classifies RoCE by a field that the other need not set. An untagged or routed packet "
            "has no VLAN priority, so here it falls into the default class, which is lossy."};
  }

  FindingDescription operator()(const audit::GuideDscpLossy& detail) const {
    return {"guide-dscp-lossy",
            std::format("DSCP {}, which NVIDIA's guides use for RoCE, lands in {}, which is lossy. RoCE is "
                        "taken to use DSCP {}.",
                        detail.guide_dscp, detail.class_name, detail.inferred_dscp),
            "Hosts that are set up by those guides will have their packets dropped under congestion.",
            std::format("see that the hosts set NCCL_IB_TC={}", audit::to_tos(detail.inferred_dscp))};
  }

  FindingDescription operator()(const audit::PortsWithoutPfc& /*unused*/) const {
    return {"ports-without-pfc",
            "RoCE would land in a lossy class on ports that have no PFC, though they are otherwise set up "
            "like the lossless ones.",
            std::format("If RoCE crosses them: {}", kPacketLossEffect),
            "give them the same QoS settings as the others"};
  }

  FindingDescription operator()(const audit::UndefinedReference& detail) const {
    return {"undefined-reference",
            std::format("A setting names something that is not defined: {}.", detail.reason),
            "The device rejects the setting, and the port keeps its defaults."};
  }

  FindingDescription operator()(const audit::ReportedException& detail) const {
    return {"reported-exception", "The switch itself reports: " + detail.reason,
            "Its settings depart from those that `qos roce` sets.", "undo the change, unless it is intended"};
  }

  FindingDescription operator()(const audit::RdmaDisabled& /*unused*/) const {
    return {"rdma-disabled", finding.location.key + " keeps NCCL from using RoCE.",
            "It sends over TCP, in the default class and at a fraction of the rate.", "unset it"};
  }

  FindingDescription operator()(const audit::HostDscpLossy& detail) const {
    return {
        "host-dscp-lossy",
        std::format("The traffic class does not suit the devices: {} sends DSCP {}, which lands in a lossy "
                    "class, whereas DSCP {} is lossless.{}",
                    finding.location.key, detail.dscp, detail.lossless_dscp,
                    detail.is_dscp_as_tos
                        ? " The value is the whole type of service, four times the DSCP plus the ECN bits."
                        : ""),
        kLossyJobEffect,
        std::format("set {} to {}", detail.is_forced ? "traffic_class" : "NCCL_IB_TC",
                    audit::to_tos(detail.lossless_dscp))};
  }

  FindingDescription operator()(const audit::TrafficClassUnset& detail) const {
    return {"traffic-class-unset",
            std::format("NCCL_IB_TC is not set, so NCCL sends DSCP 0, which lands in a lossy class, whereas "
                        "DSCP {} is lossless.",
                        detail.lossless_dscp),
            std::format("Unless the NIC's file tc/1/traffic_class forces a class: {}", kLossyJobEffect),
            std::format("set NCCL_IB_TC={}, or give that file's contents too",
                        audit::to_tos(detail.lossless_dscp))};
  }

  FindingDescription operator()(const audit::ServiceLevelUnset& detail) const {
    return {"service-level-unset",
            std::format("NCCL_IB_SL is not set, so on a NIC that trusts PCP NCCL sends priority 0, which is "
                        "lossy, whereas priority {} is lossless.",
                        detail.lossless_priority),
            kLossyJobEffect, std::format("set NCCL_IB_SL={}", detail.lossless_priority)};
  }

  FindingDescription operator()(const audit::HostDscpConflict& detail) const {
    return {
        "host-dscp-conflict",
        std::format("The DSCP differs between hosts or NICs: {} sends DSCP {}, which lands in a lossy class, "
                    "and {} gives DSCP {}.",
                    finding.location.key, detail.dscp, detail.other_location.to_string(), detail.other_dscp),
        "What that one sends is dropped under congestion, and every collective that it joins waits for it.",
        std::format("give all of them {}", audit::to_tos(detail.other_dscp))};
  }

  FindingDescription operator()(const audit::TrafficClassOverridden& detail) const {
    return {"traffic-class-overridden",
            std::format("NCCL_IB_TC has no effect: {} forces DSCP {}.", detail.forced_location.to_string(),
                        detail.forced_dscp),
            "The NIC's own traffic class replaces what any program asks for.", "give both the same value"};
  }

  FindingDescription operator()(const audit::CongestionBitsSet& detail) const {
    return {
        "congestion-bits-set",
        std::format("The traffic class {} has both ECN bits set, which means \"congestion experienced\".",
                    detail.tos),
        "A NIC that does not replace those bits sends every packet as marked, and its peers slow it down.",
        std::format("use {}", audit::to_tos(detail.tos / 4))};
  }

  FindingDescription operator()(const audit::ControlTrafficLossy& detail) const {
    return {
        "control-traffic-lossy",
        std::format(
            "NCCL_IB_FIFO_TC sends NCCL's clear-to-send messages with DSCP {}, which lands in a lossy class.",
            detail.dscp),
        "They bypass the data's queue, but one that is dropped stalls its connection for a timeout.",
        "keep that class free of bulk traffic"};
  }

  FindingDescription operator()(const audit::TooManyQueuePairs& detail) const {
    return {"too-many-queue-pairs",
            std::format("NCCL_IB_QPS_PER_CONNECTION is {}, which is more QPs than any switch needs.",
                        detail.qp_count),
            "Each has its own rate and takes room in the NIC's cache, so bursts grow and small messages slow "
            "down.",
            kQpCountFix};
  }

  FindingDescription operator()(const audit::SingleQueuePair& detail) const {
    return {"single-queue-pair",
            std::format(
                "NCCL_IB_QPS_PER_CONNECTION is {}, and {} {}.",
                detail.qp_count ? std::to_string(*detail.qp_count) : "not set, so a connection has one QP",
                detail.switch_file,
                detail.is_ecmp ? "picks paths by a fixed hash (ECMP)" : "shows no adaptive routing"),
            "Each connection takes one path. Beyond a single switch some collide on an uplink while others "
            "idle, and a collective runs at the pace of the slowest.",
            std::format("{}, or turn on adaptive routing", kQpCountFix)};
  }

  FindingDescription operator()(const audit::PortMtuTooSmall& detail) const {
    constexpr const char* kDropEffect =
        "RoCE neither fragments nor discovers the path's MTU. Every full packet is dropped, so small "
        "messages pass and large ones fail after all retries.";
    const std::string mtu = format_configured_mtu(detail.mtu);
    const std::string other_mtu = format_configured_mtu(detail.limit_mtu);
    const std::string payload = format_exact_bytes(detail.limit_mtu.size);
    const std::string source = detail.limit_location.to_string();
    using enum audit::PortMtuTooSmall::Limit;
    switch (detail.limit_kind) {
      case HostPayload:
        return {"mtu-below-host-payload",
                std::format("MTU mismatch: the MTU is {} here, and the host sends RoCE payloads of {} ({}).",
                            mtu, payload, source),
                kDropEffect};
      case PathPayload:
        return {"mtu-below-path-payload",
                std::format("MTU mismatch: the MTU is {} here, and {} in {}.", mtu, other_mtu, source),
                std::format("If the hosts use the larger: {}", kDropEffect)};
      case HostMtu:
        return {
            "mtu-below-host-mtu",
            std::format("MTU mismatch: the MTU is {} here, and {} on the host ({}).", mtu, other_mtu, source),
            "RoCE's packets fit, but the host's full TCP packets do not, and NCCL sets up its connections "
            "over TCP."};
      case FullPayload:
        return {"mtu-below-full-payload",
                std::format("An MTU of {} limits RoCE's payload to {}.", mtu, payload),
                std::format("{} A host with a larger MTU has its full packets dropped.", kSmallPacketEffect)};
      case PathMtu:
        return {
            "mtu-below-path-mtu", std::format("The MTU is {} here, and {} in {}.", mtu, other_mtu, source),
            "RoCE's packets fit in both. Other traffic is dropped if the hosts' MTU is above the smaller."};
    }
    std::unreachable();
  }

  FindingDescription operator()(const audit::InterfaceMtusSmaller& detail) const {
    return {"interface-mtus-smaller",
            std::format("Some of the hosts' interfaces have an MTU below the {} of the others, and are taken "
                        "not to carry RoCE.",
                        format_configured_mtu(detail.roce_mtu)),
            "If one does, its peers must send it small packets, or have their full ones dropped.",
            "`ip link set PORT mtu 9000` for those that do"};
  }

  FindingDescription operator()(const audit::VlanMtuTooSmall& detail) const {
    return {"vlan-mtu-too-small",
            std::format("MTU mismatch: the interface of VLAN {} has an MTU of {}.", detail.vlan_id,
                        format_configured_mtu(detail.mtu)),
            "RoCE that is routed into this VLAN has its full packets dropped.",
            "give the VLAN's interface the MTU of its ports"};
  }

  FindingDescription operator()(const audit::HostMtuTooSmall& detail) const {
    return {
        "host-mtu-too-small",
        detail.path_mtu
            ? std::format("MTU mismatch: the host's MTU limits RoCE's payload to {}, though {} allows {}.",
                          format_exact_bytes(detail.payload_size), detail.path_mtu_location.to_string(),
                          format_configured_mtu(*detail.path_mtu))
            : std::format("The host's MTU limits RoCE's payload to {}.",
                          format_exact_bytes(detail.payload_size)),
        kSmallPacketEffect, "`ip link set PORT mtu 9000`, or at least 4200, on every host"};
  }

  FindingDescription operator()(const audit::DcbxWilling& detail) const {
    return {"dcbx-willing", std::format("DCBX can override the local PFC settings: {}.", detail.reason),
            "The effective settings depend on what the link partner advertises. If that differs or is "
            "missing, PFC may go off or move to another priority whenever the link comes up."};
  }

  FindingDescription operator()(const audit::WatchdogDisabled& detail) const {
    return {"watchdog-disabled",
            std::format("There is no PFC watchdog{}.", format_reason_suffix(detail.reason)),
            "A PFC storm from one NIC, or a PFC deadlock, stops the lossless class across the fabric until "
            "an operator intervenes."};
  }

  FindingDescription operator()(const audit::EcnThresholdFault& detail) const {
    using enum audit::EcnThresholdFault::Kind;
    switch (detail.kind) {
      case Inverted:
        return {
            "ecn-thresholds-inverted",
            std::format("The ECN minimum threshold of queue {} is above its maximum.", detail.queue_index),
            "The device rejects the profile or marks by neither, and leaves congestion to pauses."};
      case ZeroProbability:
        return {"ecn-probability-zero",
                std::format("The ECN marking probability of queue {} is 0, so nothing is marked below the "
                            "maximum threshold.",
                            detail.queue_index),
                std::format("Senders are notified of congestion late or never. {}", kPauseSpreadEffect),
                "give a probability of 5% or more"};
      case AtFullQueue:
        return {"ecn-at-full-queue",
                std::format("ECN marking starts only when queue {} is full{}, which is after PFC pauses.",
                            detail.queue_index, format_reason_suffix(detail.reason)),
                kPauseSpreadEffect};
      case AboveTypicalXoff:
        return {"ecn-above-typical-xoff",
                std::format("ECN marking starts too late: queue {} marks from {}, and all but deep-buffered "
                            "switches pause before that.",
                            detail.queue_index, format_exact_bytes(detail.min_threshold)),
                kPauseSpreadEffect};
      case AboveXoff:
        return {"ecn-above-xoff",
                std::format("ECN marking starts only after PFC pauses: queue {} marks from {}, and a port "
                            "pauses at {} or less{}.",
                            detail.queue_index, format_exact_bytes(detail.min_threshold),
                            format_exact_bytes(detail.xoff_threshold), format_reason_suffix(detail.reason)),
                std::format("Unless many ports feed the queue at once, no sender is told to slow down. {}",
                            kPauseSpreadEffect)};
    }
    std::unreachable();
  }

  FindingDescription operator()(const audit::EcnDisabled& detail) const {
    return {"ecn-disabled",
            std::format("PFC without ECN: {} is lossless, but its queue {} does not mark{}.",
                        detail.class_name, detail.queue_index, format_reason_suffix(detail.reason)),
            std::format("Senders are never told to slow down. {}", kPauseSpreadEffect)};
  }

  FindingDescription operator()(const audit::NicIgnoresEcn& detail) const {
    return {"nic-ignores-ecn",
            std::format("PFC without ECN: the NIC ignores marks on priority {}, as {} is off.",
                        detail.priority, detail.sysfs_directory),
            std::format("Senders never slow down. {}", kPauseSpreadEffect),
            std::format("`echo 1 > /sys/class/net/PORT/ecn/{}/enable/{}`", detail.sysfs_directory,
                        detail.priority)};
  }

  FindingDescription operator()(const audit::HeadroomTooSmall& detail) const {
    std::string link = detail.link_rate ? format_bit_rate(*detail.link_rate) : "any link";
    if (detail.cable_length) link += std::format(" over {} m", detail.cable_length->count());
    return {"headroom-too-small",
            std::format("The headroom is too small: {}{}, where {} needs at least {}.",
                        format_exact_bytes(detail.headroom), format_reason_suffix(detail.reason), link,
                        format_exact_bytes(detail.required_headroom)),
            finding.severity == audit::AuditSeverity::Error
                ? kHeadroomOverflowEffect
                : "It holds the cable's round trip, but not all the time that IEEE 802.3 allows a partner to "
                  "react in. With such a partner the lossless class drops packets when it is congested."};
  }

  FindingDescription operator()(const audit::CableLongerThanAssumed& detail) const {
    return {
        "cable-longer-than-assumed",
        std::format("The headroom is too small: it is computed for a cable of {} m{}, and the cable is {} m.",
                    detail.assumed_length.count(), format_reason_suffix(detail.reason),
                    detail.cable_length.count()),
        kHeadroomOverflowEffect};
  }

  FindingDescription operator()(const audit::NicCableMayBeLonger& detail) const {
    return {"nic-cable-may-be-longer",
            std::format("The NIC's headroom is computed for a cable of {} m, and the shortest on a switch is "
                        "given as {} m.",
                        detail.assumed_length.count(), detail.min_switch_cable_length.count()),
            "If the NIC's is that long, it drops packets when it has to pause the switch."};
  }

  FindingDescription operator()(const audit::PausesNotHonored& detail) const {
    return {"pauses-not-honored",
            std::format(
                "PFC works one way only: a pause for priority {} does not stop queue {}, which holds {}{}.",
                detail.priority, detail.queue_index, detail.class_name, format_reason_suffix(detail.reason)),
            "The port keeps sending to a neighbour that has asked it to stop, and the neighbour drops the "
            "packets."};
  }

  FindingDescription operator()(const audit::CnpQueueFault& detail) const {
    constexpr const char* kDedicatedQueueFix =
        "classify them into a queue of their own, with strict priority";
    constexpr const char* kDelayEffect =
        "They wait for their turn, and behind any other traffic of that queue, so senders slow down late.";
    const std::string marking = format_packet_marking(detail.marking);
    const std::string prefix =
        std::format("CNPs ({}) have no strict priority over data: they land in {}{}, whose queue {} ",
                    marking, detail.class_name, format_reason_suffix(detail.reason), detail.queue_index);
    using enum audit::CnpQueueFault::Kind;
    switch (detail.kind) {
      case SharedWithData:
        return {"cnp-in-data-queue",
                std::format("CNPs ({}) have no priority: they share queue {} with RoCE's data.", marking,
                            detail.queue_index),
                "They wait behind the congestion that they report and are paused with it, so senders slow "
                "down late and PFC does the work.",
                kDedicatedQueueFix};
      case ServedAfterData:
        return {"cnp-after-data", prefix + "is served after RoCE's.", kDelayEffect, kDedicatedQueueFix};
      case HigherWeightOnly:
        return {"cnp-weighted", prefix + "only has the greater weight.",
                "They wait for a turn at most, unless other traffic shares their queue."};
      case DefaultQueue:
        return {"cnp-in-default-queue", prefix + "also holds unmarked traffic.", kDelayEffect,
                kDedicatedQueueFix};
      case RoundRobin:
        return {"cnp-round-robin", prefix + "is served round-robin with the others.", kDelayEffect};
    }
    std::unreachable();
  }
};

}  // namespace

FindingDescription describe_finding(const audit::AuditFinding& finding) {
  FindingDescription description = std::visit(AuditFindingDescriber{finding}, finding.detail);
  description.message = format_setting_source(description.message);
  if (std::string fix = format_audit_fix(finding.fix); !fix.empty()) description.fix = std::move(fix);
  return description;
}

CodedMessage describe_unchecked_item(const audit::UncheckedItem& item) {
  const auto describe_cable = [&](std::string_view flag) {
    return std::format("the headroom, which the device computes for a cable of {} m{}: give {}",
                       item.cable_length.count(), format_reason_suffix(item.description), flag);
  };
  using enum audit::UncheckedSetting;
  switch (item.setting) {
    case TrustMode:
      return {"trust-mode", "whether ports trust DSCP or the VLAN priority"};
    case VlanTag:
      return {"vlan-tag",
              "whether RoCE carries a VLAN tag, without which it has no priority to be classified by"};
    case RoceClass:
      return {"roce-class", "the class that RoCE lands in, and its PFC, ECN and CNPs"};
    case Pfc:
      return {"pfc", "whether RoCE's class has PFC"};
    case EcnAndHeadroom:
      return {"ecn-and-headroom", "ECN, and the headroom"};
    case EcnMarking:
      return {"ecn-marking", "whether RoCE's queue marks (ECN)"};
    case EcnThresholds:
      return {"ecn-thresholds", "the ECN thresholds"};
    case Headroom:
      return {"headroom", "the headroom, which the file does not state"};
    case DynamicHeadroom:
      return {
          "dynamic-headroom",
          "the size of the headroom, which the device computes at run time, for cables that are long enough"};
    case CnpClass:
      return {"cnp-class", "the class that CNPs land in"};
    case CnpPriority:
      return {"cnp-priority", "whether the queue of CNPs has strict priority"};
    case PortMtu:
      return {"port-mtu", "the MTU of ports that state none"};
    case Dcbx:
      return {"dcbx", "whether DCBX can override the settings"};
    case Watchdog:
      return {"watchdog", "the PFC watchdog"};
    case HostMtu:
      return {"host-mtu", "the hosts' MTU: give the output of `ip link` or ibv_devinfo"};
    case NicEcnResponse:
      return {
          "nic-ecn-response",
          "whether the NICs act on marks: give their files ecn/roce_np/enable/N and ecn/roce_rp/enable/N"};
    case QueuePairCount:
      return {"queue-pair-count",
              "NCCL's count of queue pairs (QPs): give its environment, as `env` prints it"};
    case Nics:
      return {"nics", "the NICs: give the output of mlnx_qos"};
    case Switches:
      return {"switches", "the switches: give their configurations"};
    case XoffThreshold:
      return {"xoff-threshold", "whether marking starts before pausing: the pause threshold is not stated"};
    case EcnThresholdUnit:
      return {"ecn-threshold-unit",
              "whether marking starts before pausing: the ECN thresholds are not in bytes"};
    case CableLength:
      return {"cable-length", "whether the headroom suffices: give --cable-length"};
    case LinkRate:
      return {"link-rate", "whether the headroom suffices: give --link-rate"};
    case LinkRateAndCableLength:
      return {"link-rate-and-cable-length",
              "whether the headroom suffices: give --link-rate and --cable-length"};
    case SwitchCableLength:
      return {"switch-cable-length", describe_cable("--cable-length")};
    case HostCableLength:
      return {"host-cable-length", describe_cable("--host-cable-length")};
    case VlanRouting:
      return {"vlan-routing",
              std::format("whether RoCE is routed through VLAN {}, whose MTU is {}", item.assumed_value,
                          format_configured_mtu({item.mtu, item.description}))};
    case NonRocePorts:
      return {"non-roce-ports",
              format_port_names(item.port_names) + ": without any PFC setting, taken not to carry RoCE"};
    case VendorSetting:
      return {"vendor-setting", item.description};
    case ConditionalVariable:
      return {"conditional-variable", item.description + ", which a script sets under a condition"};
    case HostDscp:
      return {"host-dscp",
              std::format("the DSCP that the hosts send, taken to be {}: give NCCL's environment or --dscp",
                          item.assumed_value)};
    case HostPriority:
      return {"host-priority",
              std::format("the VLAN priority that the hosts send, taken to be {}: give NCCL_IB_SL",
                          item.assumed_value)};
    case CnpDscp:
      return {"cnp-dscp",
              std::format("the DSCP of CNPs, taken to be {}: give the NIC's file ecn/roce_np/cnp_dscp",
                          item.assumed_value)};
  }
  std::unreachable();
}

CodedMessage describe_simulated_faults(audit::SimulatedFaults faults) {
  using enum audit::SimulatedFaults;
  switch (faults) {
    case AsConfigured:
      return {"as-configured", "as configured"};
    case AllFixed:
      return {"all-fixed", "all fixed"};
    case NoPfc:
      return {"no-pfc", "no working PFC"};
    case NoEcn:
      return {"no-ecn", "no ECN"};
    case LateMarking:
      return {"late-marking", "marking after pausing"};
    case SmallHeadroom:
      return {"small-headroom", "too little headroom"};
    case CnpWithoutPriority:
      return {"cnp-without-priority", "CNPs without priority"};
    case SmallMtu:
      return {"small-mtu", "small packets"};
    case NoWatchdog:
      return {"no-watchdog", "no watchdog"};
    case QueuePairCount:
      return {"queue-pair-count", "the QP count"};
  }
  std::unreachable();
}

std::string format_setting_source(std::string_view text) {
  return substitute_option_placeholders(text,
                                        [](std::string_view name) { return std::format("--{}", name); });
}

}  // namespace fabricast::report
