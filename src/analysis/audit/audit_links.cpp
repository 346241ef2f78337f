#include <algorithm>

#include "analysis/audit/audit_findings.hpp"
#include "analysis/audit/audit_fixes.hpp"

namespace fabricast::audit {
namespace {

/// Size of the IPv4, UDP, BTH and RETH headers, immediate data and ICRC.
constexpr Bytes kRoceIpHeaderSize(64);
constexpr Bytes kMaxRocePayloadSize(4096);

ConfiguredMtu to_configured_mtu(const formats::Located<Bytes>& mtu) { return {mtu.value, mtu.reason}; }

void check_port_mtu(const formats::QosPath& path, const formats::RoceHop& hop,
                    const formats::Located<Bytes>& max_mtu, AuditLog& log) {
  const formats::Located<Bytes> mtu = *formats::find_hop_mtu(hop);
  const formats::OptionalLocated<Bytes> host_payload = formats::find_host_payload(path.host);
  const formats::OptionalLocated<Bytes>& host_mtu = path.host.mtu;
  const Bytes max_payload = formats::compute_roce_payload(mtu.value);
  const auto report_finding = [&](AuditSeverity severity, PortMtuTooSmall::Limit limit,
                                  const formats::Located<Bytes>& other) {
    log.add_finding(
        hop, {severity, AuditCheck::Mtu, mtu.location,
              PortMtuTooSmall{limit, to_configured_mtu(mtu), to_configured_mtu(other), other.location.source},
              make_fix(FixKind::Mtu, hop)});
  };
  using enum PortMtuTooSmall::Limit;
  if (host_payload && host_payload->value + kRoceIpHeaderSize > mtu.value) {
    report_finding(AuditSeverity::Error, HostPayload, *host_payload);
  } else if (!host_payload && max_payload < formats::compute_roce_payload(max_mtu.value)) {
    report_finding(AuditSeverity::Error, PathPayload, max_mtu);
  } else if (host_mtu && host_mtu->value > mtu.value) {
    report_finding(AuditSeverity::Warning, HostMtu, *host_mtu);
  } else if (max_payload < kMaxRocePayloadSize) {
    report_finding(AuditSeverity::Warning, FullPayload, {max_payload});
  } else if (!host_mtu && mtu.value < max_mtu.value) {
    report_finding(AuditSeverity::Note, PathMtu, max_mtu);
  }
}

/// Reports the interfaces in `mtus` whose MTU is below `selected_mtu`. The severity is Note, because the
/// files do not show whether the interfaces carry RoCE.
void report_smaller_mtus(const formats::PerSourceValues& mtus,
                         const formats::OptionalLocated<Bytes>& selected_mtu, AuditLog& log) {
  std::vector<std::string> names;
  formats::ConfigLocation location;
  for (const auto& [link, mtu] : mtus) {
    if (Bytes(mtu.value) >= std::min(selected_mtu->value, kMaxRocePayloadSize)) continue;
    if (names.empty()) location = mtu.location;
    names.push_back(link.second);
  }
  if (names.empty()) return;
  log.add_finding({AuditSeverity::Note,
                   AuditCheck::Mtu,
                   location,
                   InterfaceMtusSmaller{to_configured_mtu(*selected_mtu)},
                   {},
                   std::move(names)});
}

void check_vlan_mtus(const formats::QosDevice& device, const formats::RoceRoute& route, AuditLog& log) {
  for (const auto& [vlan, mtu] : device.vlan_mtus) {
    if (formats::compute_roce_payload(mtu.value) == kMaxRocePayloadSize) continue;
    bool carries_roce = false;
    for (const formats::RoceHop& hop : route.hops) {
      if (hop.device != &device || hop.port->access_vlan != vlan) continue;
      carries_roce = true;
      log.add_finding(hop, {AuditSeverity::Warning, AuditCheck::Mtu, mtu.location,
                            VlanMtuTooSmall{vlan, to_configured_mtu(mtu)}});
    }
    if (!carries_roce)
      log.add_unchecked_item(device, {UncheckedSetting::VlanRouting, vlan, mtu.reason, mtu.value});
  }
}

void check_mtus(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  formats::OptionalLocated<Bytes> max_mtu;
  for (const formats::RoceHop& hop : route.hops) {
    if (const auto mtu = formats::find_hop_mtu(hop); mtu && (!max_mtu || mtu->value > max_mtu->value))
      max_mtu = mtu;
  }
  for (const formats::RoceHop& hop : route.hops) {
    if (formats::find_hop_mtu(hop)) {
      check_port_mtu(path, hop, *max_mtu, log);
    } else if (!hop.device->is_nic()) {
      log.add_unchecked_item(*hop.device, {UncheckedSetting::PortMtu});
    }
  }
  const formats::OptionalLocated<Bytes> host_payload = formats::find_host_payload(path.host);
  if (!host_payload) return log.add_unchecked_item({UncheckedSetting::HostMtu});
  if (host_payload->value == kMaxRocePayloadSize ||
      (max_mtu && formats::compute_roce_payload(max_mtu->value) <= host_payload->value))
    return;
  log.add_finding(
      {AuditSeverity::Warning, AuditCheck::Mtu, host_payload->location,
       max_mtu ? HostMtuTooSmall{host_payload->value, to_configured_mtu(*max_mtu), max_mtu->location.source}
               : HostMtuTooSmall{host_payload->value}});
}

}  // namespace

void audit_links(const formats::QosPath& path, const formats::RoceRoute& route, AuditLog& log) {
  check_mtus(path, route, log);
  for (const formats::QosDevice& device : path.devices) check_vlan_mtus(device, route, log);
  report_smaller_mtus(path.host.mtu_by_interface, path.host.mtu, log);
  report_smaller_mtus(path.host.active_mtu_by_adapter, path.host.active_mtu, log);
  for (const formats::RoceHop& hop : route.hops) {
    const formats::QosPort& port = *hop.port;
    const bool has_pfc =
        std::ranges::any_of(port.classes, formats::is_setting_enabled, &formats::QosClass::lossless);
    if (!port.dcbx_willing) {
      log.add_unchecked_item(*hop.device, {UncheckedSetting::Dcbx});
    } else if (formats::is_setting_enabled(port.dcbx_willing) && (has_pfc || hop.device->is_nic())) {
      log.add_finding(hop,
                      {AuditSeverity::Warning, AuditCheck::Dcbx, port.dcbx_willing->location,
                       DcbxWilling{port.dcbx_willing->reason}, prefer_vendor_fix(port.dcbx_willing->fix)});
    }
    if (hop.device->is_nic()) continue;
    const formats::OptionalLocated<bool>& watchdog = formats::get_hop_watchdog(hop);
    if (!watchdog) {
      log.add_unchecked_item(*hop.device, {UncheckedSetting::Watchdog});
    } else if (formats::is_setting_disabled(watchdog) && has_pfc) {
      log.add_finding(hop, {AuditSeverity::Warning, AuditCheck::Watchdog, watchdog->location,
                            WatchdogDisabled{watchdog->reason},
                            prefer_vendor_fix(watchdog->fix, make_fix(FixKind::Watchdog, hop))});
    }
  }
}

}  // namespace fabricast::audit
