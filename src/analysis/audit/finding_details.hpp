// The values reported with each kind of audit finding. A `reason` member is the configuration parser's
// explanation of a setting in the vendor's terms, and may be empty. Details contain no port name, so that
// equal details on several ports merge into one finding.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::audit {

/// The header field by which a port classifies a packet, and its value.
struct PacketMarking {
  enum class Field { Dscp, Pcp, PortDefault };
  Field field = Field::Dscp;
  int value = 0;

  bool operator==(const PacketMarking&) const = default;
};

struct ConfiguredMtu {
  Bytes size;
  std::string reason;

  bool operator==(const ConfiguredMtu&) const = default;
};

/// Another device on the route that maps RoCE to a lossless class.
struct LosslessPeer {
  std::string device_file;
  PacketMarking marking;
  int priority = 0;

  bool operator==(const LosslessPeer&) const = default;
};

struct LossyClassification {
  PacketMarking marking;
  std::string class_name;
  std::string mapping_reason;
  std::string lossy_reason;
  std::vector<int> lossless_dscps;
  bool has_ecn = false;
  std::optional<LosslessPeer> peer;

  bool operator==(const LossyClassification&) const = default;
};

struct PfcPriorityConflict {
  PacketMarking marking;
  int priority = 0;
  int other_priority = 0;
  Location other_location;

  bool operator==(const PfcPriorityConflict&) const = default;
};

struct PcpTrusted {
  std::string reason;
  /// Location of the setting with which another port trusts DSCP.
  Location other_location;

  bool operator==(const PcpTrusted&) const = default;
};

/// The DSCP that NVIDIA's guides recommend maps to a lossy class, while the inferred DSCP maps to a lossless
/// class.
struct GuideDscpLossy {
  int guide_dscp = 0;
  std::string class_name;
  int inferred_dscp = 0;

  bool operator==(const GuideDscpLossy&) const = default;
};

/// Ports without PFC whose MTU, rate and role match those of a lossless RoCE port.
struct PortsWithoutPfc {
  bool operator==(const PortsWithoutPfc&) const = default;
};

struct UndefinedReference {
  std::string reason;

  bool operator==(const UndefinedReference&) const = default;
};

struct ReportedException {
  std::string reason;

  bool operator==(const ReportedException&) const = default;
};

struct RdmaDisabled {
  bool operator==(const RdmaDisabled&) const = default;
};

struct HostDscpLossy {
  int dscp = 0;
  int lossless_dscp = 0;
  /// True if the type-of-service byte is below 64 and would not be lossy as a DSCP, which indicates an
  /// unshifted DSCP value.
  bool is_dscp_as_tos = false;
  /// True if the NIC's traffic_class file, rather than NCCL_IB_TC, sets the DSCP.
  bool is_forced = false;

  bool operator==(const HostDscpLossy&) const = default;
};

struct TrafficClassUnset {
  int lossless_dscp = 0;

  bool operator==(const TrafficClassUnset&) const = default;
};

struct ServiceLevelUnset {
  int lossless_priority = 0;

  bool operator==(const ServiceLevelUnset&) const = default;
};

struct HostDscpConflict {
  int dscp = 0;
  int other_dscp = 0;
  Location other_location;

  bool operator==(const HostDscpConflict&) const = default;
};

struct TrafficClassOverridden {
  int forced_dscp = 0;
  Location forced_location;

  bool operator==(const TrafficClassOverridden&) const = default;
};

struct CongestionBitsSet {
  int tos = 0;

  bool operator==(const CongestionBitsSet&) const = default;
};

struct ControlTrafficLossy {
  int dscp = 0;

  bool operator==(const ControlTrafficLossy&) const = default;
};

struct TooManyQueuePairs {
  int qp_count = 0;

  bool operator==(const TooManyQueuePairs&) const = default;
};

struct SingleQueuePair {
  /// Unset if NCCL_IB_QPS_PER_CONNECTION is not set.
  std::optional<int> qp_count;
  std::string switch_file;
  /// False if the switch configuration specifies no load balancing mode.
  bool is_ecmp = false;

  bool operator==(const SingleQueuePair&) const = default;
};

