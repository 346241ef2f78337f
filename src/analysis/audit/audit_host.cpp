#include <algorithm>
#include <set>

#include "analysis/audit/audit_findings.hpp"

namespace fabricast::audit {
namespace {

/// Maximum QPs per connection that causes no warning. Meta uses 4 QPs for ranking models and 16 for language
/// models (Gangidi et al., SIGCOMM 2024).
constexpr int kMaxUsefulQpCount = 32;

bool is_lossy_on_any_hop(const formats::RoceRoute& route, formats::PacketMarks marks, bool uses_pcp) {
  return std::ranges::any_of(route.hops, [&](const formats::RoceHop& hop) {
    const formats::ClassificationResult classification = formats::classify_packet(*hop.port, marks);
    return classification.is_lossy() && classification.uses_pcp == uses_pcp;
  });
}

void check_traffic_class(const formats::HostSettings& host, const formats::RoceRoute& route, AuditLog& log) {
  const std::optional<int> lossless_dscp = route.find_lossless_dscp();
  if (has_host_dscp_mismatch(route)) {
    const formats::OptionalLocated<int>& tos = host.forced_tos ? host.forced_tos : host.nccl_tos;
    const bool is_dscp_as_tos = tos &&
                                !is_lossy_on_any_hop(route, {tos->value % formats::kDscpValueCount}, false) &&
                                tos->value < formats::kDscpValueCount;
    log.add_finding(
        {AuditSeverity::Error, AuditCheck::TrafficClass, *route.dscp_location,
         HostDscpLossy{route.data_marks.dscp, *lossless_dscp, is_dscp_as_tos, host.forced_tos.has_value()}});
  } else if (host.is_variable_unset("NCCL_IB_TC") && !route.dscp_location && lossless_dscp &&
             is_lossy_on_any_hop(route, {}, false)) {
    log.add_finding({AuditSeverity::Warning,
                     AuditCheck::TrafficClass,
                     {*host.nccl_file},
                     TrafficClassUnset{*lossless_dscp}});
  }
  const auto nic =
      std::ranges::find_if(route.hops, [](const formats::RoceHop& hop) { return hop.device->is_nic(); });
  if (host.is_variable_unset("NCCL_IB_SL") && !host.nccl_service_level && nic != route.hops.end() &&
      nic->data_classification.uses_pcp && nic->data_classification.is_lossless() &&
      is_lossy_on_any_hop(route, {}, true)) {
    log.add_finding({AuditSeverity::Error,
                     AuditCheck::TrafficClass,
                     {*host.nccl_file},
                     ServiceLevelUnset{route.data_marks.pcp}});
  }
}

/// Reports each host or NIC whose DSCP is lossy on `route` although the DSCP of `route`, which is the last
/// one parsed, is not.
void check_host_consistency(const formats::HostSettings& host, const formats::RoceRoute& route,
                            AuditLog& log) {
  const formats::PerSourceValues& tos_values =
      host.forced_tos ? host.forced_tos_by_nic : host.nccl_tos_by_host;
  const auto is_traced = [&](const auto& sender) {
    return route.dscp_location && sender.second.location.source == route.dscp_location->source;
  };
  if (std::ranges::none_of(tos_values, is_traced) || is_lossy_on_any_hop(route, route.data_marks, false))
    return;
  std::set<int> reported_dscps;
  for (const auto& [sender, tos] : tos_values) {
    const int dscp = tos.value / 4;
    if (!is_lossy_on_any_hop(route, {dscp, route.data_marks.pcp}, false) ||
        !reported_dscps.insert(dscp).second)
      continue;
    log.add_finding({AuditSeverity::Warning, AuditCheck::DscpMismatch, tos.location,
                     HostDscpConflict{dscp, route.data_marks.dscp, route.dscp_location->source}});
  }
}

void check_type_of_service(const formats::HostSettings& host, const formats::RoceRoute& route,
                           AuditLog& log) {
  if (host.forced_tos && host.nccl_tos && host.forced_tos->value / 4 != host.nccl_tos->value / 4) {
    log.add_finding({AuditSeverity::Note, AuditCheck::TrafficClass, host.nccl_tos->location,
                     TrafficClassOverridden{route.data_marks.dscp, host.forced_tos->location.source}});
  }
  if (const auto& tos = host.forced_tos ? host.forced_tos : host.nccl_tos; tos && tos->value % 4 == 3) {
    log.add_finding(
        {AuditSeverity::Warning, AuditCheck::TrafficClass, tos->location, CongestionBitsSet{tos->value}});
  }
  const formats::OptionalLocated<int>& control_tos = host.nccl_control_tos;
  if (control_tos && !host.forced_tos && is_lossy_on_any_hop(route, {control_tos->value / 4}, false)) {
    log.add_finding({AuditSeverity::Note, AuditCheck::TrafficClass, control_tos->location,
                     ControlTrafficLossy{control_tos->value / 4}});
  }
}

void check_queue_pairs(const formats::QosPath& path, AuditLog& log) {
  const formats::HostSettings& host = path.host;
  if (!host.qp_count && !host.is_variable_unset("NCCL_IB_QPS_PER_CONNECTION"))
    return log.add_unchecked_item({UncheckedSetting::QueuePairCount});
  const int qp_count = host.qp_count ? host.qp_count->value : 1;
  const formats::ConfigLocation location =
      host.qp_count ? host.qp_count->location : formats::ConfigLocation{*host.nccl_file};

  if (qp_count > kMaxUsefulQpCount) {
    return log.add_finding(
        {AuditSeverity::Warning, AuditCheck::QueuePairs, location, TooManyQueuePairs{qp_count}});
  }
  const formats::QosDevice* ecmp_device = nullptr;
  const formats::QosDevice* unspecified_device = nullptr;
  for (const formats::QosDevice& device : path.devices) {
    if (device.is_nic()) continue;
    if (!device.load_balancing && unspecified_device == nullptr) unspecified_device = &device;
    if (device.load_balancing && device.load_balancing->value == LoadBalancing::Ecmp &&
        ecmp_device == nullptr)
      ecmp_device = &device;
  }
  if (qp_count > 1 || (ecmp_device == nullptr && unspecified_device == nullptr)) return;
  log.add_finding({ecmp_device != nullptr || host.qp_count ? AuditSeverity::Warning : AuditSeverity::Note,
                   AuditCheck::QueuePairs, location,
                   SingleQueuePair{host.qp_count ? std::optional(qp_count) : std::nullopt,
                                   (ecmp_device != nullptr ? ecmp_device : unspecified_device)->files.front(),
                                   ecmp_device != nullptr}});
}

}  // namespace

void audit_host(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  for (const std::string& name : path.host.conditional_variables)
    log.add_unchecked_item({.setting = UncheckedSetting::ConditionalVariable, .description = name});
  const formats::HostSettings& host = path.host;
  if (formats::is_setting_enabled(host.nccl_rdma_disabled)) {
    log.add_finding(
        {AuditSeverity::Error, AuditCheck::TrafficClass, host.nccl_rdma_disabled->location, RdmaDisabled()});
  }
  check_traffic_class(host, route, log);
  check_host_consistency(host, route, log);
  check_type_of_service(host, route, log);
  check_queue_pairs(path, log);
  if (!route.dscp_location && route.is_classified_by(false))
    log.add_unchecked_item({UncheckedSetting::HostDscp, route.data_marks.dscp});
  if (!route.pcp_location && route.is_classified_by(true))
    log.add_unchecked_item({UncheckedSetting::HostPriority, route.data_marks.pcp});
  if (!host.cnp_dscp && route.is_classified_by(false))
    log.add_unchecked_item({UncheckedSetting::CnpDscp, route.cnp_marks.dscp});
  if (std::ranges::none_of(path.devices, &formats::QosDevice::is_nic))
    log.add_unchecked_item({UncheckedSetting::Nics});
  if (std::ranges::all_of(path.devices, &formats::QosDevice::is_nic))
    log.add_unchecked_item({UncheckedSetting::Switches});
}

}  // namespace fabricast::audit
