// Source: the Cumulus Linux 5.10 manual, "Quality of Service" and "RDMA over Converged Ethernet". `qos roce`
// changes the defaults of the default-global profiles, and a per-port profile replaces the global one
// entirely. One command may set several attributes, so attributes are matched anywhere in a line.
#include "formats/qos/nvue_config.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr int kNvueRocePriority = 3;
constexpr int kNvueCnpPriority = 6;
constexpr EcnMarkingCurve kNvueDefaultEcnCurve{{150'000}, {1'500'000}};
constexpr Bytes kNvueDefaultMtu(9216);
constexpr Length kNvueDefaultCableLength(100);

bool is_nvue_disabled(const ConfigLine& value) {
  if (value.starts_with_keyword("off") || value.starts_with_keyword("disable") ||
      value.starts_with_keyword("disabled") || value.starts_with_keyword("false"))
    return true;
  if (!value.get_token().empty() && !value.starts_with_keyword("on") &&
      !value.starts_with_keyword("enable") && !value.starts_with_keyword("enabled") &&
      !value.starts_with_keyword("true"))
    value.reject_token("the state", "enable or disable");
  return false;
}

/// Returns the state of `feature` from its `enable` attribute, or `state` in later releases; true if it has
/// neither, and nullopt if `feature` is empty.
OptionalLocated<bool> find_nvue_state(const ConfigLines& feature) {
  if (feature.empty()) return std::nullopt;
  for (const char* key : {"enable", "state"}) {
    if (const auto value = feature.find_last_with_prefix(key))
      return make_located(!is_nvue_disabled(*value), value->get_location());
  }
  return make_located(true, feature.get_location());
}

/// For each line of `profile` that starts with `key`, such as "traffic-class 2,6 mode dwrr", calls `visit`
/// with each listed number and the remaining tokens.
template <class Visit>
void for_each_nvue_number(const ConfigLines& profile, std::string_view key, int max_value, Visit visit) {
  for (const ConfigLine& line : profile.select_by_prefix(key)) {
    if (line.get_token().empty() || line.starts_with_keyword("none")) continue;
    for (const int number : line.parse_integer_list(key, max_value)) visit(number, line.drop_tokens());
  }
}

class NvueReader {
 public:
  NvueReader(const ConfigLines& config, NvueSource source, const std::string& file)
      : config_(config),
        qos_lines_(config.select_by_prefix("qos")),
        is_show_output_(source == NvueSource::Show),
        roce_location_{{file}} {
    const ConfigLines roce = qos_lines_.select_by_prefix("roce");
    roce_enabled_ = is_setting_enabled(find_nvue_state(roce));
    const auto mode = roce.find_last_after("mode");
    if (!roce.empty())
      roce_location_ = mode && roce_enabled_ ? mode->get_location() : find_nvue_state(roce)->location;
    if (mode && !mode->get_token().empty() &&
        !contains_any(to_lower_case(mode->get_token()), {"lossy", "lossless"}))
      mode->reject_token("RoCE's mode", "lossless or lossy");
    is_lossless_ = roce_enabled_ && !(mode && to_lower_case(mode->get_token()).starts_with("lossy"));
    is_full_config_ = !is_show_output_ && !config.select_by_prefix("system").empty();
  }

  QosDevice read_device() {
    device_.hostname = read_config_hostname(config_, "system hostname");
    const std::vector<ConfigLineGroup> interfaces = config_.select_by_prefix("interface").group_by_name();
    std::map<std::string, ConfigLines> inherited;
    for (const ConfigLineGroup& bond : interfaces) {
      for (const ConfigLine& members : bond.lines.select_by_prefix("bond member")) {
        for (const std::string& name : expand_port_list(members.get_token(), members.get_location().source))
          inherited[name] = bond.lines;
      }
    }
    for (const auto& [name, port_lines] : interfaces) {
      if (const auto mtu = port_lines.select_by_prefix("link").find_last_after("mtu");
          mtu && parse_vlan_name(name))
        device_.vlan_mtus[*parse_vlan_name(name)] =
            make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
      if (!name.starts_with("swp") || name.contains('.')) continue;
      const auto breakout = port_lines.find_last_with_prefix("link breakout");
      if (port_lines.find_last_with_prefix("link state down") ||
          (breakout && !breakout->starts_with_keyword("1x")))
        continue;
      ConfigLines lines = inherited[name];
      lines.append_lines(port_lines);
      read_port(lines, add_qos_port(device_, name, port_lines.get_location()));
    }
    if (device_.ports.empty()) read_port({}, add_qos_port(device_, "all ports", roce_location_));

    const ConfigLines adaptive = config_.select_by_prefix("router adaptive-routing");
    // Adaptive routing must also be enabled on a port. Assume that it is unless `is_full_config_`, because a
    // partial configuration may omit the ports.
    const bool enabled_on_ports =
        !is_full_config_ || std::ranges::any_of(interfaces, [](const ConfigLineGroup& port) {
          return is_setting_enabled(find_nvue_state(port.lines.select_by_prefix("router adaptive-routing")));
        });
    if (is_setting_enabled(find_nvue_state(adaptive)) && enabled_on_ports) {
      device_.load_balancing = make_located(LoadBalancing::Adaptive, find_nvue_state(adaptive)->location);
    } else if (is_full_config_ || !adaptive.empty()) {
      device_.load_balancing =
          make_located(LoadBalancing::Ecmp, adaptive.empty() ? ConfigLocation{{roce_location_.source.file}}
                                                             : adaptive.get_location());
    }
    if (qos_lines_.find_last_with_prefix("remark"))
      device_.add_unchecked_item("the effect of `qos remark` on later hops");

    for (const ConfigLine& line : config_.select_by_prefix("shown exception")) {
      device_.reported_exceptions.push_back(
          make_located(true, {line.get_location().source}, join(line.get_tokens(), " ")));
    }
    if (is_show_output_) clear_synthesized_keys();
    return std::move(device_);
  }

 private:
  struct ResolvedProfile {
    ConfigLines lines;
    bool is_global = true;
    /// Location reported for settings that the profile leaves at their defaults.
    ConfigLocation location;
  };

  ResolvedProfile resolve_profile(const ConfigLines& lines, std::string_view feature, QosPort& port) {
    const auto name =
        lines.select_by_prefix("qos").select_by_prefix(feature).find_last_with_prefix("profile");
    if (!name || name->starts_with_keyword("default-global"))
      return {qos_lines_.select_by_prefix(feature).select_by_name("default-global"), true, roce_location_};
    ResolvedProfile port_profile{qos_lines_.select_by_prefix(feature).select_by_name(name->get_token()),
                                 false, name->get_location()};
    port.profile_by_feature[std::string(feature)] = name->get_token();
    if (port_profile.lines.empty())
      device_.add_dangling_reference(std::format("there is no {} profile '{}'", feature, name->get_token()),
                                     port_profile.location);
    return port_profile;
  }

  void read_port(const ConfigLines& lines, QosPort& port) {
    port.is_roce_port = true;
    port.classes = make_numbered_classes("switch priority");
    read_priority_mapping(resolve_profile(lines, "mapping", port), port);
    read_queue_mapping(port);
    read_pfc_profile(resolve_profile(lines, "pfc", port), port);
    read_ecn_profile(resolve_profile(lines, "congestion-control", port), port);
    read_scheduler(resolve_profile(lines, "egress-scheduler", port), port);
    port.dcbx_willing = make_located(false, port.location);
    if (const auto speed = lines.select_by_prefix("link").find_last_after("speed"))
      port.rate = parse_port_speed(speed->get_token());
    if (const auto mtu = lines.select_by_prefix("link").find_last_after("mtu")) {
      port.mtu = make_located(Bytes(mtu->parse_integer("mtu", 65535)), mtu->get_location());
    } else if (is_full_config_) {
      port.mtu = make_located(kNvueDefaultMtu, port.location, "the default");
    }
    if (const auto vlan = lines.select_by_prefix("bridge").find_last_after("access"))
      port.access_vlan = parse_vlan_id(vlan->get_token());
    // Leave `port.watchdog_enabled` unset for show output and for a partial configuration without interfaces.
    if (is_show_output_ || (lines.empty() && !is_full_config_)) return;
    port.watchdog_enabled = find_nvue_state(lines.select_by_prefix("qos pfc-watchdog"))
                                .value_or(make_located(false, port.location));
    const auto interval = qos_lines_.find_last_with_prefix("pfc-watchdog polling-interval");
    const auto poll_count = qos_lines_.find_last_with_prefix("pfc-watchdog robustness");
    // A numeric `interval` is in milliseconds. Leave the timeout unset for the time syntax of later releases,
    // such as 0:00:00.100.
    if (!interval || parse_decimal_number(interval->get_token())) {
      port.watchdog_timeout = seconds((interval ? interval->parse_number("polling-interval") : 100) / 1000 *
                                      (poll_count ? poll_count->parse_integer("robustness", 1000) : 3));
    }
  }

  void read_priority_mapping(const ResolvedProfile& mapping, QosPort& port) const {
    port.trust_mode = roce_enabled_ && mapping.is_global
                          ? make_located(TrustMode::Both, mapping.location)
                          : make_located(TrustMode::Pcp, mapping.location, "the default without `qos roce`");
    if (const auto trust = mapping.lines.find_last_after("trust")) {
      constexpr auto kModes = std::to_array<std::string_view>({"l3", "l2", "both", "port"});
      const auto* mode = std::ranges::find(kModes, to_lower_case(trust->get_token()));
      if (mode == kModes.end()) trust->reject_token("trust", "l2, l3, both or port");
      port.trust_mode = make_located(static_cast<TrustMode>(mode - kModes.begin()), trust->get_location());
    }
    const auto read_map = [&](const char* field, auto& classes) {
      const int count = static_cast<int>(classes.size());
      for (int value = 0; value < count; ++value)
        classes[value] = make_located(value * kQosPriorityCount / count, mapping.location);
      for_each_nvue_number(mapping.lines, field, count - 1, [&](int value, const ConfigLine& remainder) {
        if (const auto target = remainder.match_prefix("switch-priority"))
          classes[value] = make_located(target->parse_integer("switch-priority", kQosPriorityCount - 1),
                                        target->get_location());
      });
    };
    read_map("dscp", port.class_by_dscp);
    read_map("pcp", port.class_by_pcp);
    if (port.trust_mode->value != TrustMode::Neither) return;
    const auto default_priority = mapping.lines.find_last_with_prefix("port-default-sp");
    port.set_single_class(make_located(
        default_priority ? default_priority->parse_integer("port-default-sp", kQosPriorityCount - 1) : 0,
        port.trust_mode->location, "the port trusts no marking", "set its mapping profile to `trust l3`"));
  }

  void read_queue_mapping(QosPort& port) const {
    for (QosClass& qos_class : port.classes) {
      if (roce_enabled_ && qos_class.queue_index != kNvueRocePriority &&
          qos_class.queue_index != kNvueCnpPriority)
        qos_class.queue_index = 0;
    }
    for_each_nvue_number(qos_lines_.select_by_prefix("egress-queue-mapping default-global"),
                         "switch-priority", kQosPriorityCount - 1,
                         [&](int priority, const ConfigLine& remainder) {
                           if (const auto target = remainder.match_prefix("traffic-class"))
                             port.classes[priority].queue_index =
                                 target->parse_integer("traffic-class", kQosPriorityCount - 1);
                         });
  }

  void read_pfc_profile(const ResolvedProfile& pfc, QosPort& port) const {
    const auto priority_line = pfc.lines.find_last_with_prefix("switch-priority");
    for (QosClass& qos_class : port.classes) {
      const bool uses_roce_default = !priority_line && pfc.is_global && is_lossless_;
      qos_class.lossless = make_located(uses_roce_default && qos_class.priority == kNvueRocePriority,
                                        priority_line ? priority_line->get_location() : pfc.location);
      if (priority_line || is_lossless_) continue;
      qos_class.lossless->reason = roce_enabled_ ? "RoCE is in lossy mode" : "`qos roce` is not on";
      qos_class.lossless->fix = "`nv set qos roce mode lossless`";
    }
    for_each_nvue_number(pfc.lines, "switch-priority", kQosPriorityCount - 1,
                         [&](int priority, const ConfigLine& remainder) {
                           port.classes[priority].lossless = make_located(true, remainder.get_location());
                         });
    for (QosClass& qos_class : port.classes) {
      if (!is_setting_enabled(qos_class.lossless)) continue;
      if (const auto tx = pfc.lines.find_last_after("tx"); tx && is_nvue_disabled(*tx))
        qos_class.lossless = make_located(false, tx->get_location(), "the port sends no pauses",
                                          "set `tx enable` in its PFC profile");
      if (const auto rx = pfc.lines.find_last_after("rx"); rx && is_nvue_disabled(*rx))
        qos_class.honors_pfc =
            make_located(false, rx->get_location(), "rx is disabled", "set `rx enable` in its PFC profile");
      read_buffer_settings(pfc, qos_class);
    }
  }

  void read_buffer_settings(const ResolvedProfile& pfc, QosClass& qos_class) const {
    auto cable = pfc.lines.find_last_after("cable-length");
    // Up to release 5.3, cable-length is an attribute of `qos roce`.
    if (!cable && pfc.is_global) cable = qos_lines_.select_by_prefix("roce").find_last_after("cable-length");
    const auto xoff = pfc.lines.find_last_after("xoff-threshold");
    const auto buffer = pfc.lines.find_last_after("port-buffer");
    if (is_lossless_ && pfc.is_global && !is_show_output_ && !buffer)
      qos_class.headroom_cable_length = make_located(kNvueDefaultCableLength, roce_location_, "the default");
    if (cable)
      qos_class.headroom_cable_length =
          make_located(Length(cable->parse_number("cable-length")), cable->get_location());
    qos_class.alpha = find_lossless_alpha();
    if (const auto memory_percent =
            qos_lines_.find_last_with_prefix("traffic-pool roce-lossless memory-percent"))
      qos_class.ingress_buffer.pool_fraction = memory_percent->parse_number("memory-percent") / 100;
    // Keep XoffThreshold's default `alpha` of 1, which the Cumulus Linux manual specifies for the lossless
    // pool.
    if (const auto pool = config_.find_last_with_prefix("shown lossless-pool"))
      qos_class.xoff_threshold = make_located(
          XoffThreshold{Bytes(), Bytes::from_double(pool->parse_number("size"))}, pool->get_location());
    if (buffer)
      qos_class.headroom = make_located(Bytes::from_double(buffer->parse_number("port-buffer")),
                                        buffer->get_location(), "the whole port-buffer");
    if (!xoff) return;
    const Bytes threshold = Bytes::from_double(xoff->parse_number("xoff-threshold"));
    qos_class.xoff_threshold =
        make_located(XoffThreshold{threshold}, xoff->get_location(), "unless the shared pool takes more");
    if (!buffer) return;
    qos_class.headroom =
        make_located(std::max(Bytes::from_double(buffer->parse_number("port-buffer")) - threshold, Bytes()),
                     buffer->get_location(), "port-buffer less xoff-threshold");
  }

  /// Returns the shared-alpha of the ingress lossless buffer, parsed from its name: alpha_4 is 4 and
  /// alpha_1_4 is 0.25.
  OptionalLocated<double> find_lossless_alpha() const {
    const auto name = qos_lines_.find_last_with_prefix(
        "advance-buffer-config default-global ingress-lossless-buffer shared-alpha");
    const std::vector<std::string> parts =
        name ? split_trimmed(name->get_token(), '_') : std::vector<std::string>();
    const auto number = parts.empty() ? std::nullopt : parse_bounded_count(parts.back(), 128);
    if (number.value_or(0) == 0) return std::nullopt;
    return make_located(parts.size() > 2 ? 1.0 / static_cast<double>(*number) : static_cast<double>(*number),
                        name->get_location());
  }

  void read_ecn_profile(const ResolvedProfile& profile, QosPort& port) const {
    std::array<ConfigLines, kQosPriorityCount> queues;
    for_each_nvue_number(profile.lines, "traffic-class", kQosPriorityCount - 1,
                         [&](int queue, const ConfigLine& remainder) { queues[queue].add_line(remainder); });
    for (QosClass& qos_class : port.classes) {
      const ConfigLines& queue_lines = queues[qos_class.queue_index];
      const bool marks_by_default =
          profile.is_global &&
          (qos_class.queue_index == 0 || (roce_enabled_ && qos_class.queue_index == kNvueRocePriority));
      qos_class.ecn_enabled =
          make_located(marks_by_default || !queue_lines.empty(),
                       queue_lines.empty() ? profile.location : queue_lines.get_location());
      if (const auto ecn = queue_lines.find_last_after("ecn"))
        qos_class.ecn_enabled = make_located(!is_nvue_disabled(*ecn), ecn->get_location());
      if (!is_setting_enabled(qos_class.ecn_enabled)) continue;
      qos_class.ecn_curve = make_located(kNvueDefaultEcnCurve, qos_class.ecn_enabled->location);
      EcnMarkingCurve& curve = qos_class.ecn_curve->value;
      if (const auto probability = queue_lines.find_last_after("probability"))
        curve.max_probability = probability->parse_integer("probability", 100) / 100.0;
      for (const auto& [key, depth] : {std::pair("max-threshold", &curve.max_threshold),
                                       std::pair("min-threshold", &curve.min_threshold)}) {
        const auto size = queue_lines.find_last_after(key);
        if (!size) continue;
        depth->amount = size->parse_number(key);
        qos_class.ecn_curve->location = size->get_location();
      }
    }
  }

  void read_scheduler(const ResolvedProfile& profile, QosPort& port) const {
    for (QosClass& qos_class : port.classes) {
      qos_class.strict_priority = make_located(
          roce_enabled_ && profile.is_global && qos_class.queue_index == kNvueCnpPriority, profile.location);
      for_each_nvue_number(profile.lines, "traffic-class", kQosPriorityCount - 1,
                           [&](int queue, const ConfigLine& remainder) {
                             if (queue != qos_class.queue_index) return;
                             if (const auto mode = remainder.find_tokens_after("mode"))
                               qos_class.strict_priority =
                                   make_located(mode->starts_with_keyword("strict"), mode->get_location());
                             if (const auto bandwidth_percent = remainder.find_tokens_after("bw-percent"))
                               qos_class.scheduler_weight = bandwidth_percent->parse_number("bw-percent");
                           });
    }
  }

  /// Clears the statement text of each location, leaving the line number, because statements synthesized from
  /// show output do not appear in the input file.
  void clear_synthesized_keys() {
    const auto clear_keys = [](auto&... settings) {
      ((settings ? settings->location.key.clear() : void()), ...);
    };
    for (QosPort& port : device_.ports) {
      port.location.key.clear();
      clear_keys(port.trust_mode, port.dcbx_willing);
      for (auto& assignment : port.class_by_dscp) clear_keys(assignment);
      for (auto& assignment : port.class_by_pcp) clear_keys(assignment);
      for (QosClass& qos_class : port.classes)
        clear_keys(qos_class.lossless, qos_class.honors_pfc, qos_class.ecn_enabled, qos_class.ecn_curve,
                   qos_class.strict_priority, qos_class.xoff_threshold, qos_class.headroom_cable_length);
    }
  }

  const ConfigLines& config_;
  ConfigLines qos_lines_;
  bool is_show_output_;
  ConfigLocation roce_location_;
  bool roce_enabled_ = false;
  bool is_lossless_ = false;
  bool is_full_config_ = false;
  QosDevice device_{QosFormat::Nvue};
};

}  // namespace

QosDevice read_nvue_config(const ConfigLines& config, NvueSource source, const std::string& file) {
  return NvueReader(config, source, file).read_device();
}

}  // namespace fabricast::formats
