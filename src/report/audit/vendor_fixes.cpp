#include "report/audit/vendor_fixes.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "analysis/audit/audit_findings.hpp"
#include "base/abseil.hpp"
#include "base/strings.hpp"

namespace fabricast::report {
namespace {

/// One vendor's commands, with placeholders in braces.
struct FixTemplates {
  std::string_view classify_dscp;
  std::string_view trust_dscp;
  std::string_view enable_pfc;
  std::string_view enable_ecn;
  std::string_view set_ecn_thresholds;
  std::string_view increase_headroom;
  std::string_view enable_strict_priority;
  std::string_view increase_mtu;
  std::string_view enable_pfc_watchdog;
};

constexpr FixTemplates kSonicFixTemplates{
    .classify_dscp = R"(set "{dscp}": "{id}" in the port's DSCP_TO_TC_MAP)",
    .trust_dscp = "name a DSCP_TO_TC_MAP as dscp_to_tc_map in PORT_QOS_MAP",
    .enable_pfc =
        "add {priority} to pfc_enable in PORT_QOS_MAP, with a lossless profile for priority group {priority}",
    .enable_ecn = R"(give queue {queue} a wred_profile with "ecn": "ecn_all")",
    .set_ecn_thresholds =
        "set green_min_threshold to {low} and green_max_threshold to {high} in the WRED profile",
    .increase_headroom = "raise xoff to {low} or more, and the profile's size or the pool's xoff with it",
    .enable_strict_priority = R"(give queue {queue} a scheduler with "type": "STRICT")",
    .increase_mtu = "`config interface mtu {port} 9100`",
    .enable_pfc_watchdog = "`pfcwd start --action drop all 200 --restoration-time 200`"};

constexpr FixTemplates kNvueFixTemplates{
    .classify_dscp = "`nv set qos mapping {mapping} dscp {dscp} switch-priority {id}`",
    .trust_dscp = "`nv set qos mapping {mapping} trust both`",
    .enable_pfc = "`nv set qos pfc {pfc} switch-priority {priority}`",
    .enable_ecn = "`nv set qos congestion-control {marking} traffic-class {queue} ecn enable`",
    .set_ecn_thresholds =
        "in `nv set qos congestion-control {marking} traffic-class {queue}`, give min-threshold {low} and "
        "max-threshold {high}",
    .increase_headroom =
        "unset port-buffer and xoff-threshold, and `nv set qos pfc {pfc} cable-length {cable}`",
    .enable_strict_priority = "`nv set qos egress-scheduler {scheduler} traffic-class {queue} mode strict`",
    .increase_mtu = "`nv set interface {port} link mtu 9216`",
    .enable_pfc_watchdog = "`nv set interface {port} qos pfc-watchdog state enable`"};

constexpr FixTemplates kJunosFixTemplates{
    .classify_dscp =
        "put code point {dscp_bits} in forwarding-class {id} of the port's dscp classifier, with `pfc` for "
        "it in the congestion-notification-profile",
    .trust_dscp = "bind a dscp classifier under `class-of-service interfaces {port} unit *`",
    .enable_pfc =
        "make the forwarding class `no-loss pfc-priority {priority}`, and bind a "
        "congestion-notification-profile with `input dscp code-point {dscp_bits} pfc`",
    .enable_ecn = "give {id} a scheduler with `explicit-congestion-notification` and a drop-profile-map",
    .set_ecn_thresholds =
        "give the scheduler a drop profile that starts well below a full queue, such as `fill-level [ 55 90 "
        "]`",
    .increase_headroom = "set `input cable-length {cable}` in the congestion-notification-profile",
    .enable_strict_priority = "give {id} a scheduler with `priority strict-high`",
    .increase_mtu = "`set interfaces {port} mtu 9216`, and raise any `family inet mtu`",
    .enable_pfc_watchdog = "add `pfc-watchdog` to the congestion-notification-profile"};

constexpr FixTemplates kNxosFixTemplates{
    .classify_dscp =
        "in the port's qos policy, add a class with `match dscp {dscp}` and `set qos-group {id}`",
    .trust_dscp = "use `match dscp {dscp}` in the class-map",
    .enable_pfc =
        "in the network-qos policy, give qos-group {id} `pause pfc-cos {priority}`, and the port "
        "`priority-flow-control mode on`",
    .enable_ecn =
        "in the queuing policy, give queue {queue} `random-detect minimum-threshold 150 kbytes "
        "maximum-threshold 3000 kbytes drop-probability 7 weight 0 ecn`",
    .set_ecn_thresholds = "use `random-detect minimum-threshold {low} bytes maximum-threshold {high} bytes`",
    .increase_headroom = "give `pause buffer-size` at least {low} bytes more than its pause-threshold",
    .enable_strict_priority = "in the queuing policy, give queue {queue} `priority level 1`",
    .increase_mtu = "`mtu 9216` on the interface and in the network-qos class",
    .enable_pfc_watchdog =
        "`priority-flow-control watch-dog-interval on`, both globally and on the interface"};

constexpr FixTemplates kEosFixTemplates{
    .classify_dscp = "`qos map dscp {dscp} to traffic-class {id}`",
    .trust_dscp = "`qos trust dscp`",
    .enable_pfc =
        "on the port or in its profile, `priority-flow-control on` and `priority-flow-control priority "
        "{priority} no-drop`",
    .enable_ecn =
        "under `tx-queue {queue}`, `random-detect ecn minimum-threshold 256 kbytes maximum-threshold 512 "
        "kbytes`",
    .set_ecn_thresholds =
        "use `random-detect ecn minimum-threshold {low} bytes maximum-threshold {high} bytes`",
    .increase_headroom = "raise the port's headroom to {low} bytes",
    .enable_strict_priority = "`priority strict` under `tx-queue {queue}` and every queue above it",
    .increase_mtu = "`mtu 9214`",
    .enable_pfc_watchdog = "`priority-flow-control pause watchdog default timeout 0.2`"};

constexpr FixTemplates kMlnxFixTemplates{
    .classify_dscp = "`mlnx_qos -i PORT --dscp2prio set,{dscp},{id}`",
    .trust_dscp = "`mlnx_qos -i PORT --trust dscp`",
    .enable_pfc = "`mlnx_qos -i PORT --pfc {mask}`",
    .enable_ecn = "",
    .set_ecn_thresholds = "",
    .increase_headroom = "`mlnx_qos -i PORT --cable_len {cable}`",
    .enable_strict_priority =
        "give priority {id} a traffic class of its own with `mlnx_qos -i PORT --prio_tc`",
    .increase_mtu = "`ip link set PORT mtu 9000`",
    .enable_pfc_watchdog = ""};

FixTemplates get_fix_templates(formats::QosFormat format) {
  using enum formats::QosFormat;
  switch (format) {
    case Sonic:
    case SonicTable:
      return kSonicFixTemplates;
    case Nvue:
      return kNvueFixTemplates;
    case Junos:
      return kJunosFixTemplates;
    case Nxos:
      return kNxosFixTemplates;
    case Eos:
      return kEosFixTemplates;
    case MlnxQos:
      return kMlnxFixTemplates;
  }
  std::unreachable();
}

std::string_view select_fix_template(audit::FixKind kind, formats::QosFormat format) {
  const FixTemplates templates = get_fix_templates(format);
  using enum audit::FixKind;
  switch (kind) {
    case Classify:
      return templates.classify_dscp;
    case TrustDscp:
      return templates.trust_dscp;
    case Pfc:
      return templates.enable_pfc;
    case Ecn:
      return templates.enable_ecn;
    case Thresholds:
      return templates.set_ecn_thresholds;
    case Headroom:
      return templates.increase_headroom;
    case StrictPriority:
      return templates.enable_strict_priority;
    case Mtu:
      return templates.increase_mtu;
    case Watchdog:
      return templates.enable_pfc_watchdog;
    case CableLength:
      return format == formats::QosFormat::Sonic ? "`config interface cable-length {port} {cable}m`"
                                                 : templates.increase_headroom;
  }
  std::unreachable();
}

std::string format_device_change(const audit::DeviceChange& change) {
  const auto& [kind, hop, qos_class, params] = change;
  std::string mask = "0,0,0,0,0,0,0,0";
  mask[static_cast<std::size_t>(qos_class.priority % formats::kQosPriorityCount) * 2] = '1';
  const bool is_single_port = !hop.port->name.contains(' ');
  const auto get_profile_name = [&](std::string_view feature) {
    const auto port_profile = hop.port->profile_by_feature.find(feature);
    return port_profile != hop.port->profile_by_feature.end() ? port_profile->second : "default-global";
  };
  return absl::StrReplaceAll(std::string(select_fix_template(kind, hop.device->format)),
                             {{"{mapping}", get_profile_name("mapping")},
                              {"{pfc}", get_profile_name("pfc")},
                              {"{marking}", get_profile_name("congestion-control")},
                              {"{scheduler}", get_profile_name("egress-scheduler")},
                              {"{dscp}", std::format("{}", params.dscp)},
                              {"{dscp_bits}", std::format("{:06b}", params.dscp)},
                              {"{id}", std::format("{}", qos_class.vendor_id)},
                              {"{priority}", std::format("{}", qos_class.priority)},
                              {"{queue}", std::format("{}", qos_class.queue_index)},
                              {"{mask}", mask},
                              {"{port}", is_single_port ? hop.port->name : "PORT"},
                              {"{low}", std::format("{}", params.low_bytes.count())},
                              {"{high}", std::format("{}", params.high_bytes.count())},
                              {"{cable}", std::format("{:.0f}", std::ceil(params.cable_length.count()))}});
}

}  // namespace

std::string format_audit_fix(const audit::AuditFix& fix) {
  if (!fix.vendor_fix_text.empty()) return fix.vendor_fix_text;
  std::vector<std::string> commands(fix.changes.size());
  std::ranges::transform(fix.changes, commands.begin(), format_device_change);
  std::string text = join(commands, "; and ");
  if (fix.host_class != nullptr)
    return std::format("have the hosts send the priority of {} (NCCL_IB_SL={}), or {}", fix.host_class->name,
                       fix.host_class->priority, text);
  if (fix.host_dscp)
    text += std::format("; or have the hosts send DSCP {} (NCCL_IB_TC={})", *fix.host_dscp,
                        audit::to_tos(*fix.host_dscp));
  return text;
}

}  // namespace fabricast::report
