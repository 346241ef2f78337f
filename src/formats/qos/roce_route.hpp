// Traces RoCE packets along a path: their DSCP and PCP marks, and the class that each port assigns.
#pragma once

#include "formats/qos/qos_files.hpp"

namespace fabricast::formats {

struct PacketMarks {
  int dscp = 0;
  /// Priority code point in the VLAN tag.
  int pcp = 0;
};

/// Returns a DSCP that a NIC maps to `priority` by default. For priority 3 it is 26, NVIDIA's default.
constexpr int get_default_dscp(int priority) { return (priority * kQosPriorityCount) + 2; }

/// The class that one port assigns to one packet type. `qos_class` and `mapping` are null if the file does
/// not specify it.
struct ClassificationResult {
  const QosClass* qos_class = nullptr;
  const Located<int>* mapping = nullptr;
  /// True if the PCP, not the DSCP, selected the class.
  bool uses_pcp = false;
  /// True if the port assigns all traffic to `qos_class`, regardless of packet marks.
  bool uses_port_default = false;

  bool is_lossless() const { return qos_class != nullptr && is_setting_enabled(qos_class->lossless); }
  bool is_lossy() const { return qos_class != nullptr && is_setting_disabled(qos_class->lossless); }
};
ClassificationResult classify_packet(const QosPort& port, PacketMarks marks);

struct RoceHop {
  const QosDevice* device = nullptr;
  const QosPort* port = nullptr;
  ClassificationResult data_classification;
  ClassificationResult cnp_classification;
};

/// The packet marks and per-port classification of RoCE traffic. Holds pointers into the traced QosPath.
struct RoceRoute {
  PacketMarks data_marks;
  PacketMarks cnp_marks;
  /// Source locations of the data DSCP, the data PCP and the CNP DSCP. Each is unset if its value is inferred
  /// from the lossless classes or is NVIDIA's default.
  std::optional<ConfigLocation> dscp_location;
  std::optional<ConfigLocation> pcp_location;
  std::optional<ConfigLocation> cnp_location;
  /// One hop per RoCE port, grouped by device: the ports with `is_roce_port`, or else those with an ECN
  /// class, or else all ports of the device.
  std::vector<RoceHop> hops;

  /// Returns true if any hop classifies data packets by PCP when `uses_pcp` is true, or by DSCP when it is
  /// false.
  bool is_classified_by(bool uses_pcp) const;
  /// Returns a DSCP that is lossless on every port known to classify by DSCP, preferring vendor defaults.
  std::optional<int> find_lossless_dscp() const;
};
RoceRoute trace_roce_route(const QosPath& path);

/// Bytes that Linux reserves for RoCE headers: iboe_get_mtu() in include/rdma/ib_addr.h.
constexpr Bytes kRoceReservedHeaderSize(96);
/// Returns the RoCE payload size for the interface `mtu`: the largest power of two that is at most `mtu` -
/// kRoceReservedHeaderSize, clamped to [256, 4,096] bytes.
Bytes compute_roce_payload(Bytes mtu);
/// Returns the host's RoCE payload size, if the files specify an MTU.
OptionalLocated<Bytes> find_host_payload(const HostSettings& host);
/// Returns `watchdog_enabled` of the port of `hop`, or that of its data class if the port's watchdog excludes
/// that class.
const OptionalLocated<bool>& get_hop_watchdog(const RoceHop& hop);
/// Returns the port MTU of `hop`, or the MTU of its data class if that gives a smaller RoCE payload.
OptionalLocated<Bytes> find_hop_mtu(const RoceHop& hop);

struct HeadroomRequirement {
  /// Bytes that arrive after a pause frame if the link partner responds immediately.
  Bytes min_headroom;
  /// Bytes that arrive if the partner uses the maximum response time of IEEE 802.3.
  Bytes sufficient_headroom;
};
HeadroomRequirement compute_required_headroom(Rate rate, Length cable_length, std::optional<Bytes> mtu);

}  // namespace fabricast::formats