struct PortMtuTooSmall {
  enum class Limit { HostPayload, PathPayload, HostMtu, FullPayload, PathMtu };
  /// The kind of required size that exceeds `mtu`.
  Limit limit_kind = Limit::HostPayload;
  ConfiguredMtu mtu;
  /// The size that exceeds `mtu`, and the location of its setting. For Limit::FullPayload, the maximum
  /// payload that `mtu` allows.
  ConfiguredMtu limit_mtu;
  Location limit_location;

  bool operator==(const PortMtuTooSmall&) const = default;
};

struct InterfaceMtusSmaller {
  ConfiguredMtu roce_mtu;

  bool operator==(const InterfaceMtusSmaller&) const = default;
};

struct VlanMtuTooSmall {
  int vlan_id = 0;
  ConfiguredMtu mtu;

  bool operator==(const VlanMtuTooSmall&) const = default;
};

struct HostMtuTooSmall {
  Bytes payload_size;
  /// The largest MTU on the path.
  std::optional<ConfiguredMtu> path_mtu;
  Location path_mtu_location;

  bool operator==(const HostMtuTooSmall&) const = default;
};

struct DcbxWilling {
  std::string reason;

  bool operator==(const DcbxWilling&) const = default;
};

struct WatchdogDisabled {
  std::string reason;

  bool operator==(const WatchdogDisabled&) const = default;
};

struct EcnThresholdFault {
  enum class Kind { Inverted, ZeroProbability, AtFullQueue, AboveTypicalXoff, AboveXoff };
  Kind kind = Kind::Inverted;
  int queue_index = 0;
  std::string reason;
  Bytes min_threshold;
  Bytes xoff_threshold;

  bool operator==(const EcnThresholdFault&) const = default;
};

struct EcnDisabled {
  std::string class_name;
  int queue_index = 0;
  std::string reason;

  bool operator==(const EcnDisabled&) const = default;
};

struct NicIgnoresEcn {
  int priority = 0;
  /// The sysfs directory: roce_np or roce_rp.
  std::string sysfs_directory;

  bool operator==(const NicIgnoresEcn&) const = default;
};

struct HeadroomTooSmall {
  Bytes headroom;
  std::string reason;
  Bytes required_headroom;
  std::optional<Rate> link_rate;
  std::optional<Length> cable_length;

  bool operator==(const HeadroomTooSmall&) const = default;
};

struct CableLongerThanAssumed {
  Length assumed_length;
  std::string reason;
  Length cable_length;

  bool operator==(const CableLongerThanAssumed&) const = default;
};

struct NicCableMayBeLonger {
  Length assumed_length;
  Length min_switch_cable_length;

  bool operator==(const NicCableMayBeLonger&) const = default;
};

struct PausesNotHonored {
  int priority = 0;
  int queue_index = 0;
  std::string class_name;
  std::string reason;

  bool operator==(const PausesNotHonored&) const = default;
};

struct CnpQueueFault {
  enum class Kind { SharedWithData, ServedAfterData, HigherWeightOnly, DefaultQueue, RoundRobin };
  Kind kind = Kind::SharedWithData;
  PacketMarking marking;
  int queue_index = 0;
  std::string class_name;
  std::string reason;

  bool operator==(const CnpQueueFault&) const = default;
};

using FindingDetail =
    std::variant<LossyClassification, PfcPriorityConflict, PcpTrusted, GuideDscpLossy, PortsWithoutPfc,
                 UndefinedReference, ReportedException, RdmaDisabled, HostDscpLossy, TrafficClassUnset,
                 ServiceLevelUnset, HostDscpConflict, TrafficClassOverridden, CongestionBitsSet,
                 ControlTrafficLossy, TooManyQueuePairs, SingleQueuePair, PortMtuTooSmall,
                 InterfaceMtusSmaller, VlanMtuTooSmall, HostMtuTooSmall, DcbxWilling, WatchdogDisabled,
                 EcnThresholdFault, EcnDisabled, NicIgnoresEcn, HeadroomTooSmall, CableLongerThanAssumed,
                 NicCableMayBeLonger, PausesNotHonored, CnpQueueFault>;

}  // namespace fabricast::audit
