#include <algorithm>

#include "analysis/audit/audit_findings.hpp"
#include "analysis/audit/audit_fixes.hpp"
#include "formats/qos/fabric_settings.hpp"

namespace fabricast::audit {
namespace {

/// XOFF threshold assumed if the files specify none: the approximate occupancy of one port at an alpha of 1
/// on an SN5600, whose lossless pool is 67.7 MB.
constexpr Bytes kMaxTypicalXoffThreshold = mebibytes(32);

/// Returns the RoCE class of `hop` if it is lossless. If it is not, or `route.dscp_location` is unset, adds
/// each class that is lossless on all ports of the device or has only buffer settings.
std::vector<const formats::QosClass*> list_lossless_classes(const formats::RoceRoute& route,
                                                            const formats::RoceHop& hop) {
  std::vector<const formats::QosClass*> classes;
  if (hop.data_classification.is_lossless()) classes.push_back(hop.data_classification.qos_class);
  if (hop.data_classification.is_lossless() && route.dscp_location) return classes;
  for (const formats::QosClass& qos_class : hop.port->classes) {
    if (&qos_class == hop.data_classification.qos_class || &qos_class == hop.cnp_classification.qos_class)
      continue;
    const auto maps_to_class = [&](const formats::OptionalLocated<int>& mapping) {
      return mapping && &hop.port->classes[mapping->value] == &qos_class;
    };
    const auto has_lossless_class = [&](const formats::RoceHop& other) {
      return other.device != hop.device ||
             std::ranges::any_of(other.port->classes, [&](const formats::QosClass& other_class) {
               return other_class.vendor_id == qos_class.vendor_id &&
                      formats::is_setting_enabled(other_class.lossless);
             });
    };
    const bool is_used =
        !hop.data_classification.uses_pcp && std::ranges::any_of(hop.port->class_by_dscp, maps_to_class);
    const bool has_only_buffer_settings =
        !qos_class.lossless && (qos_class.headroom || qos_class.headroom_cable_length);
    if (has_only_buffer_settings || (formats::is_setting_enabled(qos_class.lossless) && is_used &&
                                     std::ranges::all_of(route.hops, has_lossless_class)))
      classes.push_back(&qos_class);
  }
  return classes;
}

void check_ecn_thresholds(const formats::RoceHop& hop, const formats::QosClass& qos_class, AuditLog& log) {
  if (!qos_class.ecn_curve) return log.add_unchecked_item(*hop.device, {UncheckedSetting::EcnThresholds});
  const formats::EcnMarkingCurve& curve = qos_class.ecn_curve->value;
  const auto report_finding = [&](const EcnThresholdFault& fault, AuditFix fix) {
    log.add_finding(hop, {AuditSeverity::Warning, AuditCheck::LateMarking, qos_class.ecn_curve->location,
                          fault, std::move(fix)});
  };
  const auto make_threshold_fix = [&](Bytes buffer_size) {
    return make_fix(FixKind::Thresholds, hop, qos_class,
                    {.low_bytes = buffer_size / 8, .high_bytes = buffer_size / 2});
  };
  using enum EcnThresholdFault::Kind;
  const int queue = qos_class.queue_index;
  const auto min_threshold = curve.min_threshold.to_bytes(hop.port->rate);
  if (curve.min_threshold.unit == curve.max_threshold.unit &&
      curve.min_threshold.amount > curve.max_threshold.amount) {
    return report_finding(
        {Inverted, queue},
        make_threshold_fix(qos_class.xoff_threshold ? qos_class.xoff_threshold->value.compute_max_threshold()
                                                    : mebibytes(2)));
  }
  if (curve.max_probability == 0) return report_finding({ZeroProbability, queue}, {});
  if (curve.min_threshold.unit == formats::QueueDepth::Unit::Fraction && curve.min_threshold.amount >= 1)
    return report_finding({AtFullQueue, queue, qos_class.ecn_curve->reason}, make_threshold_fix({}));
  if (!min_threshold) return log.add_unchecked_item(*hop.device, {UncheckedSetting::EcnThresholdUnit});
  if (!qos_class.xoff_threshold) {
    if (*min_threshold < kMaxTypicalXoffThreshold)
      return log.add_unchecked_item(*hop.device, {UncheckedSetting::XoffThreshold});
    return report_finding({AboveTypicalXoff, queue, {}, *min_threshold}, make_threshold_fix(mebibytes(2)));
  }
  const Bytes xoff_threshold = qos_class.xoff_threshold->value.compute_max_threshold();
  if (*min_threshold < xoff_threshold) return;
  report_finding({AboveXoff, queue, qos_class.xoff_threshold->reason, *min_threshold, xoff_threshold},
                 make_threshold_fix(xoff_threshold));
}

void check_ecn_marking(const formats::RoceHop& hop, const formats::QosClass& qos_class, AuditLog& log) {
  if (hop.device->is_nic() || !qos_class.lossless) return;
  if (!qos_class.ecn_enabled) return log.add_unchecked_item(*hop.device, {UncheckedSetting::EcnMarking});
  if (formats::is_setting_enabled(qos_class.ecn_enabled)) return check_ecn_thresholds(hop, qos_class, log);
  log.add_finding(hop,
                  {AuditSeverity::Warning, AuditCheck::PfcWithoutEcn, qos_class.ecn_enabled->location,
                   EcnDisabled{qos_class.name, qos_class.queue_index, qos_class.ecn_enabled->reason},
                   prefer_vendor_fix(qos_class.ecn_enabled->fix, make_fix(FixKind::Ecn, hop, qos_class))});
}

void check_explicit_headroom(const formats::RoceHop& hop, const formats::QosClass& qos_class, AuditLog& log) {
  const formats::QosPort& port = *hop.port;
  if (!port.rate) {
    log.add_unchecked_item(*hop.device, {port.cable_length ? UncheckedSetting::LinkRate
                                                           : UncheckedSetting::LinkRateAndCableLength});
  } else if (!port.cable_length) {
    log.add_unchecked_item(*hop.device, {UncheckedSetting::CableLength});
  }
  if (!formats::has_insufficient_headroom(port, qos_class)) return;
  const Length cable_length = port.cable_length ? port.cable_length->value : Length();
  const formats::HeadroomRequirement required_headroom = formats::compute_required_headroom(
      port.rate.value_or(Rate()), cable_length, port.mtu ? std::optional(port.mtu->value) : std::nullopt);
  const bool is_below_minimum = qos_class.headroom->value < required_headroom.min_headroom;
  log.add_finding(
      hop, {is_below_minimum ? AuditSeverity::Error : AuditSeverity::Warning, AuditCheck::Headroom,
            qos_class.headroom->location,
            HeadroomTooSmall{qos_class.headroom->value, qos_class.headroom->reason,
                             required_headroom.sufficient_headroom, port.rate,
                             port.rate && port.cable_length ? std::optional(cable_length) : std::nullopt},
            prefer_vendor_fix(qos_class.headroom->fix,
                              make_fix(FixKind::Headroom, hop, qos_class,
                                       {.low_bytes = required_headroom.sufficient_headroom,
                                        .cable_length = std::max(cable_length, Length(10))}))});
}

void check_headroom(const formats::RoceHop& hop, const formats::QosClass& qos_class, AuditLog& log) {
  if (qos_class.headroom) return check_explicit_headroom(hop, qos_class, log);
  if (!qos_class.headroom_cable_length)
    return log.add_unchecked_item(*hop.device, {UncheckedSetting::Headroom});
  const formats::QosPort& port = *hop.port;
  const Length assumed_length = qos_class.headroom_cable_length->value;
  if (!port.cable_length) {
    return log.add_unchecked_item(*hop.device,
                                  {.setting = hop.device->is_nic() ? UncheckedSetting::HostCableLength
                                                                   : UncheckedSetting::SwitchCableLength,
                                   .description = qos_class.headroom_cable_length->reason,
                                   .cable_length = assumed_length});
  }
  if (port.cable_length->value <= assumed_length) {
    return log.add_unchecked_item(*hop.device, {UncheckedSetting::DynamicHeadroom});
  }
  const Bytes required_headroom =
      formats::compute_required_headroom(port.rate.value_or(gigabits_per_second(400)),
                                         port.cable_length->value, {})
          .sufficient_headroom;
  log.add_finding(hop,
                  {AuditSeverity::Error, AuditCheck::Headroom, qos_class.headroom_cable_length->location,
                   CableLongerThanAssumed{assumed_length, qos_class.headroom_cable_length->reason,
                                          port.cable_length->value},
                   make_fix(FixKind::CableLength, hop, qos_class,
                            {.low_bytes = required_headroom, .cable_length = port.cable_length->value})});
}

/// Reports a NIC whose headroom assumes a shorter cable than every switch port does. The severity is Note,
/// because switch cable lengths are often rounded up to an entry of the headroom table.
void report_short_nic_cable(const formats::RoceRoute& route, const formats::RoceHop& nic, AuditLog& log) {
  if (!nic.data_classification.is_lossless() || !nic.data_classification.qos_class->headroom_cable_length ||
      nic.port->cable_length)
    return;
  const formats::Located<Length>* min_length = nullptr;
  for (const formats::RoceHop& hop : route.hops) {
    const formats::OptionalLocated<Length>& cable_length = hop.port->cable_length;
    if (cable_length && (min_length == nullptr || cable_length->value < min_length->value))
      min_length = &*cable_length;
  }
  const formats::Located<Length>& assumed_length = *nic.data_classification.qos_class->headroom_cable_length;
  if (min_length == nullptr || min_length->value <= assumed_length.value) return;
  log.add_finding(nic, {AuditSeverity::Note, AuditCheck::Headroom, assumed_length.location,
                        NicCableMayBeLonger{assumed_length.value, min_length->value},
                        make_fix(FixKind::Headroom, nic, *nic.data_classification.qos_class,
                                 {.cable_length = min_length->value})});
}

void check_pfc_response(const formats::RoceHop& hop, const formats::QosClass& qos_class, AuditLog& log) {
  if (!formats::is_setting_disabled(qos_class.honors_pfc)) return;
  log.add_finding(hop, {AuditSeverity::Error, AuditCheck::PausesIgnored, qos_class.honors_pfc->location,
                        PausesNotHonored{qos_class.priority, qos_class.queue_index, qos_class.name,
                                         qos_class.honors_pfc->reason},
                        prefer_vendor_fix(qos_class.honors_pfc->fix)});
}

/// Returns the fix that moves CNPs to a separate strict-priority queue.
AuditFix select_cnp_queue_fix(const formats::RoceRoute& route, const formats::RoceHop& hop) {
  if (hop.cnp_classification.uses_pcp || hop.device->format == formats::QosFormat::Junos) return {};
  const FixParams values{route.cnp_marks.dscp};
  for (const formats::QosClass& qos_class : hop.port->classes) {
    if (formats::is_setting_enabled(qos_class.strict_priority) &&
        qos_class.queue_index > hop.data_classification.qos_class->queue_index)
      return make_fix(FixKind::Classify, hop, qos_class, values);
  }
  const formats::QosClass unused_class{.vendor_id = "6", .priority = 6, .queue_index = 6};
  return {{{FixKind::Classify, hop, unused_class, values}, {FixKind::StrictPriority, hop, unused_class}}};
}

void check_cnp_priority(const formats::RoceRoute& route, const formats::RoceHop& hop, AuditLog& log) {
  if (hop.data_classification.qos_class == nullptr ||
      (hop.data_classification.is_lossy() &&
       (!formats::is_setting_enabled(hop.data_classification.qos_class->ecn_enabled) ||
        hop.data_classification.qos_class->priority == 0)))
    return;
  if (hop.cnp_classification.qos_class == nullptr)
    return log.add_unchecked_item(*hop.device, {UncheckedSetting::CnpClass});
  const formats::QosClass& data_class = *hop.data_classification.qos_class;
  const formats::QosClass& cnp_class = *hop.cnp_classification.qos_class;
  const PacketMarking marking = hop.cnp_classification.uses_pcp
                                    ? PacketMarking{PacketMarking::Field::Pcp, route.cnp_marks.pcp}
                                    : PacketMarking{PacketMarking::Field::Dscp, route.cnp_marks.dscp};
  using enum CnpQueueFault::Kind;
  const formats::ConfigLocation& mapping_location = hop.cnp_classification.mapping->location.source.line > 0
                                                        ? hop.cnp_classification.mapping->location
                                                        : hop.port->location;
  if (cnp_class.queue_index == data_class.queue_index) {
    return log.add_finding(hop, {AuditSeverity::Warning, AuditCheck::CnpPriority, mapping_location,
                                 CnpQueueFault{SharedWithData, marking, cnp_class.queue_index},
                                 select_cnp_queue_fix(route, hop)});
  }
  // Skip the arbitration check on a NIC, which generates CNPs locally and whose arbitration is undocumented.
  if (hop.device->is_nic()) return;
  if (!cnp_class.strict_priority) return log.add_unchecked_item(*hop.device, {UncheckedSetting::CnpPriority});
  const bool has_lower_priority = formats::is_setting_enabled(data_class.strict_priority) &&
                                  (!formats::is_setting_enabled(cnp_class.strict_priority) ||
                                   cnp_class.queue_index < data_class.queue_index);
  if (formats::is_setting_enabled(cnp_class.strict_priority) && !has_lower_priority) return;
  const formats::QosClass* default_class = formats::classify_packet(*hop.port, {}).qos_class;
  const bool is_in_default_queue =
      default_class != nullptr && default_class->queue_index == cnp_class.queue_index;
  const bool has_higher_weight = !has_lower_priority && !is_in_default_queue && cnp_class.scheduler_weight &&
                                 data_class.scheduler_weight &&
                                 cnp_class.scheduler_weight > data_class.scheduler_weight;
  CnpQueueFault fault{RoundRobin, marking, cnp_class.queue_index, cnp_class.name,
                      hop.cnp_classification.mapping->reason};
  if (is_in_default_queue) fault.kind = DefaultQueue;
  if (has_higher_weight) fault.kind = HigherWeightOnly;
  if (has_lower_priority) fault.kind = ServedAfterData;

  log.add_finding(
      hop, {has_higher_weight ? AuditSeverity::Note : AuditSeverity::Warning, AuditCheck::CnpPriority,
            is_in_default_queue ? mapping_location : cnp_class.strict_priority->location, std::move(fault),
            is_in_default_queue || has_lower_priority ? select_cnp_queue_fix(route, hop)
                                                      : make_fix(FixKind::StrictPriority, hop, cnp_class)});
}

void check_nic_ecn_response(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  const int priority = route.data_marks.pcp;
  for (const auto& [state, directory] : {std::pair(&path.host.np_enabled[priority], "roce_np"),
                                         std::pair(&path.host.rp_enabled[priority], "roce_rp")}) {
    if (!*state) log.add_unchecked_item({UncheckedSetting::NicEcnResponse});
    if (!formats::is_setting_disabled(*state)) continue;
    log.add_finding({AuditSeverity::Warning, AuditCheck::PfcWithoutEcn, (*state)->location,
                     NicIgnoresEcn{priority, directory}});
  }
}

}  // namespace

void audit_queues(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  for (const formats::RoceHop& hop : route.hops) {
    for (const formats::QosClass* qos_class : list_lossless_classes(route, hop)) {
      check_pfc_response(hop, *qos_class, log);
      check_ecn_marking(hop, *qos_class, log);
      check_headroom(hop, *qos_class, log);
    }
    if (hop.data_classification.qos_class != nullptr && !hop.data_classification.qos_class->lossless)
      log.add_unchecked_item(*hop.device, {UncheckedSetting::EcnAndHeadroom});
    check_cnp_priority(route, hop, log);
    if (hop.device->is_nic()) report_short_nic_cable(route, hop, log);
  }
  check_nic_ecn_response(path, route, log);
}

}  // namespace fabricast::audit
