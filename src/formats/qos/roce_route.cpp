#include "formats/qos/roce_route.hpp"

#include <algorithm>
#include <bit>

namespace fabricast::formats {
namespace {

/// NVIDIA's default DSCP and PCP for data packets and for CNPs, also used by most configuration guides.
constexpr PacketMarks kDefaultDataMarks{26, 3};
constexpr PacketMarks kDefaultCnpMarks{48, 6};
constexpr Bytes kMaxRocePayloadSize(4096);

constexpr Bytes kMaxRoceFrameSize(4200);

/// Returns `values` followed by all other integers in [0, `count`).
std::vector<int> append_remaining_values(std::vector<int> values, int count) {
  for (int value = 0; value < count; ++value) {
    if (!std::ranges::contains(values, value)) values.push_back(value);
  }
  return values;
}
/// Returns all DSCPs, starting with the defaults of NVIDIA, Cisco and SONiC.
std::vector<int> list_dscp_candidates() {
  return append_remaining_values({kDefaultDataMarks.dscp, 24, 3, 4}, kDscpValueCount);
}

bool has_ecn_class(const QosPort& port) {
  return std::ranges::any_of(port.classes, is_setting_enabled, &QosClass::ecn_enabled);
}

void add_roce_ports(const QosDevice& device, std::vector<RoceHop>& hops) {
  const bool has_roce_port = std::ranges::any_of(device.ports, &QosPort::is_roce_port);
  const bool has_ecn_port = std::ranges::any_of(device.ports, has_ecn_class);
  for (const QosPort& port : device.ports) {
    if (has_roce_port ? port.is_roce_port : !has_ecn_port || has_ecn_class(port))
      hops.push_back({&device, &port});
  }
}

/// Infers the PCP (if `is_pcp`) or the DSCP of RoCE traffic from `values`. Each device of `path`, in order,
/// filters the candidates to those that are lossless on one of its ports, or to ECN-marked ones if no device
/// has a lossless match.
template <class MakeMarks>
int infer_marking_value(const QosPath& path, std::span<const RoceHop> hops, const std::vector<int>& values,
                        bool is_pcp, MakeMarks make_marks) {
  std::vector<int> candidates = values;
  for (const bool matches_ecn : {false, true}) {
    bool has_match = false;
    for (const QosDevice& device : path.devices) {
      std::vector<int> matches;
      std::ranges::copy_if(candidates, std::back_inserter(matches), [&](int value) {
        return std::ranges::any_of(hops, [&](const RoceHop& hop) {
          const ClassificationResult classification =
              hop.device == &device ? classify_packet(*hop.port, make_marks(value)) : ClassificationResult();
          if (classification.qos_class == nullptr || classification.uses_pcp != is_pcp) return false;
          return matches_ecn ? is_setting_enabled(classification.qos_class->ecn_enabled)
                             : classification.is_lossless();
        });
      });
      has_match = has_match || !matches.empty();
      if (!matches.empty()) candidates = std::move(matches);
    }
    if (has_match) break;
  }
  // If `candidates` contains both neighbours of the default DSCP, return the default, so that its omission is
  // treated as a configuration error.
  const int default_value = values.front();
  const bool is_range_gap = !is_pcp && std::ranges::contains(candidates, default_value - 1) &&
                            std::ranges::contains(candidates, default_value + 1);
  return is_range_gap ? default_value : candidates.front();
}

void resolve_data_marks(const QosPath& path, RoceRoute& route) {
  const HostSettings& host = path.host;
  const OptionalLocated<int>& tos =
      host.forced_tos ? host.forced_tos
                      : (host.nccl_tos || host.nccl_file ? host.nccl_tos : host.rdma_cm_tos);
  if (tos) {
    route.data_marks.dscp = tos->value / 4;
    route.dscp_location = tos->location;
  } else {
    route.data_marks.dscp = infer_marking_value(path, route.hops, list_dscp_candidates(), false,
                                                [](int dscp) { return PacketMarks{dscp}; });
  }
  const auto nic = std::ranges::find_if(route.hops, [](const RoceHop& hop) { return hop.device->is_nic(); });
  const ClassificationResult nic_classification =
      nic != route.hops.end() ? classify_packet(*nic->port, route.data_marks) : ClassificationResult();
  if (nic_classification.qos_class != nullptr && !nic_classification.uses_pcp) {
    route.data_marks.pcp = nic_classification.qos_class->priority;
    route.pcp_location = nic_classification.mapping->location;
  } else if (host.nccl_service_level) {
    route.data_marks.pcp = host.nccl_service_level->value % kQosPriorityCount;
    route.pcp_location = host.nccl_service_level->location;
  } else {
    route.data_marks.pcp = infer_marking_value(
        path, route.hops, append_remaining_values({kDefaultDataMarks.pcp, 4}, kQosPriorityCount), true,
        [&](int pcp) { return PacketMarks{route.data_marks.dscp, pcp}; });
  }
}

void resolve_cnp_marks(const QosPath& path, RoceRoute& route) {
  route.cnp_marks = kDefaultCnpMarks;
  OptionalLocated<int> dscp = path.host.cnp_dscp;
  // Use a switch's `cnp_dscp` only if `path` has no NIC, because an NVIDIA NIC's default CNP DSCP applies
  // regardless of the switch configuration.
  if (std::ranges::none_of(path.devices, &QosDevice::is_nic)) {
    for (const QosDevice& device : path.devices) dscp = dscp ? dscp : device.cnp_dscp;
  }
  if (dscp) {
    route.cnp_marks.dscp = dscp->value;
    route.cnp_location = dscp->location;
  }
  if (path.host.cnp_priority) route.cnp_marks.pcp = path.host.cnp_priority->value;
}

}  // namespace

ClassificationResult classify_packet(const QosPort& port, PacketMarks marks) {
  const TrustMode trust = port.trust_mode ? port.trust_mode->value : TrustMode::Dscp;
  const bool uses_pcp =
      trust == TrustMode::Pcp || (trust == TrustMode::Both && !port.class_by_dscp[marks.dscp]);
  const OptionalLocated<int>& mapping =
      uses_pcp ? port.class_by_pcp[marks.pcp] : port.class_by_dscp[marks.dscp];
  if (!mapping) return {};
  return {&port.classes[mapping->value], &*mapping, uses_pcp, trust == TrustMode::Neither};
}

bool RoceRoute::is_classified_by(bool uses_pcp) const {
  return std::ranges::any_of(hops, [&](const RoceHop& hop) {
    return hop.data_classification.qos_class != nullptr && !hop.data_classification.uses_port_default &&
           hop.data_classification.uses_pcp == uses_pcp;
  });
}

std::optional<int> RoceRoute::find_lossless_dscp() const {
  for (const int dscp : list_dscp_candidates()) {
    bool has_lossless_hop = false;
    bool has_lossy_hop = false;
    for (const RoceHop& hop : hops) {
      const ClassificationResult classification = classify_packet(*hop.port, {dscp, data_marks.pcp});
      if (classification.uses_pcp) continue;
      has_lossless_hop = has_lossless_hop || classification.is_lossless();
      has_lossy_hop = has_lossy_hop || classification.is_lossy();
    }
    if (has_lossless_hop && !has_lossy_hop) return dscp;
  }
  return std::nullopt;
}

RoceRoute trace_roce_route(const QosPath& path) {
  RoceRoute route;
  for (const QosDevice& device : path.devices) add_roce_ports(device, route.hops);
  resolve_data_marks(path, route);
  resolve_cnp_marks(path, route);
  for (RoceHop& hop : route.hops) {
    hop.data_classification = classify_packet(*hop.port, route.data_marks);
    hop.cnp_classification = classify_packet(*hop.port, route.cnp_marks);
  }
  return route;
}

Bytes compute_roce_payload(Bytes mtu) {
  const Bytes available_bytes = std::clamp(mtu - kRoceReservedHeaderSize, Bytes(256), kMaxRocePayloadSize);
  return Bytes(
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(available_bytes.count()))));
}

