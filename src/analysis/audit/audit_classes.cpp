#include <algorithm>

#include "analysis/audit/audit_findings.hpp"
#include "analysis/audit/audit_fixes.hpp"

namespace fabricast::audit {
namespace {

constexpr int kNvidiaDscp = 26;

PacketMarking get_data_marking(const formats::RoceRoute& route, const formats::RoceHop& hop) {
  using enum PacketMarking::Field;
  if (hop.data_classification.uses_port_default) return {PortDefault};
  return hop.data_classification.uses_pcp ? PacketMarking{Pcp, route.data_marks.pcp}
                                          : PacketMarking{Dscp, route.data_marks.dscp};
}

std::vector<int> list_lossless_dscps(const formats::RoceRoute& route, const formats::QosPort& port) {
  std::vector<int> dscps;
  for (int dscp = 0; dscp < formats::kDscpValueCount; ++dscp) {
    const formats::ClassificationResult classification =
        formats::classify_packet(port, {dscp, route.data_marks.pcp});
    if (classification.is_lossless() && !classification.uses_pcp) dscps.push_back(dscp);
  }
  return dscps;
}

/// Returns the lossless class to recommend for RoCE, preferring one with ECN enabled.
const formats::QosClass* find_lossless_class(const formats::QosPort& port) {
  const formats::QosClass* best_class = nullptr;
  for (const formats::QosClass& qos_class : port.classes) {
    if (formats::is_setting_enabled(qos_class.lossless) &&
        (best_class == nullptr || (formats::is_setting_enabled(qos_class.ecn_enabled) &&
                                   !formats::is_setting_enabled(best_class->ecn_enabled))))
      best_class = &qos_class;
  }
  return best_class;
}

/// True if the RoCE class of `hop` has ECN enabled and does not share its queue with DSCP 0 traffic. Such a
/// queue is assumed to be intended for RoCE.
bool has_dedicated_ecn_queue(const formats::RoceHop& hop) {
  const formats::QosClass* default_class = formats::classify_packet(*hop.port, {}).qos_class;
  return formats::is_setting_enabled(hop.data_classification.qos_class->ecn_enabled) &&
         (default_class == nullptr ||
          default_class->queue_index != hop.data_classification.qos_class->queue_index);
}

AuditFix select_lossy_class_fix(const formats::RoceRoute& route, const formats::RoceHop& hop) {
  const formats::QosClass& qos_class = *hop.data_classification.qos_class;
  const formats::QosClass* lossless_class = find_lossless_class(*hop.port);
  if (lossless_class != nullptr && !hop.data_classification.mapping->fix.empty())
    return {.vendor_fix_text = hop.data_classification.mapping->fix};
  if (!qos_class.lossless->fix.empty()) return {.vendor_fix_text = qos_class.lossless->fix};
  const FixParams values{route.data_marks.dscp};
  AuditFix enable_pfc_fix = make_fix(FixKind::Pfc, hop, qos_class, values);
  if (lossless_class == nullptr && qos_class.priority == 0) {
    // Priority 0 also carries all non-RoCE traffic, which must not be paused, so move RoCE to priority 3 and
    // enable PFC there.
    const formats::QosClass default_roce_class{
        .vendor_id = hop.device->format == formats::QosFormat::Junos ? "no-loss" : "3",
        .priority = 3,
        .queue_index = 3};
    return {{{FixKind::Classify, hop, default_roce_class, values},
             {FixKind::Pfc, hop, default_roce_class, values}}};
  }
  if (lossless_class == nullptr || has_dedicated_ecn_queue(hop) ||
      (hop.device->is_nic() && !hop.data_classification.uses_pcp && qos_class.priority > 0))
    return enable_pfc_fix;
  if (hop.data_classification.uses_pcp)
    return {.changes = std::move(enable_pfc_fix.changes), .host_class = lossless_class};
  return {.changes = {{FixKind::Classify, hop, *lossless_class, values}},
          .host_dscp = route.find_lossless_dscp()};
}

void report_lossy_class(const formats::RoceRoute& route, const formats::RoceHop& hop, AuditLog& log) {
  const formats::QosClass& qos_class = *hop.data_classification.qos_class;
  const auto lossless_hop = std::ranges::find_if(route.hops, [&](const formats::RoceHop& other) {
    return other.device != hop.device && other.data_classification.is_lossless();
  });
  const bool has_lossless_hop = lossless_hop != route.hops.end();
  const bool has_pfc = find_lossless_class(*hop.port) != nullptr;
  const bool has_ecn = has_dedicated_ecn_queue(hop);
  // Either the intended class lacks PFC, or the RoCE packets are misclassified.
  const bool is_intended_class =
      has_ecn ||
      (has_lossless_hop && qos_class.priority == lossless_hop->data_classification.qos_class->priority);
  const bool is_misclassified =
      has_pfc && !is_intended_class &&
      (qos_class.lossless->fix.empty() || !hop.data_classification.mapping->fix.empty());
  LossyClassification detail{get_data_marking(route, hop),
                             qos_class.name,
                             hop.data_classification.mapping->reason,
                             qos_class.lossless->reason,
                             list_lossless_dscps(route, *hop.port),
                             has_ecn};
  AuditSeverity severity = AuditSeverity::Error;
  AuditCheck check = AuditCheck::LossyClass;
  if (has_lossless_hop) {
    if (is_misclassified && !hop.data_classification.uses_pcp && !hop.data_classification.uses_port_default) {
      check = AuditCheck::DscpMismatch;
    } else if (has_pfc && !hop.data_classification.uses_port_default) {
      check = AuditCheck::PriorityMismatch;
    }
    detail.peer = LosslessPeer{lossless_hop->device->files.front(), get_data_marking(route, *lossless_hop),
                               lossless_hop->data_classification.qos_class->priority};
  } else if (has_ecn && std::ranges::none_of(route.hops, [](const formats::RoceHop& other) {
               return find_lossless_class(*other.port) != nullptr;
             })) {
    severity = AuditSeverity::Warning;
    check = AuditCheck::EcnWithoutPfc;
  }
  const bool cites_mapping = is_misclassified && hop.data_classification.mapping->location.source.line > 0;
  log.add_finding(hop,
                  {severity, check,
                   cites_mapping ? hop.data_classification.mapping->location : qos_class.lossless->location,
                   std::move(detail), select_lossy_class_fix(route, hop)});
}

void check_priority_consistency(const formats::RoceRoute& route, AuditLog& log) {
  const auto first = std::ranges::find_if(
      route.hops, [](const formats::RoceHop& hop) { return hop.data_classification.is_lossless(); });
  for (const formats::RoceHop& hop : route.hops) {
    if (!hop.data_classification.is_lossless() ||
        hop.data_classification.qos_class->priority == first->data_classification.qos_class->priority)
      continue;

    log.add_finding(
        hop, {AuditSeverity::Error, AuditCheck::PriorityMismatch,
              hop.data_classification.qos_class->lossless->location,
              PfcPriorityConflict{get_data_marking(route, hop), hop.data_classification.qos_class->priority,
                                  first->data_classification.qos_class->priority,
                                  first->data_classification.qos_class->lossless->location.source}});
  }
}

void check_trust_consistency(const formats::RoceRoute& route, AuditLog& log) {
  const auto dscp_hop = std::ranges::find_if(route.hops, [](const formats::RoceHop& hop) {
    return hop.port->trust_mode && hop.port->trust_mode->value == formats::TrustMode::Dscp;
  });
  const auto dual_trust_hop = std::ranges::find_if(route.hops, [](const formats::RoceHop& hop) {
    return hop.port->trust_mode && hop.port->trust_mode->value == formats::TrustMode::Both &&
           hop.data_classification.qos_class != nullptr && !hop.data_classification.uses_pcp;
  });
  const auto other = dscp_hop != route.hops.end() ? dscp_hop : dual_trust_hop;
  for (const formats::RoceHop& hop : route.hops) {
    if (!hop.port->trust_mode && hop.device->format != formats::QosFormat::SonicTable)
      log.add_unchecked_item(*hop.device, {UncheckedSetting::TrustMode});
    if (hop.data_classification.uses_pcp) log.add_unchecked_item(*hop.device, {UncheckedSetting::VlanTag});
    const formats::OptionalLocated<formats::TrustMode>& trust = hop.port->trust_mode;
    if (other == route.hops.end() || !trust) continue;
    // Report a port that trusts only PCP, or that trusts both fields and classifies RoCE as lossless by PCP.
    if (trust->value != formats::TrustMode::Pcp &&
        !(hop.data_classification.uses_pcp && hop.data_classification.is_lossless()))
      continue;
    log.add_finding(hop, {AuditSeverity::Error, AuditCheck::TrustMismatch,
                          trust->value == formats::TrustMode::Pcp ? trust->location
                                                                  : hop.data_classification.mapping->location,
                          PcpTrusted{trust->reason, other->port->trust_mode->location.source},
                          make_fix(FixKind::TrustDscp, hop, {}, {route.data_marks.dscp})});
  }
}

void report_nondefault_dscp(const formats::RoceRoute& route, const formats::RoceHop& hop, AuditLog& log) {
  const formats::ClassificationResult default_classification =
      formats::classify_packet(*hop.port, {kNvidiaDscp, route.data_marks.pcp});
  if (route.dscp_location || !hop.data_classification.is_lossless() || !default_classification.is_lossy() ||
      hop.device->is_nic())
    return;
  log.add_finding(
      hop, {AuditSeverity::Note, AuditCheck::TrafficClass, default_classification.mapping->location,
            GuideDscpLossy{kNvidiaDscp, default_classification.qos_class->name, route.data_marks.dscp}});
}

void check_non_roce_ports(const formats::QosDevice& device, const formats::RoceRoute& route, AuditLog& log) {
  std::vector<std::string> names;
  for (const formats::QosPort& port : device.ports) {
    if (std::ranges::count(route.hops, &port, &formats::RoceHop::port) > 0) continue;
    const auto is_equivalent_port = [&](const formats::RoceHop& hop) {
      return hop.device == &device && hop.data_classification.is_lossless() && port.mtu &&
             port.mtu->reason.empty() && hop.port->mtu && port.mtu->value == hop.port->mtu->value &&
             port.rate >= hop.port->rate && port.role_signature == hop.port->role_signature;
    };
    if (std::ranges::none_of(route.hops, is_equivalent_port)) {
      names.push_back(port.name);
      continue;
    }
    log.add_finding({&device, &port},
                    {AuditSeverity::Warning, AuditCheck::LossyClass, port.location, PortsWithoutPfc()});
  }
  if (!names.empty())
    log.add_unchecked_item(device,
                           {.setting = UncheckedSetting::NonRocePorts, .port_names = std::move(names)});
}

}  // namespace

bool has_host_dscp_mismatch(const formats::RoceRoute& route) {
  return route.dscp_location && route.find_lossless_dscp() &&
         std::ranges::none_of(route.hops, [](const formats::RoceHop& hop) {
           return hop.data_classification.is_lossless() && !hop.data_classification.uses_pcp;
         });
}

void audit_classes(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  const bool has_host_mismatch = has_host_dscp_mismatch(route);
  for (const formats::RoceHop& hop : route.hops) {
    if (hop.data_classification.is_lossy() && (!has_host_mismatch || hop.data_classification.uses_pcp))
      report_lossy_class(route, hop, log);
    if (hop.data_classification.qos_class == nullptr)
      log.add_unchecked_item(*hop.device, {UncheckedSetting::RoceClass});
    if (hop.data_classification.qos_class != nullptr && !hop.data_classification.qos_class->lossless)
      log.add_unchecked_item(*hop.device, {UncheckedSetting::Pfc});
    report_nondefault_dscp(route, hop, log);
  }
  check_priority_consistency(route, log);
  check_trust_consistency(route, log);
  for (const formats::QosDevice& device : path.devices) {
    for (const formats::Located<bool>& reference : device.dangling_references) {
      log.add_finding({AuditSeverity::Error, AuditCheck::Reference, reference.location,
                       UndefinedReference{reference.reason}, prefer_vendor_fix(reference.fix)});
    }
    for (const formats::Located<bool>& exception : device.reported_exceptions) {
      log.add_finding({AuditSeverity::Note, AuditCheck::Reference, exception.location,
                       ReportedException{exception.reason}});
    }
    for (const std::string& description : device.unchecked_items)
      log.add_unchecked_item(device,
                             {.setting = UncheckedSetting::VendorSetting, .description = description});
    check_non_roce_ports(device, route, log);
  }
}

}  // namespace fabricast::audit
