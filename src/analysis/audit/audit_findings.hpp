// Audit findings and the list of settings that could not be checked.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/audit/audit_fixes.hpp"
#include "analysis/audit/finding_details.hpp"
#include "base/enum_names.hpp"
#include "formats/qos/roce_route.hpp"

namespace fabricast::audit {

/// Finding severity. Error: causes packet loss. Warning: degrades performance or risks doing so. Note:
/// informational, and not counted as a fault.
enum class AuditSeverity { Error, Warning, Note };
constexpr auto get_enum_names(AuditSeverity /*unused*/) {
  using enum AuditSeverity;
  return make_enum_names<AuditSeverity>({{Error, "error"}, {Warning, "warning"}, {Note, "note"}});
}

enum class AuditCheck {
  Reference,
  TrafficClass,
  TrustMismatch,
  DscpMismatch,
  PriorityMismatch,
  LossyClass,
  PausesIgnored,
  EcnWithoutPfc,
  PfcWithoutEcn,
  LateMarking,
  Headroom,
  CnpPriority,
  Mtu,
  Dcbx,
  Watchdog,
  QueuePairs,
};
constexpr auto get_enum_names(AuditCheck /*unused*/) {
  using enum AuditCheck;
  return make_enum_names<AuditCheck>({{Reference, "reference"},
                                      {TrafficClass, "traffic-class"},
                                      {TrustMismatch, "trust-mismatch"},
                                      {DscpMismatch, "dscp-mismatch"},
                                      {PriorityMismatch, "priority-mismatch"},
                                      {LossyClass, "lossy-class"},
                                      {PausesIgnored, "pauses-ignored"},
                                      {EcnWithoutPfc, "ecn-without-pfc"},
                                      {PfcWithoutEcn, "pfc-without-ecn"},
                                      {LateMarking, "late-marking"},
                                      {Headroom, "headroom"},
                                      {CnpPriority, "cnp-priority"},
                                      {Mtu, "mtu"},
                                      {Dcbx, "dcbx"},
                                      {Watchdog, "watchdog"},
                                      {QueuePairs, "queue-pairs"}});
}

struct AuditFinding {
  AuditSeverity severity = AuditSeverity::Error;
  AuditCheck check = AuditCheck::LossyClass;
  /// Location of the setting on the first affected port.
  formats::ConfigLocation location;
  FindingDetail detail;
  AuditFix fix;
  /// Affected ports; empty if the finding applies to an entire device or the host.
  std::vector<std::string> port_names;
};

enum class UncheckedSetting {
  TrustMode,
  VlanTag,
  RoceClass,
  Pfc,
  EcnAndHeadroom,
  EcnMarking,
  EcnThresholds,
  Headroom,
  DynamicHeadroom,
  CnpClass,
  CnpPriority,
  PortMtu,
  Dcbx,
  Watchdog,
  HostMtu,
  NicEcnResponse,
  QueuePairCount,
  Nics,
  Switches,
  XoffThreshold,
  EcnThresholdUnit,
  CableLength,
  LinkRate,
  LinkRateAndCableLength,
  SwitchCableLength,
  HostCableLength,
  VlanRouting,
  NonRocePorts,
  VendorSetting,
  ConditionalVariable,
  HostDscp,
  HostPriority,
  CnpDscp
};

/// A setting that the files do not determine.
struct UncheckedItem {
  UncheckedSetting setting = UncheckedSetting::VendorSetting;
  /// The value assumed for HostDscp, HostPriority and CnpDscp, or the VLAN ID for VlanRouting.
  int assumed_value = 0;
  /// The parser's description for VendorSetting, the variable name for ConditionalVariable, or the source of
  /// the `mtu` or `cable_length` value.
  std::string description;
  /// MTU of the VLAN interface; set for VlanRouting.
  Bytes mtu;
  /// For SwitchCableLength and HostCableLength: the length from which the device derives its headroom.
  Length cable_length;
  /// Names of the ports that do not carry RoCE; set for NonRocePorts.
  std::vector<std::string> port_names;
  /// The device's first configuration file; empty for a host setting.
  std::string device_file;

  bool operator==(const UncheckedItem&) const = default;
};

class AuditLog {
 public:
  void add_finding(AuditFinding finding) { findings_.emplace_back(nullptr, std::move(finding)); }
  /// Adds `finding` for the port of `hop`. If a finding with the same device, severity, check and detail
  /// exists, appends the port name to that finding instead.
  void add_finding(const formats::RoceHop& hop, AuditFinding finding);
  void add_unchecked_item(UncheckedItem item);
  void add_unchecked_item(const formats::QosDevice& device, UncheckedItem item);

  /// Returns the findings, most severe first.
  std::vector<AuditFinding> get_sorted_findings() const;
  const std::vector<UncheckedItem>& get_unchecked_items() const { return unchecked_items_; }

 private:
  /// Each finding with its device, which is null for a finding that does not apply to a port.
  std::vector<std::pair<const formats::QosDevice*, AuditFinding>> findings_;
  std::vector<UncheckedItem> unchecked_items_;
};

/// Checks the classification of RoCE traffic and its consistency across devices.
void audit_classes(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log);
/// Checks ECN, its thresholds, headroom and CNP priority.
void audit_queues(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log);
/// Checks MTUs, DCBX and the PFC watchdog.
void audit_links(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log);
/// Checks NCCL's environment against the device configurations.
void audit_host(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log);

/// Returns the type-of-service byte for `dscp` with ECT(0) set, as NCCL_IB_TC expects.
constexpr int to_tos(int dscp) { return (dscp * 4) + 2; }

/// True if the hosts' DSCP is lossy on every port while another DSCP is lossless. The mismatch is reported
/// once instead of per port.
bool has_host_dscp_mismatch(const formats::RoceRoute& route);

}  // namespace fabricast::audit