OptionalLocated<Bytes> find_host_payload(const HostSettings& host) {
  OptionalLocated<Bytes> min_payload;
  if (host.mtu) min_payload = make_located(compute_roce_payload(host.mtu->value), host.mtu->location);
  if (const OptionalLocated<Bytes>& active = host.active_mtu;
      active && (!min_payload || active->value <= min_payload->value))
    min_payload =
        make_located(compute_roce_payload(active->value + kRoceReservedHeaderSize), active->location);
  return min_payload;
}

const OptionalLocated<bool>& get_hop_watchdog(const RoceHop& hop) {
  const bool is_excluded = is_setting_enabled(hop.port->watchdog_enabled) &&
                           hop.data_classification.is_lossless() &&
                           is_setting_disabled(hop.data_classification.qos_class->watchdog_enabled);
  return is_excluded ? hop.data_classification.qos_class->watchdog_enabled : hop.port->watchdog_enabled;
}

OptionalLocated<Bytes> find_hop_mtu(const RoceHop& hop) {
  const OptionalLocated<Bytes>& port_mtu = hop.port->mtu;
  if (hop.data_classification.qos_class == nullptr || !hop.data_classification.qos_class->mtu)
    return port_mtu;
  const Located<Bytes>& class_mtu = *hop.data_classification.qos_class->mtu;
  // If `port_mtu` is unknown, it may be the effective limit, so return `class_mtu` only if it reduces the
  // payload below kMaxRocePayloadSize.
  if (!port_mtu)
    return compute_roce_payload(class_mtu.value) < kMaxRocePayloadSize
               ? hop.data_classification.qos_class->mtu
               : std::nullopt;
  return compute_roce_payload(class_mtu.value) < compute_roce_payload(port_mtu->value)
             ? hop.data_classification.qos_class->mtu
             : port_mtu;
}

/// Computes the PFC headroom as in cfgmgr/buffer_headroom_mellanox.lua of sonic-swss. Omits ASIC-specific
/// delays and cell fragmentation, so the result is a lower bound.
HeadroomRequirement compute_required_headroom(Rate rate, Length cable_length, std::optional<Bytes> mtu) {
  constexpr double kSignalSpeedMetersPerSecond = 1.98e8;
  constexpr Bytes kPauseQuantumSize(64);
  // IEEE 802.3, annex 31B.3.7: pairs of maximum rate in Gb/s and maximum response time in pause quanta.
  constexpr auto kPauseResponseQuanta = std::to_array<std::pair<double, int>>(
      {{1, 2}, {10, 67}, {25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}});
  const auto* response_row = std::ranges::find_if(
      kPauseResponseQuanta, [&](const auto& row) { return rate <= gigabits_per_second(row.first); });
  const Bytes in_flight_bytes = rate * seconds(2 * cable_length.count() / kSignalSpeedMetersPerSecond);
  // Add two frame sizes: one frame in transmission delays the pause frame, and the link partner completes one
  // more frame after receiving it.
  const Bytes frame = mtu.value_or(kMaxRoceFrameSize);
  const Bytes min_headroom = in_flight_bytes + frame + std::min(frame, kMaxRoceFrameSize);
  const Bytes response_bytes =
      kPauseQuantumSize * (response_row != kPauseResponseQuanta.end() ? response_row->second : 905);
  return {min_headroom, std::max(min_headroom, in_flight_bytes + frame + response_bytes)};
}

}  // namespace fabricast::formats
